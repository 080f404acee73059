import json
import pickle
import sys
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pettingzoo
import pytest

import rsma_agents
import rsma_gym
from rsma_agents import evaluate
from rsma_agents.core import loop
from rsma_agents.core.parsing import parse_agent
from rsma_agents.experiments.results.context import Context, by_episode
from rsma_gym.core import checks
from rsma_gym.core.parallel import agent_seed
from rsma_gym.streaming import Viewing

SMALL, SHORT = "RSMA-Small-v0", {"max_episode_steps": 20}
here = partial(evaluate, n_jobs=1)


def luck(seed, n_steps=6):
    return np.random.default_rng(seed).random(n_steps)


def test_rows_hold_every_metric_and_say_what_was_played(dial):
    table, curves = here("Dial-v0", ["steady,level=0.25", "full"], [8, 2, 3], {"gain": 2}, curves=True)
    assert " ".join(table) == "agent seed reward cost regret pair_0 pair_1 scenario take length budget"
    assert table["seed"].tolist() == [8, 2, 3] * 2
    expected = ["steady,level=0.25", 3, pytest.approx(0.5 + luck(3).mean()), 0.25, pytest.approx(1.5), 0.25, 0.5]
    assert table.iloc[2].tolist() == [*expected, 0, "NA", 6, 0.6]
    assert list(curves) == ["agent", "seed", "slot", "reward", "cost", "regret"]
    assert curves.query("agent == 'full' and seed == 2")["reward"].tolist() == pytest.approx(2 + luck(2))
    assert Context.of(table) == Context(
        env_id="Dial-v0",
        family_name="dial",
        arguments={"gain": 2},
        budget=0.6,
        reference="full",
        metrics=["reward", "cost", "regret", "pair_0", "pair_1"],
        played=["scenario", "take", "length"],
    )


def test_each_seed_gets_its_scenario(dial):
    table = here("Dial-v0", "full", [4, 5, 9], vary_scenario=True)
    assert table["reward"].tolist() == pytest.approx([1 + seed + luck(seed).mean() for seed in (4, 5, 9)])
    assert table["scenario"].tolist() == [4, 5, 9] and Context.of(table).vary_scenario


def test_rows_equal_runs_by_hand():
    table = here(SMALL, ["pbr,v=60"], 6, SHORT)
    env = gym.make(SMALL, **SHORT)
    pbr, oracle = (rsma_agents.run(env, rsma_agents.make(name, env, 3), 3) for name in ("pbr,v=60", "oracle"))
    expected = [pbr["reward"].mean(), pbr["power"].mean(), (oracle["reward"] - pbr["reward"]).mean()]
    assert table.loc[3, ["reward", "power", "regret"]].tolist() == expected


def test_decision_time_is_per_step_and_lane_and_no_part_of_the_results(dial, monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(loop, "perf_counter", lambda: clock[0])

    class Slow(dial.Steady):
        def act(self, obs):
            clock[0] += self.level * len(obs) + 1000 * (self.seed == 0)  # as if it were compiling
            return np.zeros_like(obs)

    quick, slow = (here("Dial-v0", {"a": partial(Slow, level=level)}, 9) for level in (1, 4))
    batched = here("Dial-v0", Slow, 9)
    assert [Context.of(each).decision_seconds for each in (quick, slow, batched)] == [{"a": 1}, {"a": 4}, {"Slow": 0.5}]
    pd.testing.assert_frame_equal(quick, slow)
    assert Context.of(pd.concat([quick, slow])) == Context.of(quick)


def test_the_context_survives_what_users_do_to_a_table(dial):
    table = here("Dial-v0", None, 2, {"offset": lambda: 1})
    assert Context.of(pickle.loads(pickle.dumps(table.query("seed == 1")))).arguments == {"offset": "<lambda>"}
    assert "Dial-v0" in json.dumps(table.attrs)  # as `to_parquet` does
    assert not Context.of(pd.concat([table, here("Dial-v0", None, 2)])).env_id


def test_default_agents_that_do_not_apply_are_left_out_and_named(dial):
    table = here("Dial-v0", None, 2, {"gain": -1})
    context = Context.of(table)
    assert set(table["agent"]) == {"steady"} and context.left_out == {"full": "it needs a positive gain"}
    assert "regret" not in table and context.reference is None and "no reference" in context.no_regret
    with pytest.raises(rsma_agents.NotApplicableError):
        here("Dial-v0", ["steady", "full"], 2, {"gain": -1})


def test_regret_compares_means_where_an_agent_ends_its_episode_early(dial):
    row = here("Dial-v0", "steady,level=0", [5], {"ends_at_zero": True}).iloc[0]
    assert (row["length"], row["regret"]) == (1, pytest.approx(1 + luck(5).mean() - luck(5)[0]))


def test_viewings_of_different_lengths_are_each_scored_whole():
    viewings = [Viewing(0.2 * np.arange(n), 0.3 * np.arange(n), np.zeros(n)) for n in (5, 30, 12, 9, 1, 17)]
    table = here("VR-Tiles-v0", ["cmab"], 6, {"head_traces": viewings})
    assert sorted(table["length"]) == [1, 5, 9, 12, 17, 30]
    env = gym.make("VR-Tiles-v0", head_traces=viewings)
    for row in table.itertuples():
        slots = rsma_agents.run(env, rsma_agents.CMAB(env, row.seed), row.seed)
        assert (row.reward, row.waste) == pytest.approx(
            (slots["reward"].mean(), slots["wasted"].sum() / slots["spent"].sum())
        )


def test_fewer_lanes_are_used_where_memory_allows_no_more(monkeypatch):
    expected = here("VR-Tiles-v0", "cmab", 12, SHORT)
    for limit in 2 ** np.arange(24, 10, -1):
        monkeypatch.setattr(checks, "MEMORY_LIMIT_BYTES", limit)
        try:
            gym.make_vec("VR-Tiles-v0", 4)
        except ValueError:
            break
    pd.testing.assert_frame_equal(here("VR-Tiles-v0", "cmab", 12, SHORT), expected, check_exact=True)


def test_a_pettingzoo_id_has_a_row_per_seat():
    table = here("rsma/multi_viewer-v0", ["random"], [4, 5], SHORT | {"n_viewers": 2})
    env = pettingzoo.make("parallel", "rsma/multi_viewer-v0", n_viewers=2, max_cycles=20)

    def rewards(name):
        seats = enumerate(env.possible_agents)
        agents = {seat: rsma_agents.make(name, env, agent_seed(5, n), agent=seat) for n, seat in seats}
        return rsma_agents.run(env, agents, 5)["reward"].mean(axis=0)

    own, rows = rewards("random"), table.query("seed == 5")
    assert rows["seat"].tolist() == env.possible_agents and rows["reward"].tolist() == pytest.approx(own)
    assert rows["regret"].tolist() == pytest.approx(rewards(Context.of(table).reference) - own)
    assert by_episode(table).loc[1, ["reward", "worst_seat"]].tolist() == pytest.approx([own.mean(), own.min()])


class Paid(gym.Wrapper):
    """Adds `bonus` to the last reward of the episodes with these seeds, and more with each episode that it has seen."""

    def __init__(self, env, bonus, seeds):
        super().__init__(env)
        self.bonus, self.seeds, self.episodes = bonus, seeds, 0

    def reset(self, *, seed=None, options=None):
        self.episodes += 1
        self.due = self.bonus * self.episodes * (seed in self.seeds)
        return self.env.reset(seed=seed, options=options)

    def step(self, action):
        obs, reward, terminated, truncated, info = self.env.step(action)
        return obs, reward + self.due * truncated, terminated, truncated, info


@pytest.mark.parametrize("n_seeds", [2, 9])
@pytest.mark.parametrize("bonus", [0, 6])
def test_an_id_registered_over_ours_has_regret_only_with_our_reward(dial, n_seeds, bonus):
    gym.register("Mine-v0", lambda **kwargs: Paid(gym.make("Dial-v0", **kwargs), bonus, seeds=[1]))
    table, curves = here("Mine-v0", "steady", n_seeds, {"gain": 2}, curves=True)
    expected = [1 + luck(seed).mean() + (seed == 1) * bonus / 6 for seed in range(n_seeds)]
    assert table["reward"].tolist() == pytest.approx(expected)
    assert ("regret" in table, "regret" in curves) == (not bonus, not bonus)
    assert Context.of(table).no_regret == ("a wrapper changes the reward" if bonus else None)


def test_wrappers_in_a_spec_with_a_vector_form_are_not_skipped(dial):
    wrapper = gym.wrappers.TransformReward.wrapper_spec(func=lambda reward: 2 * reward)
    gym.register("Mine-v0", dial.DialEnv, vector_entry_point=dial.DialVectorEnv, additional_wrappers=(wrapper,))
    assert here("Mine-v0", "full", 9)["reward"].tolist() == pytest.approx(2 * here("Dial-v0", "full", 9)["reward"])


@pytest.mark.parametrize(
    ("wrapper", "reason"),
    [
        (partial(gym.wrappers.RescaleAction, min_action=np.float32(-1), max_action=np.float32(1)), "actions"),
        (partial(gym.wrappers.ReshapeObservation, shape=(1, 1)), "observations"),
        (partial(gym.wrappers.ClipReward, max_reward=9), "reward"),  # which only the reference reaches
    ],
)
def test_no_regret_is_shown_where_a_wrapper_hinders_the_reference(dial, wrapper, reason):
    gym.register("Mine-v0", lambda: wrapper(gym.make("Dial-v0", gain=10)))
    table = here("Mine-v0", "steady", 2)
    assert "regret" not in table and Context.of(table).no_regret.endswith(reason)


def spoil(value):
    """Change in place all that can be changed."""
    if isinstance(value, np.ndarray) and value.flags.writeable:
        value[...] = 0
    elif isinstance(value, dict | list):
        for each in list(value.values() if isinstance(value, dict) else value):
            spoil(each)
        value.clear()


@pytest.mark.parametrize("n_seeds", [1, 6])
def test_nothing_that_an_agent_does_to_its_arguments_reaches_the_record(n_seeds):
    class Vandal(rsma_agents.PBR):
        def reset(self, obs, info, mask=None):
            super().reset(obs, info, mask)
            spoil([obs, info, mask])

        def learn(self, *arguments):
            super().learn(*arguments)
            spoil(list(arguments))

    tables = here(SMALL, {"vandal": Vandal, "pbr": "pbr"}, n_seeds, SHORT, curves=True)
    for table in tables:
        vandal, pbr = (rows.drop(columns="agent").reset_index(drop=True) for _, rows in table.groupby("agent"))
        pd.testing.assert_frame_equal(vandal, pbr, check_exact=True)


@pytest.mark.parametrize("batched", [False, True])
def test_an_agent_that_changes_its_problem_changes_no_other_run(dial, batched):
    class Vandal(dial.Steady):
        def __init__(self, env, seed):
            super().__init__(env, seed)
            self.problem.scale[0] = 0.0

    Vandal.batched = batched
    table = here("Dial-v0", [Vandal, "steady", "full"], 6)
    pd.testing.assert_frame_equal(table[6:].reset_index(drop=True), here("Dial-v0", ["steady", "full"], 6))


def test_an_agent_that_changes_its_arguments_gets_new_ones_for_each_run(dial, write):
    write("eater.py", "import dial\ndef make(env, seed, levels):\n    return dial.Steady(env, seed, levels.pop())\n")
    assert here("Dial-v0", "eater:make,levels=[1,0.5]", 4)["cost"].tolist() == [0.5] * 4


def test_an_error_in_a_batch_names_its_agent_and_seed(dial):
    class Fragile(dial.Steady):
        def reset(self, obs, info, mask=None):
            if self.seed <= 4 < self.seed + len(obs):
                raise KeyError("lost")

    with pytest.raises(KeyError, match="lost") as caught:
        here("Dial-v0", ["steady", Fragile], 9)
    assert caught.value.__notes__ == ["This happened while running the agent Fragile on seed 4."]
    assert caught.traceback[-1].name == "reset"


def test_an_agent_cannot_end_the_program(dial):
    with pytest.raises(RuntimeError, match="SystemExit"):
        here("Dial-v0", lambda env, seed: sys.exit(0), 2)


def test_agent_names():
    expected = {"cells": (1, 2, 3), "dynamic_window": False, "max_rate": np.inf, "selection": "top"}
    assert parse_agent("x,cells=(1,2,3), dynamic_window=false,max_rate=inf,selection=top") == ("x", expected)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"agents": ["steady", "steady"]}, "distinct"),
        ({"agents": []}, "no agent"),
        ({"agents": [3]}, "callable"),
        ({"agents": [lambda env, seed: object()]}, "has no reset"),
        ({"seeds": [1, 1]}, "repeats"),
        ({"seeds": 0}, "seeds=0"),
        ({"vary_scenario": True, "env_kwargs": {"scenario_seed": 1}}, "leave one"),
        ({"env_kwargs": {"max_episode_steps": 7}}, "at most 6"),
    ],
)
def test_mistakes_are_named(dial, kwargs, message):
    with pytest.raises(ValueError, match=message):
        here("Dial-v0", **kwargs)


def test_a_step_limit_may_equal_the_longest_recording_but_not_pass_it():
    viewings = {"head_traces": [Viewing(0.2 * np.arange(n), np.zeros(n), np.zeros(n)) for n in (5, 9)]}
    assert set(here("VR-Tiles-v0", "cmab", 2, viewings | {"max_episode_steps": 9})["length"]) == {5, 9}
    for env_id in ("VR-Tiles-v0", "rsma/multi_viewer-v0"):
        with pytest.raises(ValueError, match="max_episode_steps=10 would have no effect"):
            here(env_id, "cmab", 2, viewings | {"max_episode_steps": 10})


def test_a_family_without_scenarios_is_not_said_to_be_varied():
    assert rsma_gym.FAMILIES["streaming"].scenario is None
    table = here("VR-Tiles-v0", "cmab", 2, SHORT, vary_scenario=True)
    assert "scenario" not in table and not Context.of(table).vary_scenario


def writable_arrays(value, path):
    """Where an object holds arrays that can be written to. An env plays with its own copies of the spaces."""
    if isinstance(value, np.ndarray):
        return [path] * value.flags.writeable
    parts = enumerate(value) if isinstance(value, tuple | list) else getattr(value, "__dict__", {}).items()
    parts = [(name, part) for name, part in parts if not isinstance(part, gym.Space | type)]
    return [each for name, part in parts for each in writable_arrays(part, f"{path}.{name}")]


@pytest.mark.parametrize("name", rsma_gym.FAMILIES)
def test_an_agent_cannot_write_to_the_arrays_that_its_env_plays_with(name):
    env = gym.make(next(iter(rsma_gym.FAMILIES[name].ids)))
    assert writable_arrays(rsma_gym.problem(env), "problem") == []
