"""Lanes that are envs of their own, against Gymnasium's vector env and against single envs."""

from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import SyncVectorEnv

from rsma_gym.precoding.statistics import Statistics
from rsma_gym.training.separate import SeparateLanes
from rsma_gym.wrappers import wrap


def lane(n):
    """Each has another codebook, budget and length, so that some infos have keys that others lack."""
    return gym.make("RSMA-Small-v0", scenario_seed=n, power_budget=20 + n, max_episode_steps=3 + n)


LANES = [partial(lane, n) for n in range(3)]


def test_infos_are_gathered_as_gymnasium_gathers_them():
    for mode in ("NextStep", "SameStep"):
        ours, theirs = (cls(LANES, autoreset_mode=mode) for cls in (SeparateLanes, SyncVectorEnv))
        assert data_equivalence(ours.reset(seed=0), theirs.reset(seed=0), exact=True)
        for _ in range(8):
            action = ours.action_space.sample()
            assert data_equivalence(ours.step(action), theirs.step(action), exact=True)


@pytest.mark.parametrize("in_one_table", [True, False])
def test_statistics_serve_lanes_of_different_scenarios(in_one_table, monkeypatch):
    """A transform that cannot change scenarios, as a user's by default, is built once for each lane."""
    if not in_one_table:
        monkeypatch.delattr(Statistics, "change_scenario")
    together, alone = wrap(SeparateLanes(LANES), "statistics"), [wrap(make(), "statistics") for make in LANES]
    together.reset(seed=0)
    for n, env in enumerate(alone):
        env.reset(seed=n)
    for actions in np.random.default_rng(0).integers(32, size=(3, 3, 2)):
        obs, rewards, *_ = together.step(actions)
        for n, env in enumerate(alone):
            own, reward, *_ = env.step(actions[n])
            assert data_equivalence({key: part[n] for key, part in obs.items()}, own, exact=True)
            assert rewards[n] == reward
