"""Sums of plane waves over an antenna array, in single precision. Phases are in turns."""

import math

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel, kernel

# The rows of `waves`: the sines of each wave's direction up a column and along a row, its phase at the first antenna,
# and room for its value at the array's centre.
UP, ALONG, FIRST_PHASE, CENTRE_REAL, CENTRE_IMAG = range(5)

_SINE = tuple(np.float32((-1) ** n * math.pi ** (2 * n + 1) / math.factorial(2 * n + 1)) for n in range(5, -1, -1))
_COSINE = tuple(np.float32((-1) ** n * math.pi ** (2 * n) / math.factorial(2 * n)) for n in range(5, -1, -1))


@kernel
def centre_offsets(rows: int, columns: int) -> np.ndarray:
    """The first half of the antennas, as (up, along) from the array's centre in wavelengths (2, ⌈L/2⌉)."""
    offsets = np.empty((2, (rows * columns + 1) // 2), np.float32)
    for antenna in range(offsets.shape[1]):
        offsets[UP, antenna] = (antenna // columns - (rows - 1) / 2) / 2
        offsets[ALONG, antenna] = (antenna % columns - (columns - 1) / 2) / 2
    return offsets


@fast_kernel
def add_waves(
    waves: np.ndarray, offsets: np.ndarray, amplitude: float, sums: np.ndarray, out: np.ndarray, lane: int
) -> None:
    """Write `amplitude` times the sum of each user's waves to the planes `out[lane]`. `sums` (4, ⌈L/2⌉) is scratch.

    All users have the same even number of waves, one user's after another's.

    A wave that is c at the centre is c·(cos ψ + j·sin ψ) at an antenna, and c·(cos ψ − j·sin ψ) at the one opposite.
    So Σ c·cos ψ and Σ c·sin ψ over half of the antennas give all of them.
    """
    for wave in range(waves.shape[1]):
        to_first = waves[UP, wave] * offsets[UP, 0] + waves[ALONG, wave] * offsets[ALONG, 0]
        waves[CENTRE_REAL, wave], waves[CENTRE_IMAG, wave] = phasor(waves[FIRST_PHASE, wave] - to_first)
    n_users, scale, last = out.shape[1], np.float32(amplitude), out.shape[3] - 1
    each = waves.shape[1] // n_users
    for user in range(n_users):
        sums[:] = 0
        # Two waves at a time, so that the processor works on one while it waits for the other.
        for first in range(user * each, (user + 1) * each, 2):
            for i in range(offsets.shape[1]):
                real_cos = imag_cos = real_sin = imag_sin = np.float32(0)
                for second in range(2):
                    at = np.uint64(first + second)  # unsigned, so that Numba need not allow for a negative index
                    cosine, sine = phasor(waves[UP, at] * offsets[UP, i] + waves[ALONG, at] * offsets[ALONG, i])
                    real_cos += waves[CENTRE_REAL, at] * cosine
                    imag_cos += waves[CENTRE_IMAG, at] * cosine
                    real_sin += waves[CENTRE_REAL, at] * sine
                    imag_sin += waves[CENTRE_IMAG, at] * sine
                sums[0, i] += real_cos
                sums[1, i] += imag_cos
                sums[2, i] += real_sin
                sums[3, i] += imag_sin
        for i in range(offsets.shape[1]):
            out[lane, user, 0, i] = scale * (sums[0, i] - sums[3, i])
            out[lane, user, 1, i] = scale * (sums[1, i] + sums[2, i])
        for i in range(offsets.shape[1]):
            out[lane, user, 0, np.uint64(last - i)] = scale * (sums[0, i] + sums[3, i])
            out[lane, user, 1, np.uint64(last - i)] = scale * (sums[1, i] - sums[2, i])


@fast_kernel
def phasor(turns: np.float32) -> tuple[np.float32, np.float32]:
    """exp(2πj·turns) within 1e-6, from series for half the angle, because calls to libm do not vectorise."""
    x = turns - np.rint(turns)
    sine = cosine = np.float32(0)
    for coefficient in _SINE:
        sine = sine * (x * x) + coefficient
    for coefficient in _COSINE:
        cosine = cosine * (x * x) + coefficient
    twice_sine = np.float32(2) * sine * x
    return np.float32(1) - twice_sine * sine * x, twice_sine * cosine
