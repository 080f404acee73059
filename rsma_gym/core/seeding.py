"""From the seeds that users give to one seed per lane."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from gymnasium.utils.seeding import np_random

from rsma_gym.core import InputError, checks

FIRST_TRAINING_SEED = 2**62
"""Episodes and scenarios are scored on the seeds below this, and trained on those from here on."""
FIRST_VALIDATION_SEED = FIRST_TRAINING_SEED + 2**61
"""Training ends here, and the seeds on which a training is checked begin."""
LARGEST_RUN_SEED = 2**32 - 1
_SEEDS_PER_RUN = 2**28
SEEDS_PER_SITTING = 2**16
"""A training that is resumed goes on with the lanes from this many further on, and so with new episodes."""


def training_seed(seed: int, lane: int = 0) -> int:
    """The episode that a lane starts with in the training seeded `seed`. No two trainings share one."""
    return FIRST_TRAINING_SEED + checks.integer("seed", seed, 0, LARGEST_RUN_SEED) * _SEEDS_PER_RUN + lane


def lane_seeds(seed: Any, n_lanes: int) -> list[int | None]:
    """One seed per lane, from None, from a seed for each, or from an integer s, which gives s, s + 1, …"""
    if seed is None:
        return [None] * n_lanes
    if np.ndim(seed) == 0:
        first = checks.integer("seed", seed, 0)
        return list(range(first, first + n_lanes))
    seeds: Sequence[Any] = checks.sequence("seed", list(seed), n_lanes, "one per lane")
    return [None if each is None else checks.integer("seed", each, 0) for each in seeds]


def masked_lanes(mask: Any, n_lanes: int) -> np.ndarray:
    """The indices that a boolean mask picks; all of them for None."""
    if mask is None:
        return np.arange(n_lanes)
    array = np.asarray(mask)
    if array.dtype != bool or array.shape != (n_lanes,) or not array.any():
        raise InputError(f"the reset mask {mask!r} is not allowed; give {n_lanes} booleans, at least one True")
    return np.flatnonzero(array)


class GivenGenerator:
    """Simulators draw from their own streams, so a generator set as `env.np_random` seeds the next reset."""

    _np_random: np.random.Generator | None = None
    _np_random_seed: int | None = None
    _given = False

    @property
    def np_random(self) -> np.random.Generator:
        """Gymnasium's generator. Set it to seed the next `reset` that has no seed of its own."""
        if self._np_random is None:
            self._np_random, self._np_random_seed = np_random()
        return self._np_random

    @np_random.setter
    def np_random(self, value: np.random.Generator) -> None:
        self._np_random, self._np_random_seed, self._given = value, -1, True

    def seed_or_given(self, seed: Any) -> Any:
        """`seed`, or in place of None a draw from a generator that has been set since the last reset."""
        given, self._given = self._given, False
        return int(self.np_random.integers(FIRST_TRAINING_SEED)) if given and seed is None else seed
