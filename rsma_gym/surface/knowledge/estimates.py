"""What is known of the paths where each of them is estimated."""

from collections.abc import Mapping

import numpy as np

from rsma_gym.surface.knowledge.base import Knowledge, Told, Tracker, for_each_path
from rsma_gym.surface.problem import SurfaceProblem

_TINY = 1e-300


class EstimateTracker(Tracker):
    """The best linear estimate of each entry, where a share s of its mean gain g is steady.

    An observation is a·H plus noise of the variance σ²·a·g, with a = 1 − σ². From one slot alone the result is that
    observation itself, with an error of the variance σ²·g.
    """

    def __init__(self, problem: SurfaceProblem, n_lanes: int, memory: bool) -> None:
        super().__init__("paths", (problem.n_users, 1 + problem.n_elements, problem.n_antennas), n_lanes, memory)
        self._n_elements, self._steady = problem.n_elements, problem.steady_shares
        self._missed = np.full(problem.n_users, problem.csi_error)[:, None]

    def knowledge(self, obs: Mapping[str, np.ndarray], told: Told | None = None) -> Knowledge:
        steady, scattered, kept = self._steady, 1 - self._steady, 1 - self._missed
        unsteady = kept * scattered + self._missed  # the variance of an observation about its mean, over a·g
        if told is None:
            of_mean = steady / (kept * steady + unsteady / self.counts[:, None, None] + _TINY)
            steady_paths, steady_error = self._spread(of_mean) * self.mean(), steady * (1 - kept * of_mean)
        else:
            steady_paths, steady_error = told.steady, np.zeros(1)
        of_newest = scattered / (unsteady + _TINY)
        of_steady = np.maximum(1 - kept * of_newest, 0.0)
        paths = self._spread(of_newest) * self.newest(obs) + self._spread(of_steady) * steady_paths
        shares = scattered * of_steady + of_steady**2 * np.maximum(steady_error, 0.0)
        return Knowledge.with_independent_errors(paths, for_each_path(shares * obs["mean_gains"], self._n_elements))

    def _spread(self, pairs: np.ndarray) -> np.ndarray:
        """Factors (..., 2), as they multiply paths."""
        return for_each_path(pairs, self._n_elements)[..., None]
