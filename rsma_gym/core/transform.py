"""The batch transform behind every RL wrapper."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np


class Transform:
    """Rewrites observations, actions or rewards. Arrays lead with the lane.

    It starts with the spaces of the env beneath it, and replaces those that it changes.
    """

    def __init__(self, problem: Any, spaces: tuple[gym.Space[Any], gym.Space[Any]], n_lanes: int) -> None:
        self.problem, self.n_lanes = problem, n_lanes
        self.playing = np.arange(n_lanes)  # the lanes whose next action will be played
        self.observation_space: Any = spaces[0]
        self.action_space: Any = spaces[1]

    def require(self, observations: bool = False, actions: bool = False) -> None:
        """Refuse spaces that another wrapper has already changed."""
        name, problem = type(self).__name__, self.problem
        if (observations and self.observation_space != problem.observation_space) or (
            actions and self.action_space != problem.action_space
        ):
            raise ValueError(f"{name} needs the env's own spaces; apply it before the wrapper that changed them")

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """New episodes start in `lanes`, by the user's call."""

    def observation(self, obs: Any, info: dict[str, Any]) -> Any:
        return obs

    def action(self, actions: Any) -> Any:
        """The actions for the env beneath, or None if it is not to step yet."""
        return actions

    def interim_observation(self) -> Any:
        """What to show after `action` returned None."""
        raise NotImplementedError

    def reward(self, reward: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        return reward


def widened(space: gym.spaces.Box, n: int) -> gym.spaces.Box:
    """A flat Box with `n` more entries in [0, 1]."""
    if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
        raise ValueError(f"the observation space {space} is not allowed here; flatten it first")
    zeros = np.zeros(n, np.float32)
    return gym.spaces.Box(np.append(space.low, zeros), np.append(space.high, zeros + 1))
