"""A logarithmic scale for the planner's tables: 16 bins in each doubling, from 2⁻²⁴ to 2²⁴.

A float32 is stored as its power of two followed by its fraction, so its leading bits already count these bins. Reading
them takes one instruction, where a logarithm would be most of the planner's time.
"""

import numpy as np

from rsma_gym.numerics.kernels import kernel

LOWEST_POWER, HIGHEST_POWER = -24, 24
_BIN_BITS = 4
BINS_PER_DOUBLING = 2**_BIN_BITS
N_BINS = (HIGHEST_POWER - LOWEST_POWER) * BINS_PER_DOUBLING

# The layout of a float32: the power of two plus a bias, then the bits of the fraction.
_POWER_BIAS, _FRACTION_BITS = 127, 23
_FINER_BITS = _FRACTION_BITS - _BIN_BITS
_BINS_BELOW_LOWEST = (_POWER_BIAS + LOWEST_POWER) * BINS_PER_DOUBLING


def bin_centres() -> np.ndarray:
    """The ratio in the middle of each bin. Within a doubling the bins are equally wide."""
    doubling, step = np.divmod(np.arange(N_BINS), BINS_PER_DOUBLING)
    return 2.0 ** (LOWEST_POWER + doubling) * (1 + (step + 0.5) / BINS_PER_DOUBLING)


@kernel
def ratio_bin(ratio: float) -> int:
    """The bin that holds `ratio`. The first also takes all below it, negative ones too, and the last all above."""
    bins_from_zero = int(np.float32(ratio).view(np.int32)) >> _FINER_BITS
    return min(max(bins_from_zero - _BINS_BELOW_LOWEST, 0), N_BINS - 1)
