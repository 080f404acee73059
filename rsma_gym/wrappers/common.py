"""The wrappers that serve every family."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import as_scores, copy_lane
from rsma_gym.core.problem import Problem
from rsma_gym.core.transform import Info, Spaces, Transform, widened
from rsma_gym.numerics.kernels import kernel
from rsma_gym.registry import family_named

_CONSTANT, _CONSTANT_BOUNDS = 1.0, (0.5, 1.5)


class Price(Transform[Problem]):
    """Takes (`multiplier` + queue / `v`)·(spent − budget) off the reward. With `v=None` the queue plays no part.

    The queue is the one that the action was chosen on. With a `rate`, the multiplier is learned by dual ascent: every
    `period` steps of all lanes together, it moves by `rate` times the relative overspend. A seeded reset restarts that.
    """

    reads_scenario = False

    def __init__(
        self,
        problem: Problem,
        spaces: Spaces,
        n_lanes: int,
        v: float | None = 1000.0,
        multiplier: float = 0.0,
        rate: float = 0.0,
        period: int = 1024,
    ) -> None:
        super().__init__(problem, spaces, n_lanes)
        constraint = family_named(problem.kind).constraint
        assert constraint is not None, "the price is offered only to families with a constraint"
        self.constraint, self.budget = constraint, constraint.limit(problem)
        self._per_queue = 0.0 if v is None else 1 / checks.positive("v", v)
        self.multiplier = self._first_multiplier = checks.number("multiplier", multiplier, 0)
        self.rate, self.period = checks.number("rate", rate, 0), checks.integer("period", period)
        self._queue = np.zeros(n_lanes)
        self._spent, self._n_steps = 0.0, 0

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        if self.rate and any(seed is not None for seed in seeds):
            self.multiplier, self._spent, self._n_steps = self._first_multiplier, 0.0, 0

    def start(self, lanes: np.ndarray, obs: Any, info: Info) -> None:
        self._queue[lanes] = 0

    def reward(self, reward: np.ndarray, info: Info) -> np.ndarray:
        try:
            spent = info[self.constraint.key]
        except KeyError:  # no lane played a step
            return reward
        priced = reward.astype(float)
        self._spent += _charge(self.playing, spent, self.budget, self.multiplier, self._per_queue, self._queue, priced)
        self._n_steps += len(self.playing)
        return priced

    def update(self, lanes: np.ndarray, obs: Any, info: Info) -> None:
        queue = self.constraint.queue
        if queue is not None and queue in info:
            self._queue[...] = info[queue]
        if self.rate and self._n_steps >= self.period:
            overspend = self._spent / self._n_steps / self.budget - 1
            self.multiplier = max(self.multiplier + self.rate * overspend, 0.0)
            self._spent, self._n_steps = 0.0, 0


@kernel
def _charge(
    lanes: np.ndarray,
    spent: np.ndarray,
    budget: float,
    multiplier: float,
    per_queue: float,
    queue: np.ndarray,
    reward: np.ndarray,
) -> float:
    """Take the price off the `reward` of `lanes`, and return what they spent together."""
    total = 0.0
    for lane in lanes:
        reward[lane] -= (multiplier + per_queue * queue[lane]) * (spent[lane] - budget)
        total += spent[lane]
    return total


class SeatFlags(Transform[Problem]):
    """Appends which of `n_agents` a lane plays, so that one policy can tell them apart.

    Lane i plays agent `first` + i·`step`, modulo their number.
    """

    reads_scenario = False

    def __init__(
        self, problem: Problem, spaces: Spaces, n_lanes: int, n_agents: int, first: int = 0, step: int = 1
    ) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.observation_space = widened(self.observation_space, n_agents)
        self._one_hot = np.eye(n_agents, dtype=np.float32)[(first + step * np.arange(n_lanes)) % n_agents]

    def observation(self, obs: Any, info: Info) -> np.ndarray:
        return np.concatenate([obs, self._one_hot], axis=1)


class Stock(Transform[Problem]):
    """The spaces that stock networks expect: a flat observation, and for a bounded `Box` a flat action from −1 to 1.

    Any other action stays as it is. The observation ends in a constant 1, whose bounds exclude 0. Standardising would
    push it out of them, so a saved model's last observation tells whether that was done.
    """

    reads_scenario = False

    def __init__(self, problem: Problem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self._observations, actions = spaces
        flat = gym.spaces.flatten_space(self._observations)
        if not isinstance(flat, gym.spaces.Box):
            raise InputError(f"the observation space {spaces[0]} has no flat form; give the family a wrapper that has")
        low, high = np.append(flat.low, _CONSTANT_BOUNDS[0]), np.append(flat.high, _CONSTANT_BOUNDS[1])
        self.observation_space = gym.spaces.Box(low.astype(np.float32), high.astype(np.float32))
        self._flat = np.full((n_lanes, len(low)), _CONSTANT, np.float32)
        self._is_flat = isinstance(self._observations, gym.spaces.Box) and len(self._observations.shape) == 1
        self._stretched: gym.spaces.Box | None = None  # the env's action space, if actions must be mapped onto it
        if isinstance(actions, gym.spaces.Box) and actions.is_bounded() and actions.low.dtype.kind == "f":
            self.action_space = gym.spaces.Box(-1, 1, (actions.low.size,), np.float32)
            self._stretched = None if actions == self.action_space else actions

    def defines(self, method: str) -> bool:
        return self._stretched is not None if method == "action" else super().defines(method)

    def observation(self, obs: Any, info: Info) -> np.ndarray:
        self._flat[:, :-1] = obs if self._is_flat else self._flattened(obs)
        return self._flat.copy()

    def _flattened(self, obs: Any) -> np.ndarray:
        """Each lane's observation as one vector."""
        if isinstance(self._observations, gym.spaces.Box):
            return np.reshape(obs, (self.n_lanes, -1))
        return np.array([gym.spaces.flatten(self._observations, copy_lane(obs, lane)) for lane in range(self.n_lanes)])

    def action(self, actions: Any) -> Any:
        if (box := self._stretched) is None:
            return actions
        levels = as_scores(actions, (self.n_lanes, box.low.size), "a level for each entry of the env's action")
        shares = (1 + levels.reshape(self.n_lanes, *box.shape)) / 2
        return ((1 - shares) * box.low + shares * box.high).clip(box.low, box.high).astype(box.dtype)
