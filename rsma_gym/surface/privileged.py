"""What only reference policies may know of an environment with a reflecting surface."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.core.simulator import LaneFinder
from rsma_gym.surface.generated import GeneratedPaths
from rsma_gym.surface.paths import to_paths


class TruePaths:
    """The paths themselves, and the users' places. Each array has the lanes first, and a single env has one lane.

    Reading them disturbs nothing.
    """

    def __init__(self, find_lanes: LaneFinder) -> None:
        self._find_lanes = find_lanes

    def paths(self) -> np.ndarray:
        """The true paths of the coming slot, as complex (lanes, K, 1 + N, L)."""
        return to_paths(self._gather(lambda source: source.planes))

    def mean_gains(self) -> np.ndarray:
        """The mean |entry|² (lanes, K, 2) of each user's direct path, and of any other."""
        return self._gather(lambda source: source.mean_gains)

    def lines_of_sight(self) -> np.ndarray:
        """The mean of the paths over the episode, in their shape."""
        return self._gather(lambda source: _generated(source).lines_of_sight())

    def places(self) -> np.ndarray:
        """Where the users stand, as (lanes, K, 3) in metres."""
        return self._gather(lambda source: _generated(source).places)

    def _gather(self, read: Callable[[Any], np.ndarray]) -> np.ndarray:
        return np.concatenate([read(simulator.source)[lanes] for simulator, lanes in self._find_lanes()])


def _generated(source: object) -> GeneratedPaths:
    if not isinstance(source, GeneratedPaths):
        raise InputError("your own channel has no places and no lines of sight; read paths() or mean_gains()")
    return source
