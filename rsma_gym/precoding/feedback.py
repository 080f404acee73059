"""The gains as users report them: with an error in dB, and rounded."""

import math
from collections.abc import Sequence

import numpy as np

from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.radio.channels.waves import phasor
from rsma_gym.radio.logarithm import BITS_PER_NAT, exp2, log2

_DB_PER_BIT = 10 * math.log10(2)
_LEAST_LEVEL, _LARGEST_LEVEL = -200.0, 127.0  # as powers of 2: what a float32 rounds to 0, and what it can hold
_UNIFORM_BITS = 24  # as many as a float32 holds

# The constants of the SplitMix64 generator.
_GAMMA, _FIRST_MIX, _SECOND_MIX = (np.uint64(n) for n in (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB))


class Feedback:
    """report in dB = `step_db` · round((gain in dB + `noise_db` · z) / `step_db`), with z standard normal.

    Each z is a function of the episode, the slot, the precoder and the gain's place. So the errors do not depend on
    what else is sensed, and sensing a precoder twice in a slot cannot average them away.
    """

    def __init__(self, noise_db: float, step_db: float, n_lanes: int, n_precoders: int) -> None:
        self._deviation, self._step = noise_db / _DB_PER_BIT, step_db / _DB_PER_BIT
        self._n_precoders = n_precoders
        self._streams = Streams(n_lanes, Purpose.FEEDBACK)
        self._keys = np.zeros(n_lanes, np.uint64)
        self._report = Specialised(report)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """Give each of these lanes' new episodes errors of its own."""
        self._streams.seed(lanes, seeds)
        for lane in lanes:
            self._keys[lane] = self._streams.generators[lane].bit_generator.random_raw()

    def apply(
        self, gains: np.ndarray, lanes: np.ndarray, precoders: np.ndarray, elapsed: np.ndarray, ahead: int
    ) -> None:
        """Replace the float32 `gains` (lanes, N · gains) of `precoders` (lanes, N) by their reports, in `lanes`.

        They were sensed in the slots `elapsed + ahead`, of which the sweep's is 0. A gain of 0 is reported as 0.
        """
        self._report.call(
            gains, lanes, precoders, elapsed, ahead, self._keys, self._n_precoders, self._deviation, self._step
        )


@kernel
def report(
    gains: np.ndarray,
    lanes: np.ndarray,
    precoders: np.ndarray,
    elapsed: np.ndarray,
    ahead: int,
    keys: np.ndarray,
    n_precoders: int,
    deviation: float,
    step: float,
) -> None:
    """The work of `Feedback.apply`. `deviation` and `step` are in powers of 2."""
    n_gains = gains.shape[1] // precoders.shape[1]
    counters, errors = np.empty(gains.shape[1], np.uint64), np.empty(gains.shape[1])
    for lane in lanes:
        for place in range(precoders.shape[1]):
            first = ((elapsed[lane] + ahead) * n_precoders + precoders[lane, place]) * n_gains
            for i in range(n_gains):
                counters[place * n_gains + i] = first + i
        # Each loop is flat and has no branch, so that it vectorises.
        key, row = keys[lane], gains[lane]
        for i in range(len(row)):
            errors[i] = deviation * _normal(key + counters[i] * _GAMMA)
        for i in range(len(row)):
            level = log2(row[i]) + errors[i]
            level = np.rint(level / step) * step if step else level
            row[i] = exp2(min(max(level, _LEAST_LEVEL), _LARGEST_LEVEL)) * (row[i] > 0)


@kernel
def _normal(bits: np.uint64) -> float:
    """A standard normal draw that depends only on `bits`, by Box and Muller's method."""
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MIX
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MIX
    bits ^= bits >> np.uint64(31)
    scale = np.float32(2.0**-_UNIFORM_BITS)
    level = np.float32(np.int32(np.int32(bits >> np.uint64(64 - _UNIFORM_BITS)) + 1)) * scale
    turns = np.float32(np.int32(np.int32(bits & np.uint64(2**_UNIFORM_BITS - 1)) + 1)) * scale
    return math.sqrt(2 / BITS_PER_NAT * abs(log2(np.float64(level)))) * np.float64(phasor(turns)[0])
