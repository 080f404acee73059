"""A logarithm that vectorises, which a call to libm does not. Rates are logarithms, and there are many."""

import math

import numpy as np

from rsma_gym.numerics.kernels import kernel

BITS_PER_NAT = 1 / math.log(2)
_SERIES = tuple(2 * BITS_PER_NAT / n for n in range(17, 0, -2))
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))


@kernel
def log2(x: float) -> float:
    """log₂ x of a finite x > 0, to 1e-14. With x = m·2ᵉ and m near 1, ln m = 2 artanh((m − 1)/(m + 1))."""
    pattern = np.float64(x).view(np.int64)
    exponent = (pattern - _ROOT_HALF_BITS) >> 52
    mantissa = np.int64(pattern - (exponent << 52)).view(np.float64)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = 0.0
    for coefficient in _SERIES:
        series = series * (ratio * ratio) + coefficient
    return float(np.int32(exponent) + ratio * series)
