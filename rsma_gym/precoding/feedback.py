"""The gains as users report them: with an error in dB, and rounded."""

import math
from collections.abc import Sequence

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams

_DB_PER_LOG = 10 / math.log(10)
_LARGEST_LOG = 88.0  # of a float32
_UNIFORM_BITS = 24  # as many as a float32 holds

# The constants of the SplitMix64 generator.
_GAMMA, _FIRST_MIX, _SECOND_MIX = (np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


class Feedback:
    """report in dB = `step_db` · round((gain in dB + `noise_db` · z) / `step_db`), with z standard normal.

    Each z is a function of the episode, the slot, the precoder and the gain's place. So the errors do not depend on
    what else is sensed, and sensing a precoder twice in a slot cannot average them away.
    """

    def __init__(self, noise_db: float, step_db: float, n_lanes: int, n_precoders: int) -> None:
        self._deviation, self._step = noise_db / _DB_PER_LOG, step_db / _DB_PER_LOG
        self._n_precoders = n_precoders
        self._streams = Streams(n_lanes, Purpose.FEEDBACK)
        self._keys = np.zeros(n_lanes, np.uint64)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """Give each of these lanes' new episodes errors of its own."""
        self._streams.seed(lanes, seeds)
        for lane in lanes:
            self._keys[lane] = self._streams.generators[lane].bit_generator.random_raw()

    def reports(self, gains: np.ndarray, lanes: np.ndarray, slots: np.ndarray, precoders: np.ndarray) -> np.ndarray:
        """The reports of the float32 `gains` (n, ...) of `precoders` (n, N), sensed in `slots` (n,) of `lanes` (n,).

        The sweep is slot 0. A gain of 0, as of a stream without power, is reported as 0.
        """
        with np.errstate(divide="ignore", over="ignore"):
            levels = np.log(gains)
            if self._deviation:
                uniforms = np.empty((2, *precoders.shape, gains.size // precoders.size), np.float32)
                _hash_uniforms(self._keys[lanes], slots[:, None] * self._n_precoders + precoders, uniforms)
                radii, turns = uniforms.reshape(2, *gains.shape)
                levels += np.sqrt(-2 * self._deviation**2 * np.log(radii)) * np.cos(2 * math.pi * turns)
            if self._step:
                levels = np.rint(levels / self._step) * self._step
            return np.exp(np.minimum(levels, _LARGEST_LOG))


@kernel
def _hash_uniforms(keys: np.ndarray, counters: np.ndarray, out: np.ndarray) -> None:
    """Fill `out` (2, n, N, gains) with draws from (0, 1] that depend only on `keys` (n,) and `counters` (n, N)."""
    n_gains, mask, scale = out.shape[3], np.uint64(2**_UNIFORM_BITS - 1), np.float32(2.0**-_UNIFORM_BITS)
    for row in range(counters.shape[0]):
        for place in range(counters.shape[1]):
            first = np.uint64(counters[row, place] * n_gains)
            for i in range(n_gains):
                bits = keys[row] + (first + np.uint64(i)) * _GAMMA
                bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
                bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
                bits ^= bits >> np.uint64(31)
                out[0, row, place, i] = np.float32(np.int32(bits >> np.uint64(64 - _UNIFORM_BITS)) + 1) * scale
                out[1, row, place, i] = np.float32(np.int32(bits & mask) + 1) * scale
