"""The `rows` wrapper: what is known of each tile, in terms that mean the same on any grid, window and link."""

import math

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import checks
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.numerics.kernels import kernel
from rsma_gym.streaming.allocation import CHANCE, FREE, SHARE
from rsma_gym.streaming.problem import StreamingProblem
from rsma_gym.streaming.rl import Allocator
from rsma_gym.video.sphere import arc

WEIGHT, NEIGHBOURS, KNOWN_WEIGHT, NEARNESS, LEAD, LATITUDE, MISSING = range(7)
N_COLUMNS = 7
CAPACITY, NEXT_CAPACITY, TURN, MISSING_NOW, MISSING_NEXT = range(5)
N_SUMMARY = 5

LIMIT = 5.0
_LEAST_WEIGHT = 0.05  # of a tile's mean weight; it keeps the logarithm of an unseen tile's weight finite
_LOG_UNIT = -math.log(_LEAST_WEIGHT)  # puts an unseen tile at −1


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
        self._allocator, self._centres = Allocator(problem, n_lanes), problem.grid.centres
        frames = problem.budget * _tiles_per_band(self._allocator.responses) / (problem.n_rows * problem.n_columns)
        self._capacities = np.log1p(np.column_stack([frames, problem.link.transition @ frames])).clip(max=LIMIT)

    def observation(self, obs: dict[str, np.ndarray], info: Info) -> dict[str, np.ndarray]:
        allocator, predicted = self._allocator, obs["predicted"].astype(float)
        allocator.observe(obs)
        weights = self.problem.grid.weights(predicted)
        rows = np.empty((*weights.shape, N_COLUMNS), np.float32)
        _describe(predicted, weights, obs["weights"].astype(float), allocator.received, self._centres, rows)
        summary = np.empty((self.n_lanes, N_SUMMARY), np.float32)
        summary[:, [CAPACITY, NEXT_CAPACITY]] = self._capacities[allocator.link]
        _summarise(obs["pose"].astype(float), predicted, weights, allocator.received, summary)
        return {"rows": rows.reshape(self.n_lanes, self._n_tiles, N_COLUMNS), "summary": summary}

    def action(self, actions: ArrayLike) -> np.ndarray:
        return self._allocator.shares(actions)


def _tiles_per_band(responses: np.ndarray) -> np.ndarray:
    """For each state of the link, the most tiles that the whole band delivers on average."""
    shares, chances = responses[:, FREE, :, SHARE], responses[:, FREE, :, CHANCE]
    return np.divide(chances, shares, out=np.zeros_like(shares), where=shares > 0).max(axis=1)


@kernel
def _level(weight: float, per_frame: int) -> float:
    return math.log(_LEAST_WEIGHT + per_frame * weight) / _LOG_UNIT if weight > 0 else -1.0


@kernel
def _describe(
    predicted: np.ndarray,
    weights: np.ndarray,
    known_weights: np.ndarray,
    received: np.ndarray,
    centres: np.ndarray,
    rows: np.ndarray,
) -> None:
    n_lanes, depths, n_rows, n_columns = weights.shape
    per_frame = n_rows * n_columns
    for lane in range(n_lanes):
        for depth in range(depths):
            frame, lead = weights[lane, depth], math.log(1 + depth) - 1
            yaw, pitch = predicted[lane, depth, 0], predicted[lane, depth, 1]
            for row in range(n_rows):
                above, below, latitude = max(row - 1, 0), min(row + 1, n_rows - 1), centres[row, 0, 1]
                sines, cosines = math.sin(pitch) * math.sin(latitude), math.cos(pitch) * math.cos(latitude)
                for column in range(n_columns):
                    beside = frame[row, column - 1] + frame[row, (column + 1) % n_columns]
                    out = rows[lane, depth, row, column]
                    out[WEIGHT] = _level(frame[row, column], per_frame)
                    out[NEIGHBOURS] = _level((beside + frame[above, column] + frame[below, column]) / 4, per_frame)
                    out[KNOWN_WEIGHT] = _level(known_weights[lane, row, column], per_frame)
                    out[NEARNESS] = sines + cosines * math.cos(yaw - centres[row, column, 0])
                    out[LEAD], out[LATITUDE] = lead, abs(math.sin(latitude))
                    out[MISSING] = 1 - received[lane, depth, row, column]


@kernel
def _summarise(
    pose: np.ndarray, predicted: np.ndarray, weights: np.ndarray, received: np.ndarray, summary: np.ndarray
) -> None:
    last = weights.shape[1] - 1
    following = min(1, last)
    for lane in range(len(summary)):
        summary[lane, TURN] = arc(pose[lane, 0], pose[lane, 1], predicted[lane, last, 0], predicted[lane, last, 1])
        summary[lane, MISSING_NOW] = np.sum(weights[lane, 0] * (1 - received[lane, 0]))
        summary[lane, MISSING_NEXT] = np.sum(weights[lane, following] * (1 - received[lane, following]))
