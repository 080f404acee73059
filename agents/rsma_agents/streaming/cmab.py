"""Chen and Hsieh's context-aware combinatorial bandit."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from rsma_agents.streaming.planned import PlanningAgent
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.streaming.planner import ITERATIONS, PRICE_FLOOR
from rsma_gym.video.sphere import arc
from rsma_gym.video.tiles import write_weights

_CONTEXT_DIMENSIONS = 3
_ANGLE_CELLS = 5
_OUTSIDE = -1  # in place of a cell, for a tile that lay outside the window


class _Cells(NamedTuple):
    """What each lane has learnt. A context's cell is (depth, row, angle)."""

    counts: np.ndarray
    means: np.ndarray
    occurred: np.ndarray
    pending: np.ndarray
    """By frame, in a ring, and by the depth at which it was predicted: each tile's cell as a flat index."""
    of_depth: np.ndarray
    of_row: np.ndarray
    slot: np.ndarray
    window: np.ndarray
    delay: int


class CMAB(PlanningAgent):
    """Values a tile by the mean true weight seen in its context's cell, and picks the window's length.

    The context is (depth, row, angle from the tile's centre to the predicted one). `cells` is None for one cell
    per depth and row and five angles, `"theory"` for ⌈T^{1/(3α+3)}⌉ on each axis, or three counts. The preprint's
    regret bound covers `"theory"` and what is coarser, and not the default.

    While a cell that has occurred has at most K_t = t^{2α/(3α+3)}·ln t samples, the window reaches the deepest such
    cell. After that it reaches one past the deepest frame just served. `dynamic_window=False` keeps it at its longest.

    A cell with no sample is worth 0. Under a pose delay even the playing frame would then get nothing at first, so
    there such a tile is worth its weight under the predicted pose.

    `counts` and `means` are (lanes, depth, row, angle); `window` and `exploring` are (lanes,).
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        alpha: float = 1.0,
        cells: str | Sequence[int] | None = None,
        dynamic_window: bool = True,
        price_floor: float = PRICE_FLOOR,
        iterations: int = ITERATIONS,
    ) -> None:
        super().__init__(env, seed, price_floor, iterations)
        problem = self.problem
        self.alpha = checks.positive("alpha", alpha)
        self.dynamic_window = checks.flag("dynamic_window", dynamic_window)
        shallowest = 0 if problem.pose_delay else 1  # without a delay, frame t needs no estimate
        n_depths = max(problem.max_window + 1 - shallowest, 1)
        shape = self._count_cells(cells, n_depths)
        ring = (self.n_lanes, problem.max_window + problem.pose_delay + 1, *problem.action_space.shape)
        checks.fits_in_memory("cmab's pending contexts", 4 * math.prod(ring), "lower max_window or pose_delay")
        self.counts, self.means = np.zeros((2, self.n_lanes, *shape))
        self.slot, self.window = np.zeros((2, self.n_lanes), np.int64)
        self.exploring = np.ones(self.n_lanes, bool)
        self._cells = _Cells(
            counts=self.counts,
            means=self.means,
            occurred=np.zeros(self.counts.shape, bool),
            pending=np.full(ring, _OUTSIDE, np.int32),
            of_depth=(np.arange(problem.max_window + 1) - shallowest) * shape[0] // n_depths,
            of_row=np.arange(problem.n_rows) * shape[1] // problem.n_rows,
            slot=self.slot,
            window=self.window,
            delay=problem.pose_delay,
        )
        self._exponent = 2 * self.alpha / (3 * self.alpha + _CONTEXT_DIMENSIONS)
        self._centres = problem.grid.centres
        self._predicted = np.zeros((self.n_lanes, problem.max_window + 1, 2))
        self._weights = np.zeros((self.n_lanes, problem.n_rows, problem.n_columns))
        self._shares = np.zeros((self.n_lanes, *problem.action_space.shape), np.float32)

    def _count_cells(self, cells: str | Sequence[int] | None, n_depths: int) -> tuple[int, int, int]:
        if cells is None:
            cells = n_depths, self.problem.n_rows, _ANGLE_CELLS
        elif isinstance(cells, str):
            checks.choice("cells", cells, ["theory"])
            horizon = cast(int, self.problem.horizon)  # every viewing ends
            cells = [math.ceil(horizon ** (1 / (3 * self.alpha + _CONTEXT_DIMENSIONS)) - 1e-9)] * 3
        depths, rows, angles = (
            checks.integer("cells", count, 1, 1000)
            for count in checks.sequence("cells", cells, 3, "by depth, row and angle")
        )
        return min(depths, n_depths), min(rows, self.problem.n_rows), angles

    def start(self, lanes: np.ndarray, obs: dict[str, np.ndarray], info: dict[str, Any]) -> None:
        super().start(lanes, obs, info)
        for state in (self.counts, self.means, self._cells.occurred, self.slot):
            state[lanes] = 0
        self._cells.pending[lanes] = _OUTSIDE
        self.window[lanes], self.exploring[lanes] = self.problem.max_window, True

    def values(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        self._predicted[...], self._weights[...] = obs["predicted"], obs["weights"]
        values, grid = np.zeros(self._shares.shape), self.problem.grid
        _estimate(self._cells, self._predicted, self._weights, self._centres, grid.table, grid.reach, values)
        return values

    def choose(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        self._shares = super().choose(obs)
        return self._shares

    def update(self, obs: dict[str, np.ndarray], info: dict[str, Any]) -> None:
        self._weights[...] = obs["weights"]
        _learn(self._cells, self._weights, self._shares, self.dynamic_window, self._exponent, self.exploring)


@kernel
def _estimate(
    cells: _Cells,
    predicted: np.ndarray,
    weights: np.ndarray,
    centres: np.ndarray,
    table: np.ndarray,
    reach: np.ndarray,
    values: np.ndarray,
) -> None:
    """Write the value of each tile in the window, and note its cell for when the frame's pose becomes known."""
    counts, means, occurred, pending = cells.counts, cells.means, cells.occurred, cells.pending
    of_depth, of_row, slot, window = cells.of_depth, cells.of_row, cells.slot, cells.window
    n_rows, n_columns = weights.shape[1:]
    n_angles = means.shape[3]
    for lane in range(len(slot)):
        for depth in range(window[lane] + 1):
            known = depth == 0 and min(cells.delay, slot[lane]) == 0
            place = (slot[lane] + depth) % pending.shape[1]
            yaw, pitch = predicted[lane, depth, 0], predicted[lane, depth, 1]
            if cells.delay and not known:
                write_weights(table, reach, yaw, pitch, values[lane, depth])
            for row in range(n_rows):
                for column in range(n_columns):
                    if known:
                        values[lane, 0, row, column] = weights[lane, row, column]
                        continue
                    angle = arc(yaw, pitch, centres[row, column, 0], centres[row, column, 1])
                    cell = of_depth[depth], of_row[row], max(min(int(angle / math.pi * n_angles), n_angles - 1), 0)
                    if counts[lane, cell[0], cell[1], cell[2]]:
                        values[lane, depth, row, column] = means[lane, cell[0], cell[1], cell[2]]
                    occurred[lane, cell[0], cell[1], cell[2]] = True
                    pending[lane, place, depth, row, column] = (cell[0] * means.shape[2] + cell[1]) * n_angles + cell[2]


@kernel
def _learn(
    cells: _Cells, weights: np.ndarray, shares: np.ndarray, dynamic_window: bool, exponent: float, exploring: np.ndarray
) -> None:
    slot = cells.slot
    slot += 1
    _feed_back(cells, weights)
    if dynamic_window:
        _pick_window(cells, exponent, shares, exploring)


@kernel
def _feed_back(cells: _Cells, weights: np.ndarray) -> None:
    """Credit the frame whose pose has just become known to every cell that its tiles were in."""
    counts, means, pending, slot, delay = cells.counts, cells.means, cells.pending, cells.slot, cells.delay
    for lane in range(len(slot)):
        if slot[lane] <= delay:
            continue
        noted = pending[lane, (slot[lane] - delay) % pending.shape[1]].reshape(pending.shape[2], -1)
        truth, count, mean = weights[lane].reshape(-1), counts[lane].reshape(-1), means[lane].reshape(-1)
        for depth in range(len(noted)):
            for tile in range(len(truth)):
                cell = noted[depth, tile]
                if cell != _OUTSIDE:
                    count[cell] += 1
                    mean[cell] += (truth[tile] - mean[cell]) / count[cell]
                    noted[depth, tile] = _OUTSIDE


@kernel
def _pick_window(cells: _Cells, exponent: float, shares: np.ndarray, exploring: np.ndarray) -> None:
    counts, occurred, of_depth, slot, window = cells.counts, cells.occurred, cells.of_depth, cells.slot, cells.window
    longest = len(of_depth) - 1
    for lane in range(len(slot)):
        t = slot[lane] + 1.0
        enough = t**exponent * math.log(t)
        unexplored, served = -1, 0
        for depth in range(longest + 1):
            cell = of_depth[depth]
            for row in range(counts.shape[2] if cell >= 0 else 0):
                for angle in range(counts.shape[3]):
                    if occurred[lane, cell, row, angle] and counts[lane, cell, row, angle] <= enough:
                        unexplored = depth
            if shares[lane, depth].sum() > 0:
                served = depth
        exploring[lane] = unexplored >= 0
        window[lane] = unexplored if unexplored >= 0 else min(served + 1, longest)
