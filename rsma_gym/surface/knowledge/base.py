"""What the optimisers are told of the paths, and what keeps it up to date through an episode."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from rsma_gym.radio.beams import squared
from rsma_gym.surface.paths import as_complex, to_planes


class ChannelError(NamedTuple):
    """The error in the channels under J settings. A user's has the covariance variance·I + modeᴴ·mode."""

    variances: np.ndarray
    """(B, K, J)"""
    modes: np.ndarray | None = None
    """Complex (B, K, J, L), or None where the error is the same in every direction."""


class Knowledge(NamedTuple):
    """What is known of the paths of B problems."""

    planes: np.ndarray
    """(B, K, 2, L, 1 + N): their means."""
    error: Callable[[np.ndarray], ChannelError] | None = None
    """Gives the error under each user's coefficients (B, K, J, 1 + N). None where the means are exact."""
    has_modes: bool = False
    """Whether that error has `modes`."""

    @classmethod
    def with_independent_errors(cls, paths: np.ndarray, variances: np.ndarray) -> "Knowledge":
        """Paths (B, K, 1 + N, L) whose entries have independent errors, of the `variances` (B, K, 1 + N)."""

        def error(coefficients: np.ndarray) -> ChannelError:
            return ChannelError((squared(coefficients) * variances[:, :, None]).sum(axis=-1))

        return cls(to_planes(paths), error if variances.any() else None)


class Told(NamedTuple):
    """What an oracle is told of each lane's episode."""

    steady: np.ndarray
    """Complex (B, K, 1 + N, L): each path's line of sight."""
    mean_gains: np.ndarray
    """(B, K, 2): the mean |entry|² of the direct path, and of each path by way of the surface."""


class RunningMean:
    """Keeps the mean of one key of the observations over each lane's episode, or without `memory` only the newest."""

    def __init__(self, key: str, shape: tuple[int, ...], n_lanes: int, memory: bool = True) -> None:
        self._key, self._memory = key, memory
        self._sums = np.zeros((n_lanes, *shape), complex)
        self.counts = np.ones(n_lanes)
        """How many observations each lane's mean is of."""

    def start(self, lanes: np.ndarray, obs: Mapping[str, np.ndarray]) -> None:
        """New episodes start in `lanes`. `obs` covers all lanes."""
        self._sums[lanes], self.counts[lanes] = self.newest(obs)[lanes], 1

    def update(self, lanes: np.ndarray, obs: Mapping[str, np.ndarray]) -> None:
        """`lanes` have moved on by a slot."""
        if self._memory:
            self._sums[lanes] += self.newest(obs)[lanes]
            self.counts[lanes] += 1
        else:
            self.start(lanes, obs)

    def newest(self, obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The observation as complex numbers."""
        return as_complex(obs[self._key])

    def mean(self) -> np.ndarray:
        """The mean of the observations so far, as complex numbers."""
        return self._sums / self.counts[:, None, None, None]


class Tracker(RunningMean, ABC):
    """Turns the observations of an episode into knowledge."""

    @abstractmethod
    def knowledge(self, obs: Mapping[str, np.ndarray], told: Told | None = None) -> Knowledge:
        """All that is known of the coming slot. What an oracle is `told` takes the place of what was learned."""


def for_each_path(pairs: np.ndarray, n_elements: int) -> np.ndarray:
    """Values (..., 2) of the direct path and of any other, as one for each path (..., 1 + N)."""
    return np.repeat(pairs, [1, n_elements], axis=-1)
