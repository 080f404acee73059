"""The ways in which files give a head's direction, each turned into yaw and pitch in radians."""

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.errors import excerpt, require
from rsma_gym.video.traces import plausibility
from rsma_gym.video.traces.viewing import PITCH_ROUNDING, angles

Axes = tuple[tuple[int, int, int], ...]
"""Where a file's x, y and z point, each as its parts to the right, up and forward."""
_WAYS = {
    "right": (1, 0, 0),
    "up": (0, 1, 0),
    "forward": (0, 0, 1),
    "left": (-1, 0, 0),
    "down": (0, -1, 0),
    "back": (0, 0, -1),
}


def checked_axes(axes: str) -> Axes:
    """`head_axes`, such as "forward,left,up"."""
    words = [word.strip().lower() for word in axes.split(",")] if isinstance(axes, str) else []
    if len(words) != 3 or not set(words) <= _WAYS.keys() or not np.linalg.det([_WAYS[word] for word in words]):
        raise InputError(
            f"head_axes is {excerpt(axes)}; expected where x, y and z point, at right angles and each one of "
            f'{", ".join(_WAYS)}, such as "forward,left,up"'
        )
    return tuple(_WAYS[word] for word in words)


def in_our_axes(quaternions: np.ndarray, axes: Axes) -> np.ndarray:
    """The same rotations (n, 4), with x to the right, y up and z forward."""
    mirror = np.sign(np.linalg.det(axes))  # in axes of the other hand, the same numbers turn the other way
    return np.column_stack([mirror * quaternions[:, :3] @ np.array(axes), quaternions[:, 3]])


def from_angles(yaw: np.ndarray, pitch: np.ndarray, trust_units: bool) -> tuple[np.ndarray, np.ndarray]:
    """From radians as a recorder gives them. A head that bends past a pole looks the opposite way."""
    pitch = _wrapped_pitch(pitch)
    if not trust_units:
        plausibility.require_upright(pitch)
    is_past = (np.abs(pitch) > np.pi / 2 + PITCH_ROUNDING) & (np.abs(pitch) <= np.pi)
    return np.where(is_past, yaw + np.pi, yaw), np.where(is_past, np.copysign(np.pi, pitch) - pitch, pitch)


def _wrapped_pitch(pitch: np.ndarray) -> np.ndarray:
    """A pitch given on a full turn, such as 359° for −1°, brought within ±180°. Any other is left as it is."""
    turned = pitch - np.copysign(2 * np.pi, pitch)
    # Only up to a full turn: degrees that were read as radians should still be refused.
    on_full_turn = (np.abs(pitch) > np.pi) & (np.abs(pitch) <= 2 * np.pi + 0.01)
    return np.where(on_full_turn, turned, pitch)


def from_fractions(x: np.ndarray, y: np.ndarray, names: tuple[str, str]) -> tuple[np.ndarray, np.ndarray]:
    """From the place in the picture, 0 to 1 rightward and downward. `names` are the two columns' names."""
    require(
        np.maximum(np.abs(x - 0.5), np.abs(y - 0.5)) <= 0.5,
        lambda i: (
            f"{names[0]} is {x[i]:g} and {names[1]} {y[i]:g}; expected both from 0 to 1, across and down the "
            "picture; divide pixels by its size, or map angles with head_format=csv and head_columns"
        ),
    )
    return (x - 0.5) * 2 * np.pi, (0.5 - y) * np.pi


def from_quaternions(quaternions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From rotations (n, 4) as x, y, z, w, of any length, which turn (0, 0, 1) with x to the right and y up."""
    length = np.linalg.norm(quaternions, axis=1)
    require(
        np.isfinite(length) & (length > 0),
        lambda i: f"quaternion is {quaternions[i].tolist()}; expected a rotation, so remove the sample",
    )
    x, y, z, w = quaternions.T / length
    return angles(np.column_stack([2 * (x * z + w * y), 2 * (y * z - w * x), 1 - 2 * (x * x + y * y)]))
