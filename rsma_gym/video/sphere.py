"""Poses: (yaw, pitch) in radians, with yaw in [−π, π) growing to the right and pitch growing upward."""

import math

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.numerics.kernels import kernel

MOST_ANGLE = 1e9
"""In radians. A yaw far beyond this has lost its direction to rounding, and `wrap` cannot bring it into range."""


@kernel
def wrap(yaw: float) -> float:
    """The same direction, in [−π, π)."""
    return yaw - 2 * math.pi * math.floor((yaw + math.pi) / (2 * math.pi))


@kernel
def clip_pitch(pitch: float) -> float:
    """A pitch that stops at the poles."""
    return min(max(pitch, -math.pi / 2), math.pi / 2)


@kernel
def arc(yaw: float, pitch: float, other_yaw: float, other_pitch: float) -> float:
    """The great-circle angle, by haversines, which stay exact for small angles."""
    across = math.cos(pitch) * math.cos(other_pitch) * math.sin((yaw - other_yaw) / 2) ** 2
    return 2 * math.asin(math.sqrt(min(max(math.sin((pitch - other_pitch) / 2) ** 2 + across, 0.0), 1.0)))


@kernel
def _arcs(pairs: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        out[i] = arc(pairs[i, 0], pairs[i, 1], pairs[i, 2], pairs[i, 3])


def as_poses(poses: ArrayLike) -> np.ndarray:
    """`poses` (..., 2) as float64, checked."""
    array = np.array(poses, np.float64, order="C")
    if array.shape[-1:] != (2,):
        raise InputError(f"poses of shape {array.shape} are not allowed; give (..., 2), yaw and pitch in radians")
    bad = ~((abs(array[..., 0]) <= MOST_ANGLE) & (abs(array[..., 1]) <= math.pi / 2 + 1e-6))
    if bad.any():
        raise InputError(
            f"the pose {array[bad][0]} is not allowed; give radians, with the yaw within ±{MOST_ANGLE:g} and the pitch "
            "within ±π/2"
        )
    return array


def angle_between(first: ArrayLike, second: ArrayLike) -> np.ndarray:
    """The great-circle angles (...) between poses (..., 2), which broadcast."""
    pairs = np.concatenate(np.broadcast_arrays(as_poses(first), as_poses(second)), axis=-1)
    out = np.empty(pairs.shape[:-1])
    _arcs(pairs.reshape(-1, 4), out.reshape(-1))
    return out
