"""What makes the quality ladder learnable by RL libraries: a few numbers in place of a level for every tile."""

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.core.arrays import as_action, as_scores
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.ladder.allocation import harmonic_mean, knapsack
from rsma_gym.ladder.problem import LadderProblem

_RATE_WINDOW = 5  # the downloads behind the rate that a budget multiplies
_BUDGET_RANGE = 3.0  # a budget is from a third to three times what that rate carries in one segment time
_LOG_RANGE = 5.0  # observed ratios of sizes are shown as log₂ over this, so 1/32 to 32 fills −1 to 1
_LAST_SEGMENTS = 10  # the end comes into sight this many segments ahead
_OTHER_FEATURES = 9


class _Summarised(Transform[LadderProblem]):
    """Shows a flat summary in [−1, 1] that does not depend on the grid or on the unit of the sizes."""

    reads_scenario = False

    def __init__(self, problem: LadderProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        self.observation_space = gym.spaces.Box(-1, 1, (problem.n_throughputs + _OTHER_FEATURES,), np.float32)
        self._shown = {
            key: np.zeros((n_lanes, *(space.shape or ())), np.float32)
            for key, space in problem.observation_space.items()
        }
        self._rate_mbps = np.zeros(n_lanes)

    def observation(self, obs: dict[str, np.ndarray], info: Info) -> np.ndarray:
        """In order: what each of the last throughputs and their harmonic mean carry in a segment time, and the
        segment's size at the lowest level, all over its size at the top; that size in the expected view, over the
        frame's mean; the buffer; the quality that the last levels would give now; the overlaps of `predicted` with
        `crowd` and with `weights`; how concentrated the crowd is; and the segments that remain.
        """
        for key, kept in self._shown.items():
            kept[...] = obs[key]
        problem, shown = self.problem, self._shown
        predicted, crowd, weights, last_levels = (
            shown[key].reshape(self.n_lanes, -1) for key in ("predicted", "crowd", "weights", "last_levels")
        )
        sizes = shown["sizes_mbit"].reshape(self.n_lanes, -1, problem.n_levels)
        self._rate_mbps = harmonic_mean(shown["throughput_mbps"][:, -_RATE_WINDOW:])
        expected = (predicted + crowd) / 2
        megabits = np.column_stack(
            [
                problem.segment_s * shown["throughput_mbps"],
                problem.segment_s * self._rate_mbps,
                sizes[..., 0].sum(axis=1),
                problem.n_tiles * (expected * sizes[..., -1]).sum(axis=1),
            ]
        )
        top = sizes[..., -1].sum(axis=1, keepdims=True)
        ratios = np.divide(megabits, top, out=np.zeros_like(megabits), where=top > 0)
        fractions = np.column_stack(
            [
                shown["buffer_s"] / max(problem.max_lead_s, problem.segment_s),
                (expected * problem.utility[last_levels.astype(np.int64)]).sum(axis=1),
                np.minimum(predicted, crowd).sum(axis=1),
                np.minimum(predicted, weights).sum(axis=1),
                np.maximum(crowd - 1 / problem.n_tiles, 0).sum(axis=1),
                shown["remaining"] / _LAST_SEGMENTS,
            ]
        )
        logs = np.log2(np.maximum(ratios, 2**-_LOG_RANGE)) / _LOG_RANGE
        return np.column_stack([logs, 2 * fractions - 1]).clip(-1, 1).astype(np.float32)


class Budget(_Summarised):
    """The action is (a, b), each from −1 to 1, and a knapsack spends it.

    The budget is 3^a times what the harmonic mean of the last five throughputs carries in one segment time. The tiles'
    weights are (1 + b)/2 of `crowd` and the rest of `predicted`.
    """

    def __init__(self, problem: LadderProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.action_space = gym.spaces.Box(-1, 1, (2,), np.float32)

    def action(self, actions: ArrayLike) -> np.ndarray:
        """The knapsack's levels."""
        size, mix = as_scores(actions, (self.n_lanes, 2), "a budget and a mixing weight").T
        shown, crowd_share = self._shown, (1 + mix[:, None, None]) / 2
        weights = crowd_share * shown["crowd"] + (1 - crowd_share) * shown["predicted"]
        budget_mbit = _BUDGET_RANGE**size * self._rate_mbps * self.problem.segment_s
        return knapsack(weights, shown["sizes_mbit"], self.problem.utility, budget_mbit)


class LevelPair(_Summarised):
    """The action picks one level for the tiles of the predicted viewport, and one that is no higher for the others.

    The pairs (inside, outside) are numbered in the order (0, 0), (1, 0), (1, 1), (2, 0), …
    """

    def __init__(self, problem: LadderProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self._inside, self._outside = np.tril_indices(problem.n_levels)
        self.action_space = gym.spaces.Discrete(len(self._inside))

    def action(self, actions: ArrayLike) -> np.ndarray:
        """The pair's two levels, laid over the tiles."""
        n_pairs = len(self._inside)
        pairs = as_action(actions, (self.n_lanes,), "the number of a pair of levels")
        if pairs.dtype.kind == "f" or not 0 <= pairs.min() <= pairs.max() < n_pairs:
            raise InputError(f"the action {pairs} is not a pair of levels; give a whole number from 0 to {n_pairs - 1}")
        in_view = self._shown["predicted"].reshape(self.n_lanes, -1) > 0
        return np.where(in_view, self._inside[pairs, None], self._outside[pairs, None])
