"""What makes the quality ladder learnable by RL libraries: a few numbers in place of a level for every tile."""

import math

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.core.arrays import as_action, as_scores
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.ladder.allocation import harmonic_mean_of, upgrade
from rsma_gym.ladder.problem import LadderProblem
from rsma_gym.numerics.kernels import formula, kernel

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
        # What the next action is for. Tiles are numbered row by row.
        self._predicted, self._crowd = (np.zeros((n_lanes, problem.n_tiles), np.float32) for _ in range(2))
        self._sizes = np.zeros((n_lanes, problem.n_tiles, problem.n_levels))
        self._rate_mbps = np.zeros(n_lanes)

    def observation(self, obs: dict[str, np.ndarray], info: Info) -> np.ndarray:
        """In order: what each of the last throughputs and their harmonic mean carry in a segment time, and the
        segment's size at the lowest level, all over its size at the top; that size in the expected view, over the
        frame's mean; the buffer; the quality that the last levels would give now; the overlaps of `predicted` with
        `crowd` and with `weights`; how concentrated the crowd is; and the segments that remain.
        """
        problem, by_tile = self.problem, self._predicted.shape
        self._predicted[...], self._crowd[...] = obs["predicted"].reshape(by_tile), obs["crowd"].reshape(by_tile)
        self._sizes[...] = obs["sizes_mbit"].reshape(self._sizes.shape)
        features = np.empty((self.n_lanes, problem.n_throughputs + _OTHER_FEATURES), np.float32)
        _summarise(
            self._predicted,
            self._crowd,
            self._sizes,
            obs["weights"].reshape(by_tile),
            obs["last_levels"].reshape(by_tile),
            obs["throughput_mbps"],
            obs["buffer_s"],
            obs["remaining"],
            problem.utility,
            problem.segment_s,
            max(problem.max_lead_s, problem.segment_s),
            self._rate_mbps,
            features,
        )
        return features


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
        chosen = as_scores(actions, (self.n_lanes, 2), "a budget and a mixing weight")
        values, budgets_mbit = np.empty_like(self._sizes), self._rate_mbps * self.problem.segment_s
        _appraise(chosen, self._predicted, self._crowd, self.problem.utility, values, budgets_mbit)
        levels = np.zeros(self._predicted.shape, np.int64)
        upgrade(values, self._sizes, budgets_mbit, levels)
        return levels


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
        return np.where(self._predicted > 0, self._inside[pairs, None], self._outside[pairs, None])


@kernel
def _summarise(
    predicted: np.ndarray,
    crowd: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    last_levels: np.ndarray,
    throughput_mbps: np.ndarray,
    buffer_s: np.ndarray,
    remaining: np.ndarray,
    utility: np.ndarray,
    segment_s: float,
    full_buffer_s: float,
    rate_mbps: np.ndarray,
    features: np.ndarray,
) -> None:
    """Write each lane's `rate_mbps`, which is the harmonic mean of its last throughputs, and its observation."""
    n_lanes, n_tiles = predicted.shape
    n_throughputs = throughput_mbps.shape[1]
    for lane in range(n_lanes):
        lowest = top = top_in_view = quality = crowd_overlap = known_overlap = concentration = 0.0
        for tile in range(n_tiles):
            expected = (predicted[lane, tile] + crowd[lane, tile]) / 2
            lowest += sizes[lane, tile, 0]
            top += sizes[lane, tile, -1]
            top_in_view += n_tiles * expected * sizes[lane, tile, -1]
            quality += expected * utility[min(max(int(last_levels[lane, tile]), 0), len(utility) - 1)]
            crowd_overlap += min(predicted[lane, tile], crowd[lane, tile])
            known_overlap += min(predicted[lane, tile], weights[lane, tile])
            concentration += max(crowd[lane, tile] - 1 / n_tiles, 0.0)
        rate_mbps[lane] = harmonic_mean_of(throughput_mbps[lane, -_RATE_WINDOW:])

        for place in range(n_throughputs):
            features[lane, place] = _size_feature(segment_s * throughput_mbps[lane, place], top)
        megabits = segment_s * rate_mbps[lane], lowest, top_in_view
        for place in range(len(megabits)):
            features[lane, n_throughputs + place] = _size_feature(megabits[place], top)
        fullness, ahead = buffer_s[lane, 0] / full_buffer_s, remaining[lane, 0] / _LAST_SEGMENTS
        fractions = fullness, quality, crowd_overlap, known_overlap, concentration, ahead
        for place in range(len(fractions)):
            features[lane, n_throughputs + len(megabits) + place] = min(max(2 * fractions[place] - 1, -1.0), 1.0)


@formula
def _size_feature(megabits: float, top: float) -> float:
    """A size over that of the segment at the top level, on a logarithmic scale from −1 to 1."""
    if megabits <= 0 or top <= 0:
        return -1.0
    return min(max(math.log2(megabits / top) / _LOG_RANGE, -1.0), 1.0)


@kernel
def _appraise(
    chosen: np.ndarray,
    predicted: np.ndarray,
    crowd: np.ndarray,
    utility: np.ndarray,
    values: np.ndarray,
    budgets_mbit: np.ndarray,
) -> None:
    """For the actions of `Budget`, write what each level of each tile is worth, and scale the usual `budgets_mbit`."""
    n_lanes, n_tiles, n_levels = values.shape
    for lane in range(n_lanes):
        budgets_mbit[lane] *= _BUDGET_RANGE ** chosen[lane, 0]
        crowd_share = (1 + chosen[lane, 1]) / 2
        for tile in range(n_tiles):
            weight = crowd_share * crowd[lane, tile] + (1 - crowd_share) * predicted[lane, tile]
            for level in range(n_levels):
                values[lane, tile, level] = weight * utility[level]
