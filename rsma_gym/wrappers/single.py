"""A chain of transforms around a single env."""

from typing import Any

import gymnasium as gym
import numpy as np

from rsma_gym.access import plan_length, problem
from rsma_gym.core.arrays import copy_lane, with_lane_axis
from rsma_gym.core.problem import Problem
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.wrappers.chain import Chain, Interim
from rsma_gym.wrappers.infos import INTERIM, OneLane
from rsma_gym.wrappers.lookup import WrapperNames, named_wrappers

_UNREAD_REWARD = np.zeros(1)  # for a chain in which no transform looks at the reward


class Transformed(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """A single env under one or more RL wrappers. A step's info gains `true_reward`, the env's own.

    `name` is a wrapper's name, followed by its arguments. For several wrappers, it is a list of pairs of a name and a
    dict of arguments, innermost first.
    """

    def __init__(self, env: gym.Env[Any, Any], name: WrapperNames, **kwargs: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, name=name, **kwargs)
        gym.Wrapper.__init__(self, env)
        self.chain = Chain(named_wrappers(name, kwargs), self._problems, (env.observation_space, env.action_space))
        self.observation_space, self.action_space = self.chain.spaces
        self._changes_rewards = any(each.defines("reward") for each in self.chain.transforms)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info."""
        chain = self.chain
        obs, info = self.env.reset(seed=seed, options=options)
        if getattr(self.unwrapped, "uniform_info", False):
            info.setdefault("true_reward", 0.0)
        chain.reset(ONLY_LANE, [seed])
        batch = chain.start(ONLY_LANE, with_lane_axis(obs), OneLane(info, None, chain.withheld))
        return copy_lane(batch, 0), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one action."""
        chain = self.chain
        info: dict[str, Any]
        if chain.changes_actions:
            actions = chain.action(with_lane_axis(action))
            if isinstance(actions, Interim):
                info = {"true_reward": 0.0, INTERIM: True}
                return copy_lane(actions.obs, 0), actions.reward.item(), False, False, info
            action = actions[0]
        obs, reward, terminated, truncated, info = self.env.step(action)
        info.setdefault("true_reward", reward)
        rewards = np.array(reward, ndmin=1) if self._changes_rewards else _UNREAD_REWARD
        batch, rewards = chain.step(with_lane_axis(obs), rewards, OneLane(info, None, chain.withheld))
        if chain.changes_observations:
            obs = copy_lane(batch, 0)
        return obs, rewards.item() if self._changes_rewards else float(reward), terminated, truncated, info

    def _problems(self) -> list[Problem]:
        """The problem of the only lane. The env is told to plan its episodes for that problem's horizon."""
        plan_length(self.env)
        return [problem(self.env)]
