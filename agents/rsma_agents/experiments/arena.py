"""Playing agents on one scenario, in this process."""

import math
from typing import Any, NamedTuple, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv
from pettingzoo import ParallelEnv

import rsma_gym
from rsma_agents.core.agent import AgentLike, BatchAgent
from rsma_agents.core.catalogue import Factory
from rsma_agents.core.loop import Match
from rsma_agents.experiments.setups import Setup, places, simulators
from rsma_gym.core.parallel import agent_seed

_NEUTRAL_WRAPPERS = (gym.wrappers.TimeLimit, gym.wrappers.OrderEnforcing, gym.wrappers.PassiveEnvChecker)
_FLOAT32_ROUNDING = 1e-6  # a wrapper that only casts the reward has not changed it


class Episode(NamedTuple):
    """The record of one episode. Each list has an entry for each seat, and a single env has one seat."""

    steps: list[dict[str, np.ndarray]]
    recordings: list[dict[str, str]]
    decision_seconds: float
    """The agent's time for one step of one seat."""
    reward_changed: bool = False
    """Whether the agent was given another reward than the simulator's."""


class Arena:
    """The envs of one setup. Agents that play here one after another share them."""

    def __init__(self, setup: Setup) -> None:
        self._setup, self.env = setup, setup.make()
        self.family = rsma_gym.family(self.env)
        self.problems = [rsma_gym.problem(place) for place in places(self.env)]
        self.scenario_seed: int = simulators(self.env)[0].arguments.get("scenario_seed", 0)
        self._vector_env: VectorEnv[Any, Any, Any] | None = None
        # Anything that a user has put around the family's env is missing from its vector form.
        self._bare = setup.parallel or (setup.spec.entry_point == self.family.env and not _is_wrapped(self.env))

    def takes_batches(self, factory: Factory) -> bool:
        """Whether this agent can play several seeds at once here."""
        return factory.batched and self._bare and getattr(self._setup.spec, "vector_entry_point", None) is not None

    def play(self, factory: Factory, seeds: range) -> list[Episode]:
        """An episode for each seed. There is one seed, unless the agent `takes_batches`."""
        seed = seeds[0]
        if self._setup.parallel:
            match = Match(self.env, seat_agents(factory, self.env, seed), seed, details=True)
            record = match.finish()
            return [Episode(_by_lane(record), match.played, match.agent_seconds / record["reward"].size)]
        takes_single = not factory.batched or (
            isinstance(factory.target, type) and issubclass(factory.target, BatchAgent)
        )
        if self.takes_batches(factory) and (len(seeds) > 1 or not takes_single):
            return _episodes(self._lanes(len(seeds)), factory, seed)
        # A wrapper may keep state from one episode to the next, so each episode gets new ones.
        env = self.env if self._bare else _RewardWatcher(self._setup.make())
        played = env if takes_single else SyncVectorEnv([lambda: env], autoreset_mode=AutoresetMode.DISABLED)
        (episode,) = _episodes(played, factory, seed)
        return [episode._replace(reward_changed=isinstance(env, _RewardWatcher) and env.changed)]

    def _lanes(self, n_lanes: int) -> VectorEnv[Any, Any, Any]:
        if self._vector_env is None or self._vector_env.num_envs != n_lanes:
            self._vector_env = None  # frees its memory first
            kwargs: dict[str, Any] = {**self._setup.kwargs, "max_episode_steps": self.problems[0].horizon}
            self._vector_env = gym.make_vec(self._setup.spec, n_lanes, autoreset_mode=AutoresetMode.DISABLED, **kwargs)
        return self._vector_env


def seat_agents(factory: Factory, env: ParallelEnv, seed: int) -> dict[str, AgentLike]:
    """The same agent in every seat of a PettingZoo env. No two seats or seeds share their random numbers."""
    return {name: factory(rsma_gym.seat(env, name), agent_seed(seed, n)) for n, name in enumerate(env.possible_agents)}


def _episodes(env: rsma_gym.AnyEnv, factory: Factory, seed: int) -> list[Episode]:
    match = Match(env, factory(env, seed), seed, details=True)
    record = match.finish()
    lanes = _by_lane(record) if isinstance(env, VectorEnv) else [record]
    seconds = match.agent_seconds / record["reward"].size
    return [Episode([steps], [names], seconds) for steps, names in zip(lanes, match.played, strict=True)]


def _by_lane(record: dict[str, np.ndarray]) -> list[dict[str, np.ndarray]]:
    """Each lane's steps, without the NaN that follows the end of its episode."""
    rewards = record["reward"]
    lengths = len(rewards) - np.isnan(rewards[::-1]).argmin(axis=0)
    return [{key: values[:n, lane].copy() for key, values in record.items()} for lane, n in enumerate(lengths)]


def _is_wrapped(env: gym.Env[Any, Any]) -> bool:
    while type(env) in _NEUTRAL_WRAPPERS and isinstance(env, gym.Wrapper):
        env = env.env
    return isinstance(env, gym.Wrapper)


class _RewardWatcher(gym.Wrapper):
    """Notes whether what it wraps ever gives another reward than the simulator."""

    changed = False

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        result = self.env.step(action)
        simulated = self.get_wrapper_attr("simulator").reward.item()
        self.changed = self.changed or not math.isclose(result[1], simulated, rel_tol=_FLOAT32_ROUNDING)
        return result
