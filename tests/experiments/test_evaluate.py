import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import rsma_agents
from rsma_agents.core.parsing import parse_agent
from rsma_gym.streaming import Viewing

SMALL, SHORT = "RSMA-Small-v0", {"max_episode_steps": 40}


class First(rsma_agents.Agent):
    def act(self, obs):
        assert obs.ndim == 1
        return [0, 1]


def test_rows_equal_runs_by_hand():
    table, curves = rsma_agents.evaluate(SMALL, ["pbr,v=60", First], [8, 2, 3], SHORT, vary_scenario=True, curves=True)
    assert table[["agent", "seed"]].to_numpy().tolist() == [[a, s] for a in ("pbr,v=60", "First") for s in (8, 2, 3)]
    env = gym.make(SMALL, scenario_seed=2, **SHORT)
    pbr, oracle = (
        rsma_agents.run(env, each, 2) for each in (rsma_agents.PBR(env, 2, v=60), rsma_agents.Oracle(env, 2))
    )
    regret = oracle["reward"] - pbr["reward"]
    assert table.iloc[1, 2:].tolist() == pytest.approx([pbr["reward"].mean(), pbr["power"].mean(), regret.mean()])
    np.testing.assert_array_equal(curves.query("agent == 'pbr,v=60' and seed == 2")["regret"], regret)


@pytest.mark.parametrize("env_id", [SMALL, "VR-Delayed-v0"])
def test_results_depend_on_neither_workers_nor_batches(env_id):
    together = rsma_agents.evaluate(env_id, None, 9, SHORT, n_jobs=1)
    pd.testing.assert_frame_equal(rsma_agents.evaluate(env_id, None, 9, SHORT, n_jobs=2), together, check_exact=True)
    alone = rsma_agents.evaluate(env_id, None, [4], SHORT)
    pd.testing.assert_frame_equal(alone, together.query("seed == 4").reset_index(drop=True), check_exact=True)


def test_an_id_that_a_user_registered(monkeypatch):
    spec = gym.envs.registration.EnvSpec("Mine-v0", "rsma_gym.streaming:StreamingEnv", kwargs={"pose_delay": 3})
    monkeypatch.setitem(gym.registry, "Mine-v0", spec)
    mine, ours = (rsma_agents.evaluate(name, ["cmab"], 9, SHORT, n_jobs=2) for name in ("Mine-v0", "VR-Delayed-v0"))
    pd.testing.assert_frame_equal(mine, ours)


def test_viewings_of_different_lengths_are_each_scored_whole():
    viewings = [Viewing(0.2 * np.arange(n), 0.3 * np.arange(n), np.zeros(n)) for n in (5, 30, 12, 9, 1, 17)]
    kwargs = {"head_traces": viewings}
    table, curves = rsma_agents.evaluate("VR-Tiles-v0", ["cmab"], 6, kwargs, curves=True, n_jobs=1)
    assert sorted(curves.groupby("seed").size()) == [1, 5, 9, 12, 17, 30]
    env = gym.make("VR-Tiles-v0", **kwargs)
    for row in table.itertuples():
        slots = rsma_agents.run(env, rsma_agents.CMAB(env, row.seed), row.seed)
        assert (row.reward, row.waste) == pytest.approx(
            (slots["reward"].mean(), slots["wasted"].sum() / slots["spent"].sum())
        )


def test_intervals_are_students_and_differences_paired():
    table = rsma_agents.evaluate(SMALL, {"a": "pbr", "b": lambda env, seed: First(env, seed)}, 7, SHORT)
    first, second = table["reward"].to_numpy().reshape(2, 7)
    mean, half = rsma_agents.summarize(table).loc["b", "difference"]
    assert (mean - half, mean + half) == pytest.approx(stats.ttest_rel(second, first).confidence_interval())


def test_agent_names():
    expected = {"cells": (1, 2, 3), "dynamic_window": False, "max_rate": np.inf, "selection": "top"}
    assert parse_agent("x,cells=(1,2,3), dynamic_window=false,max_rate=inf,selection=top") == ("x", expected)


@pytest.mark.parametrize(
    ("kwargs", "message"),
    [
        ({"agents": ["pbr", "pbr"]}, "distinct"),
        ({"agents": [3]}, "callable"),
        ({"agents": [lambda env, seed: object()]}, "has no reset"),
        ({"seeds": [1, 1]}, "repeats"),
        ({"seeds": 0}, "seeds=0"),
        ({"vary_scenario": True, "env_kwargs": {"scenario_seed": 1}}, "leave one"),
    ],
)
def test_mistakes_are_named(kwargs, message):
    with pytest.raises(ValueError, match=message):
        rsma_agents.evaluate(SMALL, **kwargs)
