"""What makes tile allocation learnable by RL libraries."""

import math

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core.arrays import as_scores
from rsma_gym.core.transform import Info, Spaces, Transform
from rsma_gym.numerics.kernels import formula, kernel
from rsma_gym.radio.logarithm import BITS_PER_NAT, exp2
from rsma_gym.streaming.allocation import response_table, split
from rsma_gym.streaming.problem import StreamingProblem

_SHARPNESS = 4.0


class Allocator:
    """Splits each lane's band optimally among its missing tiles, as if each were worth exp(4·priority).

    The priorities are in a grid that is turned by the lane's `shift`, in columns.
    """

    def __init__(self, problem: StreamingProblem, n_lanes: int) -> None:
        self._budget = problem.budget
        self.responses = response_table(problem.link, problem.budget)
        self.received = np.zeros((n_lanes, *problem.action_space.shape), np.float32)
        self.link, self.shift = np.zeros(n_lanes, np.int64), np.zeros(n_lanes, np.int64)
        self._shape = (n_lanes, self.received[0].size)

    def observe(self, obs: dict[str, np.ndarray]) -> None:
        """Note the tiles and the link that the next split is for."""
        self.received[...], self.link[...] = obs["received"], obs["link"]

    def shares(self, actions: ArrayLike) -> np.ndarray:
        """The env's actions for these priorities (lanes, tiles)."""
        priorities = as_scores(actions, self._shape, "a priority for each tile")
        shares = np.empty(self.received.shape, np.float32)
        _allocate(priorities, self.received, self.link, self.shift, self.responses, self._budget, shares)
        return shares


class Priorities(Transform[StreamingProblem]):
    """A priority in [−1, 1] for each tile in, a flat observation out, both centred on the viewer's column.

    The band is split optimally among the missing tiles, as if each were worth exp(4·priority). The observation
    holds the predicted poses' weights (as square roots, to lift the small ones), what was received, the link
    state as flags, the yaw within the column and the pitch.
    """

    reads_scenario = False

    def __init__(self, problem: StreamingProblem, spaces: Spaces, n_lanes: int) -> None:
        super().__init__(problem, spaces, n_lanes)
        self.require(observations=True, actions=True)
        self._n_tiles, self._n_states = math.prod(problem.action_space.shape), len(problem.link.transition)
        self.action_space = gym.spaces.Box(-1, 1, (self._n_tiles,), np.float32)
        self.observation_space = gym.spaces.Box(-1, 1, (2 * self._n_tiles + self._n_states + 2,), np.float32)
        self._allocator = Allocator(problem, n_lanes)

    def observation(self, obs: dict[str, np.ndarray], info: Info) -> np.ndarray:
        allocator = self._allocator
        allocator.observe(obs)
        out = np.zeros((self.n_lanes, *self.observation_space.shape), np.float32)
        weights = self.problem.grid.weights(obs["predicted"])
        _centre(obs["predicted"][:, 0].astype(float), weights, allocator.received, allocator.link, allocator.shift, out)
        return out

    def action(self, actions: ArrayLike) -> np.ndarray:
        return self._allocator.shares(actions)


@formula
def _turned(column: int, shift: int, n_columns: int) -> int:
    """The column in the env's grid of a column of the centred one. The `shift` is less than a whole turn."""
    return column + shift - (n_columns if column + shift >= n_columns else 0)


@kernel
def _centre(
    poses: np.ndarray, weights: np.ndarray, received: np.ndarray, link: np.ndarray, shift: np.ndarray, out: np.ndarray
) -> None:
    n_columns = weights.shape[3]
    for lane in range(len(out)):
        position = (poses[lane, 0] / (2 * math.pi) + 0.5) * n_columns
        shift[lane] = (math.floor(position) - n_columns // 2) % n_columns
        flat_weights, flat_received = weights[lane].reshape(-1), received[lane].reshape(-1)
        n_tiles = len(flat_weights)
        for tile in range(n_tiles):
            column = tile % n_columns
            source = tile - column + _turned(column, shift[lane], n_columns)
            out[lane, tile], out[lane, n_tiles + tile] = math.sqrt(flat_weights[source]), flat_received[source]
        out[lane, 2 * n_tiles + min(max(link[lane], 0), out.shape[1] - 2 * n_tiles - 3)] = 1
        out[lane, -2] = 2 * (position - math.floor(position)) - 1
        out[lane, -1] = min(max(poses[lane, 1] / (math.pi / 2), -1.0), 1.0)


@kernel
def _allocate(
    priorities: np.ndarray,
    received: np.ndarray,
    link: np.ndarray,
    shift: np.ndarray,
    responses: np.ndarray,
    budget: float,
    shares: np.ndarray,
) -> None:
    n_tiles, n_columns = priorities.shape[1], shares.shape[3]
    centred, worth = np.empty(n_tiles), np.empty(n_tiles)
    for lane in range(len(shares)):
        for tile in range(n_tiles):  # a loop of its own, so that it vectorises
            centred[tile] = exp2(_SHARPNESS * BITS_PER_NAT * priorities[lane, tile])
        flat_received = received[lane].reshape(-1)
        for first in range(0, n_tiles, n_columns):
            for column in range(n_columns):
                source = np.uint64(first + _turned(column, shift[lane], n_columns))
                worth[source] = centred[first + column] * (flat_received[source] == 0)
        split(worth, responses[link[lane]], budget, shares[lane].reshape(-1))
