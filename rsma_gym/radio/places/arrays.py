"""A place, and an antenna array that stands at one."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import checks
from rsma_gym.radio.geometry import Shape, steering

Position = tuple[float, float, float]

MOST_METRES = 1e9  # beyond the moon


def checked_position(name: str, value: object) -> Position:
    """An argument that holds a place."""
    parts = checks.sequence(name, value, 3, "(x, y, z) in metres")
    x, y, z = (checked_metres(f"{name}[{axis}]", part) for axis, part in enumerate(parts))
    return x, y, z


def checked_metres(name: str, value: object) -> float:
    """An argument that holds one coordinate."""
    return checks.number(name, value, -MOST_METRES, MOST_METRES)


@dataclass(frozen=True)
class UprightArray:
    """A half-wavelength array that stands upright. Its methods take places (..., 3).

    Rows count upward. Columns count toward the left of the direction that it faces, which is toward y if it faces x.
    """

    position: Position
    facing_deg: float
    """The azimuth that it faces, from the x axis toward y."""
    shape: Shape
    """(rows, columns)"""

    def offsets(self, places: ArrayLike) -> np.ndarray:
        """How far each place lies ahead of the array, to its left and above it, as (..., 3) in metres."""
        cosine, sine = math.cos(math.radians(self.facing_deg)), math.sin(math.radians(self.facing_deg))
        x, y, z = np.moveaxis(np.subtract(places, self.position, dtype=float), -1, 0)
        return np.stack([cosine * x + sine * y, cosine * y - sine * x, z], axis=-1)

    def places_at(self, offsets: np.ndarray) -> np.ndarray:
        """The places (..., 3) that have these `offsets`."""
        turned_back = UprightArray((0.0, 0.0, 0.0), -self.facing_deg, self.shape)
        return turned_back.offsets(offsets) + self.position

    def distances(self, places: ArrayLike) -> np.ndarray:
        """In three dimensions, as (...) in metres."""
        return np.linalg.norm(np.subtract(places, self.position, dtype=float), axis=-1)

    def angles(self, places: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """The azimuths (...) from broadside and the elevations (...) at which it sees the places, in radians."""
        ahead, left, above = np.moveaxis(self.offsets(places), -1, 0)
        return np.arctan2(left, ahead), np.arctan2(above, np.hypot(ahead, left))

    def steering(self, places: ArrayLike) -> np.ndarray:
        """The line of sight (..., rows·columns) toward each place. Entries have a modulus of 1, and the first is 1."""
        return steering(*self.angles(places), self.shape)


def checked_array(name: str, position: object, facing_deg: object, shape: Shape) -> UprightArray:
    """The array that the arguments `<name>_position` and `<name>_facing_deg` describe."""
    facing = checks.number(f"{name}_facing_deg", facing_deg, -360, 360)
    return UprightArray(checked_position(f"{name}_position", position), facing, shape)
