"""The ways in which files give a head's direction, each turned into yaw and pitch in radians."""

import numpy as np

from rsma_gym.tables.errors import require
from rsma_gym.video.traces.viewing import PITCH_ROUNDING, angles


def wrapped_pitch(pitch: np.ndarray) -> np.ndarray:
    """A pitch given on a full turn, such as 359° for −1°, brought within ±90°. Any other is left as it is."""
    turned = pitch - np.copysign(2 * np.pi, pitch)
    # Only up to a full turn: degrees that were read as radians should still be refused.
    on_full_turn = (np.abs(turned) <= np.pi / 2 + PITCH_ROUNDING) & (np.abs(pitch) <= 2 * np.pi + 0.01)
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
