"""Baselines that rank tiles and give each the same bandwidth, for a set chance of arrival."""

import math
from abc import abstractmethod
from statistics import NormalDist

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_agents.streaming.even_split import best_shares, ranked_weights
from rsma_agents.streaming.scatter import expected_weights, lattice
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.streaming import StreamingProblem, angle_between, serve_in_order


class _Ranking(BatchAgent):
    """`chance` is each served tile's chance of arrival. By default it is derived from the link, for each state."""

    kind = "streaming"
    problem: StreamingProblem

    def __init__(self, env: AnyEnv, seed: int | None = None, chance: float | None = None) -> None:
        super().__init__(env, seed)
        link = self.problem.link
        if chance is None:
            self.shares = best_shares(self.problem, self.weights_as_served())
        else:
            chance = checks.number("chance", chance, 0.01, 0.999)
            self.shares = np.array([link.share_for(state, chance) for state in range(len(link.transition))])
        self.depths = np.arange(self.problem.max_window + 1)[:, None, None]

    def weights_as_served(self) -> np.ndarray:
        """The weights that a frame's tiles can be expected to have, in the order in which they are served."""
        return ranked_weights(self.problem.grid)

    @abstractmethod
    def priority(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        """(lanes, W+1, rows, columns); −inf for a tile never to send."""

    def choose(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        obs = self.lanes_of(obs)
        priority = np.where(obs["received"], -np.inf, self.priority(obs))
        return serve_in_order(priority, self.shares[obs["link"]], self.problem.budget)


class ProbDASH(_Ranking):
    """Our reading of 360ProbDASH's scheduling: frames in playback order, tiles by viewing probability.

    That is the tile's expected weight under a Gaussian error that grows by `error_deg_per_s`. Tiles under
    `threshold` are skipped; by default that is half of an even spread, 0.021 on the 6 × 4 grid.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        chance: float | None = None,
        threshold: float | None = None,
        error_deg_per_s: float = 16.0,
    ) -> None:
        super().__init__(env, seed, chance)
        problem = self.problem
        even = 1 / (problem.n_rows * problem.n_columns)
        self._least = even / 2 if threshold is None else checks.number("threshold", threshold, 0, 1)
        ahead_s = (self.depths[:, 0] + problem.pose_delay) * problem.slot_s
        self._scales = math.radians(checks.number("error_deg_per_s", error_deg_per_s, 0)) * ahead_s
        self._errors = lattice(NormalDist().inv_cdf)

    def priority(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        probability = expected_weights(self.problem.grid, obs["predicted"], self._scales, self._errors)
        # Halved, so that no probability outweighs one frame of depth.
        return np.where(probability > self._least, probability / 2 - self.depths, -np.inf)


class Flare(_Ranking):
    """Our reading of Flare's scheduling: tiles by class, then in playback order, then by angle.

    The first class holds the tiles whose centre is within `first_class` times half the field of view of the
    predicted centre, and each further class a ring `class_deg` wide.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        chance: float | None = None,
        first_class: float = 1.2,
        class_deg: float = 8.0,
    ) -> None:
        super().__init__(env, seed, chance)
        self._first = checks.positive("first_class", first_class) * math.radians(max(self.problem.fov_deg)) / 2
        self._width = math.radians(checks.positive("class_deg", class_deg))
        self._centres = self.problem.grid.centres

    def priority(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        angles = angle_between(obs["predicted"][:, :, None, None], self._centres)
        classes = np.ceil(np.maximum(angles - self._first, 0) / self._width)
        # An angle is under 4 rad, so it only orders the tiles of one class and frame.
        return -(classes * len(self.depths) + self.depths + angles / 4)


class RandomTiles(_Ranking):
    """Missing tiles in a random order."""

    def weights_as_served(self) -> np.ndarray:
        n_tiles = self.problem.n_rows * self.problem.n_columns
        return np.full(n_tiles, 1 / n_tiles)

    def priority(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        return np.array([rng.random(self.problem.action_space.shape) for rng in self.streams.generators])
