"""The transforms that serve every family."""

from typing import Any

import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.family import Constraint
from rsma_gym.core.transform import Transform, widened


class Price(Transform):
    """Takes (`multiplier` + queue / `v`)·(spent − budget) off the reward. With `v=None` the queue plays no part.

    A training callback may change `multiplier`. The queue is the one that the action was chosen on.
    """

    def __init__(
        self,
        problem: Any,
        spaces: Any,
        n_lanes: int,
        v: float | None = 1000.0,
        multiplier: float = 0.0,
        *,
        constraint: Constraint,
    ) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.constraint, self.budget = constraint, constraint.limit(problem)
        self._per_queue = 0.0 if v is None else 1 / checks.positive("v", v)
        self.multiplier = checks.number("multiplier", multiplier, 0)
        self._queue = np.zeros(n_lanes)

    def observation(self, obs: Any, info: dict[str, Any]) -> Any:
        if self.constraint.queue in info:
            self._queue[...] = info[self.constraint.queue]
        return obs

    def reward(self, reward: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        key = self.constraint.key
        if key not in info:  # no lane played a step
            return reward
        excess = (info[key] - self.budget) * info.get(f"_{key}", True)
        return reward - (self.multiplier + self._per_queue * self._queue) * excess


class SeatFlags(Transform):
    """Appends which of `n_agents` a lane plays, so that one policy can tell them apart.

    Lane i plays agent `first` + i·`step`, modulo their number.
    """

    def __init__(self, problem: Any, spaces: Any, n_lanes: int, n_agents: int, first: int = 0, step: int = 1) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.observation_space = widened(self.observation_space, n_agents)
        self._one_hot = np.eye(n_agents, dtype=np.float32)[(first + step * np.arange(n_lanes)) % n_agents]

    def observation(self, obs: Any, info: dict[str, Any]) -> Any:
        return np.concatenate([obs, self._one_hot], axis=1)
