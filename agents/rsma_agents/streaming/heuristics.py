"""Baselines that rank tiles and give each the bandwidth for a fixed chance of arrival."""

import math
from abc import abstractmethod
from statistics import NormalDist
from typing import Any

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_agents.streaming.scatter import expected_weights, lattice
from rsma_gym.core import checks
from rsma_gym.streaming import angle_between, serve_in_order


class _Ranking(BatchAgent):
    kind = "streaming"

    def __init__(self, env: Any, seed: int | None, chance: float) -> None:
        super().__init__(env, seed)
        link, chance = self.problem.link, checks.number("chance", chance, 0.01, 0.999)
        self._share = np.array([link.share_for(state, chance) for state in range(len(link.transition))])
        self.depths = np.arange(self.problem.max_window + 1)[:, None, None]

    @abstractmethod
    def priority(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        """(lanes, W+1, rows, columns); −inf for a tile never to send."""

    def choose(self, obs: Any) -> np.ndarray:
        obs = self.lanes_of(obs)
        priority = np.where(obs["received"], -np.inf, self.priority(obs))
        return serve_in_order(priority, self._share[obs["link"]], self.problem.budget)


class ProbDASH(_Ranking):
    """Our reading of 360ProbDASH's scheduling: frames in playback order, tiles by viewing probability.

    That is the tile's expected weight under a Gaussian error that grows by `error_deg_per_s`. Tiles under
    `threshold` are skipped; by default that is half of an even spread, 0.021 on the 6 × 4 grid.
    """

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        chance: float = 0.8,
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
        return np.where(probability > self._least, probability / 2 - self.depths, -np.inf)


class Flare(_Ranking):
    """Our reading of Flare's scheduling: tiles by class, then in playback order, then by angle.

    The first class holds the tiles whose centre is within `first_class` times half the field of view of the
    predicted centre, and each further class a ring `class_deg` wide.
    """

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        chance: float = 0.8,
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
        return -(classes * len(self.depths) + self.depths + angles / 4)


class RandomTiles(_Ranking):
    """Missing tiles in a random order."""

    def __init__(self, env: Any, seed: int | None = None, chance: float = 0.8) -> None:
        super().__init__(env, seed, chance)

    def priority(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        return np.array([rng.random(self.problem.action_space.shape) for rng in self.streams.generators])
