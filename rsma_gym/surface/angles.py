"""Angles in half-turns, which are radians over π, as an action holds them.

These functions are series, because calls to libm do not vectorise and a surface has hundreds of angles.
"""

import math

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel

_SINE_SERIES = tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(9, -1, -1))
_COSINE_SERIES = tuple((-1) ** n / math.factorial(2 * n) for n in range(10, -1, -1))
_ARCTANGENT_SERIES = tuple((-1) ** n / (2 * n + 1) for n in range(7, -1, -1))
_TINY = 1e-300


@fast_kernel
def wrapped(angle: float) -> float:
    """The same angle from −1 to 1."""
    return float(angle - 2 * np.rint(angle / 2))


@fast_kernel
def cosine_and_sine(angle: float) -> tuple[float, float]:
    """cos(π·angle) and sin(π·angle), to 1e-15, from the series of half that angle."""
    half = wrapped(angle) * (math.pi / 2)
    sine = half * _polynomial(_SINE_SERIES, half * half)
    cosine = _polynomial(_COSINE_SERIES, half * half)
    return 1 - 2 * sine * sine, 2 * sine * cosine


@fast_kernel
def angle_of(real: float, imag: float) -> float:
    """The angle of a complex number, from −1 to 1 and to 1e-7. That of 0 is 0."""
    ratio = min(abs(real), abs(imag)) / max(abs(real), abs(imag), _TINY)
    half_tangent = ratio / (1 + math.sqrt(1 + ratio * ratio))
    angle = 2 / math.pi * half_tangent * _polynomial(_ARCTANGENT_SERIES, half_tangent * half_tangent)
    angle = 0.5 - angle if abs(imag) > abs(real) else angle
    angle = 1 - angle if real < 0 else angle
    return -angle if imag < 0 else angle


@fast_kernel
def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total
