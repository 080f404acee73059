"""What makes precoder sensing learnable by RL libraries."""

from collections.abc import Sequence

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.core.arrays import as_action, as_scores
from rsma_gym.core.transform import Info, Spaces, Transform, widened
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.numerics.ranking import top_n_rows
from rsma_gym.precoding.problem import PrecodingProblem

_FEATURE_LIMIT = np.float32(10)
_FOUR_DECADES = np.float32(4 * np.log(10))


class Scores(Transform[PrecodingProblem]):
    """A score in [−1, 1] for each precoder; the top N are sensed, with ties broken by the episode's seed."""

    reads_scenario = False

    def __init__(self, problem: PrecodingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(actions=True)
        self.action_space = gym.spaces.Box(-1, 1, (problem.n_precoders,), np.float32)
        self._streams = Streams(n_lanes, Purpose.WRAPPER)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        self._streams.seed(lanes, seeds)

    def action(self, actions: ArrayLike) -> np.ndarray:
        scores = as_scores(actions, (self.n_lanes, self.problem.n_precoders), "a score for each precoder")
        chosen = np.zeros((self.n_lanes, self.problem.n_sensed), np.int64)
        top_n_rows(self.playing, scores, self._streams.handles, chosen)
        return chosen


class Picks(Transform[PrecodingProblem]):
    """One `Discrete(J)` pick at a time. The slot is played at the N-th pick, and the others give no reward.

    The observation gains the picks so far (J,) and how many they are (N,), both as flags. All lanes pick in
    step, so they can be reset only between slots.
    """

    reads_scenario = False

    def __init__(self, problem: PrecodingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(actions=True)
        self.action_space = gym.spaces.Discrete(problem.n_precoders)
        self.observation_space = widened(self.observation_space, problem.n_precoders + problem.n_sensed)
        self._picks = np.zeros((n_lanes, problem.n_sensed), np.int64)
        self._count = 0
        self._lanes = np.arange(n_lanes)[:, None]

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        if self._count and len(lanes) < self.n_lanes:
            raise InputError("some lanes cannot be reset halfway through a slot's picks; finish the slot first")
        self._count = 0

    def action(self, actions: ArrayLike) -> np.ndarray | None:
        picks = as_action(actions, (self.n_lanes,), "one precoder index")
        bad = (picks != np.round(picks)) | (picks < 0) | (picks >= self.problem.n_precoders)
        if bad.any():
            raise InputError(f"the pick {picks[bad][0]} is not allowed; give 0 to {self.problem.n_precoders - 1}")
        self._picks[:, self._count] = picks
        self._count = (self._count + 1) % self.problem.n_sensed
        return None if self._count else self._picks.copy()

    def observation(self, obs: np.ndarray, info: Info) -> np.ndarray:
        self._obs = obs
        return self.interim_observation()

    def interim_observation(self) -> np.ndarray:
        flags = np.zeros((self.n_lanes, self.problem.n_precoders + self.problem.n_sensed), np.float32)
        flags[self._lanes, self._picks[:, : self._count]] = 1
        flags[:, self.problem.n_precoders + self._count] = 1
        return np.concatenate([self._obs, flags], axis=1)


class Features(Transform[PrecodingProblem]):
    """log₁₀(1 + gain) / 4 for each gain, then ln(1 + queue / budget)."""

    reads_scenario = False

    def __init__(self, problem: PrecodingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True)
        self.observation_space = gym.spaces.Box(0, _FEATURE_LIMIT, (self.observation_space.shape[0] + 1,), np.float32)

    def observation(self, obs: np.ndarray, info: Info) -> np.ndarray:
        features = np.empty((self.n_lanes, obs.shape[1] + 1), np.float32)
        features[:, :-1] = np.log1p(obs) / _FOUR_DECADES
        features[:, -1] = np.log1p(info["queue"] / self.problem.power_budget)
        return np.minimum(features, _FEATURE_LIMIT, out=features)
