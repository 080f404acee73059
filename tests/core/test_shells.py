"""What the shells, the loop and the declarations do for any family, shown on one that counts down."""

import copy
from dataclasses import dataclass, replace

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import AutoresetMode
from pettingzoo.test import render_test

import rsma_agents
import rsma_gym
from rsma_agents.core.catalogue import reference_for
from rsma_agents.core.loop import Match
from rsma_gym import Metric
from rsma_gym.precoding import PrecodingProblem
from rsma_gym.streaming import StreamingVectorEnv
from same import assert_same


@dataclass(frozen=True, eq=False)
class CountdownProblem(rsma_gym.Problem):
    kind = "countdown"


class Countdown(rsma_gym.Simulator):
    """Seed s terminates after s % 3 + 2 steps. Step t pays t, spends 10·t, and has the secret 100·t."""

    def __init__(self, n_lanes, settings):
        problem = CountdownProblem(gym.spaces.Box(0, 9, (1,)), gym.spaces.Discrete(2), horizon=4)
        super().__init__(n_lanes, settings, problem, rsma_gym.InfoTable(n_lanes, {"spent": None, "secret": 2}))
        self.observation = np.zeros((n_lanes, 1), np.float32)

    def reset(self, lanes, seeds, options):
        self.observation[lanes, 0] = [(seed or 0) % 3 + 2 for seed in seeds]
        self.elapsed[lanes] = 0
        return {}

    def step(self, actions, lanes, batched):
        self.elapsed[lanes] += 1
        self.observation[lanes] -= 1
        self.reward[:] = self.elapsed
        self.terminated[self.observation[:, 0] == 0] = True
        self.info["spent"], self.info["secret"] = 10 * self.elapsed, 100 * self.elapsed[:, None]

    def describe(self, lane):
        return {"left": f"{self.observation[lane, 0]:.0f}"}


@rsma_gym.environment
class CountdownEnv(rsma_gym.Settings, rsma_gym.SingleEnv):
    simulator_class = Countdown


@rsma_gym.environment
class CountdownVectorEnv(rsma_gym.Settings, rsma_gym.NativeVectorEnv):
    simulator_class = Countdown


FAMILY = rsma_gym.Family(
    name="countdown",
    ids={"Countdown-v0": rsma_gym.Variant("")},
    env=CountdownEnv,
    vector_env=CountdownVectorEnv,
    series=("spent",),
    details=("secret",),
    withheld=("secret",),
)


@pytest.fixture(autouse=True)
def countdown(register):
    rsma_gym.register_family(FAMILY)


class Vandal(rsma_agents.BatchAgent):
    """Overwrites all that it is handed."""

    def choose(self, obs):
        return np.zeros(self.n_lanes, int)

    def reset(self, obs, info, mask=None):
        super().reset(obs, info, mask)
        if mask is not None:
            mask[...] = True

    def learn(self, obs, reward, terminated, truncated, info):
        assert not {"secret", "_secret"} & set(info)
        for each in (obs, reward, terminated, truncated, *info.values()):
            if isinstance(each, np.ndarray):
                each[...] = 1
        info["spent"] = -1


def test_the_record_is_out_of_an_agents_reach_and_ends_with_each_lane():
    envs = gym.make_vec("Countdown-v0", 3, autoreset_mode="Disabled")
    match = Match(envs, Vandal(envs), 0, details=True)
    record, steps = match.finish(), np.array([[1, 1, 1], [2, 2, 2], [np.nan, 3, 3], [np.nan, np.nan, 4]])
    assert_same(record, {"reward": steps, "spent": 10 * steps, "secret": 100 * np.stack([steps, steps], -1)})
    assert match.played == [{"left": "2"}, {"left": "3"}, {"left": "4"}]
    env = gym.make("Countdown-v0")
    assert_same(rsma_agents.run(env, Vandal(env), 1), {"reward": steps[:3, 1], "spent": 10 * steps[:3, 1]})


def test_a_seats_record_is_out_of_its_reach():
    class Boaster(rsma_agents.PBR):
        def learn(self, obs, reward, terminated, truncated, info):
            super().learn(obs, reward, terminated, truncated, info)
            info["power"] -= 20

    env = pettingzoo.make("parallel", "rsma/multi_cell-v0", n_precoders=30, n_antennas=4, max_cycles=5)
    honest, boasted = (
        rsma_agents.run(env, {name: rsma_agents.make(each, env, 0, agent=name) for name in env.possible_agents}, 0)
        for each in ("pbr", Boaster)
    )
    assert_same(boasted, honest)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_lanes_terminate_as_single_envs_do(mode):
    native = gym.make_vec("Countdown-v0", 3, max_episode_steps=3, autoreset_mode=mode)
    sync = gym.make_vec("Countdown-v0", 3, "sync", {"autoreset_mode": mode}, max_episode_steps=3)
    assert_same(native.reset(seed=0), sync.reset(seed=0))
    ends = set()
    for _ in range(8):
        result = sync.step([0, 0, 0])
        assert_same(native.step([0, 0, 0]), result)
        ends |= set(zip(result[2].tolist(), result[3].tolist(), strict=True))
        if mode is AutoresetMode.DISABLED and (ended := result[2] | result[3]).any():
            assert_same(*(each.reset(options={"reset_mask": ended}) for each in (native, sync)))
    assert len(ends) == 4


def test_an_episode_that_ends_by_itself_is_not_truncated():
    env = gym.make("Countdown-v0")
    env.reset(seed=2)
    assert [env.step(0)[2:4] for _ in range(4)][-1] == (True, False)
    with pytest.raises(gym.error.ResetNeeded):
        env.step(0)
    env.reset(seed=0)
    assert [env.step(0)[2] for _ in range(2)] == [False, True]


def test_a_lane_that_ends_by_itself_is_not_truncated_and_its_agent_waits_for_a_reset():
    envs = gym.make_vec("Countdown-v0", 1)
    agent = Vandal(envs)
    agent.reset(*envs.reset(seed=2))
    obs, reward, terminated, truncated, info = [envs.step([0]) for _ in range(4)][-1]
    assert (terminated.item(), truncated.item()) == (True, False)
    rsma_agents.BatchAgent.learn(agent, obs, reward, terminated, truncated, info)
    with pytest.raises(RuntimeError, match="no episode"):
        agent.act(obs)


def test_copies_of_an_unseeded_agent_draw_differently():
    env = gym.make("Countdown-v0")
    first, second = (copy.deepcopy(agent) for agent in [Vandal(env)] * 2)
    for agent in (first, second):
        agent.reset(*env.reset())
    assert first.streams.generators[0].random() != second.streams.generators[0].random()


def test_every_shell_tells_its_simulator_the_episodes_length():
    env = gym.make("Countdown-v0", episode_steps=7)
    env.reset()
    assert env.unwrapped.simulator.time_limit == 7
    assert gym.make_vec("Countdown-v0", 2, max_episode_steps=7).simulator.time_limit == 7
    assert pettingzoo.make("parallel", "rsma/multi_viewer-v0", max_cycles=7).simulators["viewer_2"].time_limit == 7


@pytest.mark.parametrize(
    "make",
    [
        lambda: gym.make("Countdown-v0"),
        lambda: gym.make_vec("Countdown-v0", 2),
        lambda: pettingzoo.make("parallel", "rsma/multi_viewer-v0"),
    ],
    ids=["single", "vector", "parallel"],
)
def test_each_env_has_its_own_metadata(make):
    """Before Gymnasium 1.4, `SyncVectorEnv` writes its autoreset mode into its first env's."""
    first, second = make(), make()
    first.metadata["written"] = True
    assert not any("written" in each.metadata for each in (second, make(), type(first.unwrapped)))


def test_a_generator_that_is_set_seeds_one_reset_only():
    env, twin = gym.make("VR-Tiles-v0"), gym.make("VR-Tiles-v0")
    for each in (env, twin):
        each.np_random = np.random.default_rng(0)
        each.reset()
    twin.np_random.random()
    assert_same(env.reset(), twin.reset())


def test_a_metric_is_a_mean_a_ratio_of_sums_or_a_rule():
    steps = {"a": np.array([1.0, 5.0]), "b": np.array([1.0, 11.0]), "zero": np.zeros(2), "pair": np.eye(2) * [2, 4]}
    assert Metric("a", "").columns(steps, None) == {"a": 3}
    assert Metric("share", "", ratio=("a", "b")).columns(steps, None) == {"share": 0.5}
    assert np.isnan(Metric("share", "", ratio=("a", "zero")).columns(steps, None)["share"])
    assert Metric("pair", "").columns(steps, None) == {"pair_0": 1, "pair_1": 2}
    assert Metric("lead", "", measure=lambda *_: {3: 1.5}).columns(steps, None) == {"lead_3": 1.5}
    assert Metric("top", "", measure=lambda steps, scale: scale * steps["b"].max()).columns(steps, 2) == {"top": 22}


def test_the_reference_is_the_first_that_applies():
    def picky(env, seed):
        raise rsma_agents.NotApplicableError("not here")

    env = gym.make("Countdown-v0")
    assert reference_for(env) is None
    agents = {"picky": rsma_agents.Listing(picky), "vandal": rsma_agents.Listing(Vandal)}
    rsma_agents.register_suite(rsma_agents.Suite(family="countdown", agents=agents, references=("picky", "vandal")))
    assert reference_for(env) == "vandal"


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"name": "precoding"}, "built in"), ({"ids": {"RSMA-PBR-v0": rsma_gym.Variant("")}}, "belongs to")],
)
def test_a_family_cannot_take_anothers_place(change, cause):
    with pytest.raises(ValueError, match=cause):
        rsma_gym.register_family(replace(FAMILY, **change))


def test_a_problem_of_another_family_is_refused():
    with pytest.raises(ValueError, match="needs a precoding env, but got a countdown"):
        rsma_gym.problem(gym.make("Countdown-v0"), expect=PrecodingProblem)


@pytest.mark.filterwarnings("ignore:.*no display")
def test_pettingzoos_render_test_and_its_unknown_option():
    def make(**kwargs):
        return pettingzoo.make("aec", "rsma/multi_viewer-v0", n_viewers=1, **kwargs)

    render_test(make)
    with pytest.warns(UserWarning, match="no option 'veiwing'"):
        make().reset(options={"veiwing": 1})


def test_an_env_can_be_extended_with_arguments_of_its_own():
    @rsma_gym.environment
    class Labelled(StreamingVectorEnv):
        label: str = ""

    envs = Labelled(num_envs=2, pose_delay=1, label="mine")
    assert (envs.num_envs, envs.label, rsma_gym.problem(envs).pose_delay) == (2, "mine", 1)
    with pytest.raises(AttributeError, match="fixed"):
        envs.pose_delay = 2
