"""The `rows` wrapper: what is known of each tile, in terms that mean the same on any grid, window and link."""

import math

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import checks
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.numerics.kernels import formula, kernel
from rsma_gym.radio.logarithm import log2
from rsma_gym.streaming.allocation import CHANCE, FREE, SHARE
from rsma_gym.streaming.problem import StreamingProblem
from rsma_gym.streaming.rl import Allocator
from rsma_gym.video.sphere import arc
from rsma_gym.video.tiles import write_weights

WEIGHT, NEIGHBOURS, KNOWN_WEIGHT, NEARNESS, LEAD, LATITUDE, MISSING = range(7)
N_COLUMNS = 7
CAPACITY, NEXT_CAPACITY, TURN, MISSING_NOW, MISSING_NEXT = range(5)
N_SUMMARY = 5
_COSINE, _SINE = range(2)

LIMIT = 5.0
_LEAST_WEIGHT = 0.05  # of a tile's mean weight; it keeps the logarithm of an unseen tile's weight finite
_LEVELS_PER_BIT = -1 / math.log2(_LEAST_WEIGHT)  # puts an unseen tile at −1


class TileRows(Transform[StreamingProblem]):
    """Shows `rows` (tiles, 7), one for each tile of the window in the order of the env's action, and a `summary` (5,).

    The action is a priority from −1 to 1 for each row, and becomes a split of the band as under `priorities`. A weight
    w, in a frame of n tiles, is shown as ln(0.05 + n·w) / ln 20. The columns of a row are:

    - its weight under the predicted pose, the mean of its four neighbours' weights, and its weight under the newest
      known pose;
    - the cosine of the angle from its centre to the predicted pose;
    - ln(1 + the slots until its frame plays) − 1;
    - the sine of its centre's latitude, without the sign;
    - 1 if it is missing, and 0 if it has been received.

    The summary is ln(1 + the frames that the link can carry in a slot), now and as expected for the next slot; the
    angle in radians from the known pose to the last predicted one; and the predicted weight that is missing from the
    frame that plays now, and from the next. Everything is clipped to ±5.
    """

    reads_scenario = False

    def __init__(self, problem: StreamingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        self._n_tiles = n_tiles = math.prod(problem.action_space.shape)
        checks.fits_in_memory(f"the rows of {n_lanes} lanes", 64 * n_lanes * n_tiles, "lower num_envs")
        self.action_space = gym.spaces.Box(-1, 1, (n_tiles,), np.float32)
        self.observation_space = gym.spaces.Dict(
            rows=gym.spaces.Box(-LIMIT, LIMIT, (n_tiles, N_COLUMNS), np.float32),
            summary=gym.spaces.Box(-LIMIT, LIMIT, (N_SUMMARY,), np.float32),
        )
        self._allocator = Allocator(problem, n_lanes)
        yaws, pitches = problem.grid.centres[0, :, 0], problem.grid.centres[:, 0, 1]
        self._yaws, self._pitches = (np.array([np.cos(angles), np.sin(angles)]) for angles in (yaws, pitches))
        frames = problem.budget * _tiles_per_band(self._allocator.responses) / (problem.n_rows * problem.n_columns)
        self._capacities = np.log1p(np.column_stack([frames, problem.link.transition @ frames])).clip(max=LIMIT)

    def observation(self, obs: dict[str, np.ndarray], info: Info) -> dict[str, np.ndarray]:
        allocator, grid = self._allocator, self.problem.grid
        allocator.observe(obs)
        rows = np.empty((self.n_lanes, self._n_tiles, N_COLUMNS), np.float32)
        summary = np.empty((self.n_lanes, N_SUMMARY), np.float32)
        _describe(
            obs["pose"],
            obs["weights"],
            obs["predicted"],
            allocator.received,
            allocator.link,
            grid.table,
            grid.reach,
            self._yaws,
            self._pitches,
            self._capacities,
            rows,
            summary,
        )
        return {"rows": rows, "summary": summary}

    def action(self, actions: ArrayLike) -> np.ndarray:
        return self._allocator.shares(actions)


def _tiles_per_band(responses: np.ndarray) -> np.ndarray:
    """For each state of the link, the most tiles that the whole band delivers on average."""
    shares, chances = responses[:, FREE, :, SHARE], responses[:, FREE, :, CHANCE]
    return np.divide(chances, shares, out=np.zeros_like(shares), where=shares > 0).max(axis=1)


@kernel
def _describe(
    pose: np.ndarray,
    known_weights: np.ndarray,
    predicted: np.ndarray,
    received: np.ndarray,
    link: np.ndarray,
    table: np.ndarray,
    reach: np.ndarray,
    yaws: np.ndarray,
    pitches: np.ndarray,
    capacities: np.ndarray,
    rows: np.ndarray,
    summary: np.ndarray,
) -> None:
    """Write the observation. `yaws` and `pitches` hold the cosines and sines of the columns' and rows' centres."""
    n_lanes, depths, n_rows, n_columns = received.shape
    # The frames' own weights, then their neighbours' means, then one frame of known weights.
    weights = np.empty((2 * depths + 1, n_rows, n_columns))
    for lane in range(n_lanes):
        for depth in range(depths):
            yaw, pitch = np.float64(predicted[lane, depth, 0]), np.float64(predicted[lane, depth, 1])
            write_weights(table, reach, yaw, pitch, weights[depth])
            _mean_of_neighbours(weights[depth], weights[depths + depth])
        for row in range(n_rows):
            for column in range(n_columns):
                weights[-1, row, column] = known_weights[lane, row, column]

        following = min(1, depths - 1)
        summary[lane, CAPACITY], summary[lane, NEXT_CAPACITY] = capacities[link[lane], 0], capacities[link[lane], 1]
        summary[lane, TURN] = arc(np.float64(pose[lane, 0]), np.float64(pose[lane, 1]), yaw, pitch)
        summary[lane, MISSING_NOW] = _missing_weight(weights[0], received[lane, 0])
        summary[lane, MISSING_NEXT] = _missing_weight(weights[following], received[lane, following])

        _to_levels(weights.reshape(-1), n_rows * n_columns)
        _fill_rows(predicted[lane], weights, received[lane], yaws, pitches, rows[lane])


@formula
def _mean_of_neighbours(frame: np.ndarray, means: np.ndarray) -> None:
    """Write the mean weight of each tile's four neighbours. At the top and bottom, the tile stands in for one."""
    n_rows, n_columns = frame.shape
    for row in range(n_rows):
        above, below = max(row - 1, 0), min(row + 1, n_rows - 1)
        for column in range(n_columns):
            beside = frame[row, column - 1] + frame[row, column + 1 - n_columns]  # negative indices wrap around
            means[row, column] = (beside + frame[above, column] + frame[below, column]) / 4


@formula
def _missing_weight(frame: np.ndarray, received: np.ndarray) -> float:
    total = 0.0
    for row in range(frame.shape[0]):
        for column in range(frame.shape[1]):
            total += frame[row, column] * (1 - received[row, column])
    return total


@formula
def _to_levels(weights: np.ndarray, per_frame: int) -> None:
    """Replace weights by the levels that show them. One loop takes all the logarithms, so that it vectorises."""
    for i in range(len(weights)):
        weights[i] = log2(_LEAST_WEIGHT + per_frame * weights[i]) * _LEVELS_PER_BIT


@formula
def _fill_rows(
    predicted: np.ndarray,
    levels: np.ndarray,
    received: np.ndarray,
    yaws: np.ndarray,
    pitches: np.ndarray,
    rows: np.ndarray,
) -> None:
    """Write one lane's `rows`. The `levels` are in the order of the weights in `_describe`."""
    depths, n_rows, n_columns = received.shape
    for depth in range(depths):
        yaw, pitch = np.float64(predicted[depth, 0]), np.float64(predicted[depth, 1])
        # The predicted direction as a unit vector.
        ahead, aside, up = math.cos(pitch) * math.cos(yaw), math.cos(pitch) * math.sin(yaw), math.sin(pitch)
        lead = math.log(1 + depth) - 1
        for row in range(n_rows):
            cosine, sine = pitches[_COSINE, row], pitches[_SINE, row]
            for column in range(n_columns):
                tile = np.uint64((depth * n_rows + row) * n_columns + column)
                rows[tile, WEIGHT] = levels[depth, row, column]
                rows[tile, NEIGHBOURS] = levels[depths + depth, row, column]
                rows[tile, KNOWN_WEIGHT] = levels[-1, row, column]
                along = ahead * yaws[_COSINE, column] + aside * yaws[_SINE, column]
                rows[tile, NEARNESS] = cosine * along + sine * up
                rows[tile, LEAD], rows[tile, LATITUDE] = lead, abs(sine)
                rows[tile, MISSING] = 1 - received[depth, row, column]
