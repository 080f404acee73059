"""A logarithm and its inverse that vectorise, which calls to libm do not. Rates are logarithms, and there are many."""

import math

import numpy as np

from rsma_gym.numerics.kernels import kernel

BITS_PER_NAT = 1 / math.log(2)
_SERIES = tuple(2 * BITS_PER_NAT / n for n in range(17, 0, -2))
_POWER_SERIES = tuple(math.log(2) ** n / math.factorial(n) for n in range(8, -1, -1))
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


@kernel
def exp2(x: float) -> float:
    """2ˣ for |x| < 1,000, to 1e-9 of itself: a series for the fraction, and the whole part as the exponent's bits."""
    whole, series = np.rint(x), 0.0
    for coefficient in _POWER_SERIES:
        series = series * (x - whole) + coefficient
    return float(series * np.int64((np.int64(np.int32(whole)) + 1023) << 52).view(np.float64))
