"""A transform around a single env."""

from typing import Any

import gymnasium as gym
import numpy as np

from rsma_gym.access import plan_length, problem
from rsma_gym.core.arrays import copy_lane, with_lane_axis
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.wrappers.infos import INTERIM, OneLane, withheld_keys, without
from rsma_gym.wrappers.lookup import make_transform


class Transformed(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """A single env under the wrapper `name`. A step's info gains `true_reward`, the env's own."""

    def __init__(self, env: gym.Env[Any, Any], name: str, **kwargs: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, name=name, **kwargs)
        gym.Wrapper.__init__(self, env)
        plan_length(env)
        spaces = env.observation_space, env.action_space
        self.transform = transform = make_transform(name, kwargs, lambda: [problem(env)], spaces)
        self.observation_space, self.action_space = transform.observation_space, transform.action_space
        self._withheld = withheld_keys(transform.problem)
        # Adding and removing the lane axis is most of a small transform's time, so it is spared where it can be.
        self._acts, self._rewards, self._observes = map(transform.defines, ("action", "reward", "observation"))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info."""
        obs, info = self.env.reset(seed=seed, options=options)
        if getattr(self.unwrapped, "uniform_info", False):
            info.setdefault("true_reward", 0.0)
        batch, shown = with_lane_axis(obs), OneLane(without(self._withheld, info))
        self.transform.reset(ONLY_LANE, [seed])
        self.transform.start(ONLY_LANE, batch, shown)
        return copy_lane(self.transform.observation(batch, shown), 0), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one action."""
        transform = self.transform
        if self._acts:
            actions = transform.action(with_lane_axis(action))
            if actions is None:
                obs = copy_lane(transform.interim_observation(), 0)
                return obs, 0.0, False, False, {"true_reward": 0.0, INTERIM: True}
            action = actions[0]
        reward: Any
        obs, reward, terminated, truncated, info = self.env.step(action)
        info.setdefault("true_reward", reward)
        batch, shown = with_lane_axis(obs), OneLane(without(self._withheld, info))
        if self._rewards:
            reward = transform.reward(np.array([reward]), shown).item()
        transform.update(ONLY_LANE, batch, shown)
        if self._observes:
            obs = copy_lane(transform.observation(batch, shown), 0)
        return obs, reward, terminated, truncated, info
