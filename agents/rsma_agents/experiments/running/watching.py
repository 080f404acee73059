"""Finding out in play what a user's wrappers do to an env."""

import math
from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np

REWARD_CHANGED, ACTIONS_CHANGED = "reward_changed", "actions_changed"
_FLOAT32_ROUNDING = 1e-6  # a wrapper that only casts a reward or an action has not changed it


class Watched(gym.Wrapper[Any, Any, Any, Any]):
    """Notes in `flags` whether the simulator ever gives another reward, or plays other actions, than it seems to."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.flags: set[str] = set()
        innermost: gym.Wrapper[Any, Any, Any, Any] = self
        while isinstance(innermost.env, gym.Wrapper):
            innermost = innermost.env
        innermost.env = self._tap = _Tap(innermost.env)

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        given, self._tap.actions = _numbers(action), []
        result = self.env.step(action)
        if not math.isclose(result[1], self.get_wrapper_attr("simulator").reward.item(), rel_tol=_FLOAT32_ROUNDING):
            self.flags.add(REWARD_CHANGED)
        played = self._tap.actions
        if [each.shape for each in played] != [given.shape] or not np.allclose(played, given, _FLOAT32_ROUNDING, 0):
            self.flags.add(ACTIONS_CHANGED)
        return result


class _Tap(gym.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: gym.Env[Any, Any]) -> None:
        super().__init__(env)
        self.actions: list[np.ndarray] = []

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        self.actions.append(_numbers(action))
        return self.env.step(action)


def _numbers(action: Any) -> np.ndarray:
    """A flat copy of an action, which may be a dict or a tuple of parts."""
    if isinstance(action, dict):
        action = tuple(part for _, part in sorted(action.items()))
    if isinstance(action, tuple):
        return np.concatenate([np.empty(0), *map(_numbers, action)])
    return np.asarray(action).flatten()
