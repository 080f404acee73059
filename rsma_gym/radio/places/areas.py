"""The level areas in which users are drawn."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.kernels import formula
from rsma_gym.radio.geometry import FARTHEST_M, NEAREST_M, SECTOR_DEG
from rsma_gym.radio.places.arrays import Position, checked_metres, checked_position
from rsma_gym.radio.tensors import Array

_GOLDEN_SHARE = (math.sqrt(5) - 1) / 2
_POINTS_ON_A_SIDE = 64


class Limits(NamedTuple):
    """An area seen from above, as kernels take it: what lies within a box, a ring and a wedge. By default, all."""

    least_x: float = -math.inf
    most_x: float = math.inf
    least_y: float = -math.inf
    most_y: float = math.inf
    centre_x: float = 0.0
    """Of the ring and the wedge."""
    centre_y: float = 0.0
    least_radius: float = 0.0
    most_radius: float = math.inf
    facing_x: float = 0.0
    """With `facing_y`, the unit vector along the middle of the wedge."""
    facing_y: float = 0.0
    least_cosine: float = -1.0
    """Of the angle between that vector and a place."""


@formula
def is_within(limits: Limits, x: Array, y: Array) -> Array:
    """Whether the point (x, y) lies within the limits."""
    across, up = x - limits.centre_x, y - limits.centre_y
    radius = np.sqrt(across**2 + up**2)
    in_box = (limits.least_x <= x) & (x <= limits.most_x) & (limits.least_y <= y) & (y <= limits.most_y)
    in_ring = (limits.least_radius <= radius) & (radius <= limits.most_radius)
    return in_box & in_ring & (across * limits.facing_x + up * limits.facing_y >= limits.least_cosine * radius)


class Area(ABC):
    """A part of a level plane, with the law by which users are drawn in it."""

    @abstractmethod
    def at(self, shares: np.ndarray) -> np.ndarray:
        """The places (..., 3) that points (..., 2) of the unit square stand for. Uniform points give random users."""

    @property
    @abstractmethod
    def limits(self) -> Limits:
        """The area as `is_within` takes it."""

    def draw(self, rng: np.random.Generator, n_places: int) -> np.ndarray:
        """Random places (n, 3)."""
        return self.at(rng.random((n_places, 2)))

    def contains(self, places: ArrayLike) -> np.ndarray:
        """Whether each of `places` (..., 3) lies in the area, as seen from above."""
        points = np.asarray(places, float)
        return is_within(self.limits, points[..., 0], points[..., 1])

    def grid(self, n_places: int) -> np.ndarray:
        """Places (n, 3) that cover the area, each of which stands for an equal share of the users.

        They form a golden-ratio lattice, which is evenly spaced whatever the area's proportions are.
        """
        steps = np.arange(n_places) + 0.5
        return self.at(np.column_stack([steps * _GOLDEN_SHARE % 1, steps / n_places]))

    def outline(self) -> np.ndarray:
        """Places (n, 3) along the border, in order."""
        rising = np.linspace(0, 1, _POINTS_ON_A_SIDE)
        zeros, ones, falling = np.zeros_like(rising), np.ones_like(rising), rising[::-1]
        return self.at(np.column_stack([np.r_[rising, ones, falling, zeros], np.r_[zeros, rising, ones, falling]]))


@dataclass(frozen=True)
class Box(Area):
    """A rectangle whose sides follow the axes. Users are uniform in it."""

    x: tuple[float, float]
    y: tuple[float, float]
    z: float

    def at(self, shares: np.ndarray) -> np.ndarray:
        x, y = (low + (high - low) * shares[..., axis] for axis, (low, high) in enumerate((self.x, self.y)))
        return np.stack([x, y, np.full_like(x, self.z)], axis=-1)

    @property
    def limits(self) -> Limits:
        return Limits(*map(float, (*self.x, *self.y)))


@dataclass(frozen=True)
class Disc(Area):
    """Users are uniform in it."""

    centre: Position
    radius: float

    def at(self, shares: np.ndarray) -> np.ndarray:
        return _around(self.centre, 2 * np.pi * shares[..., 0], self.radius * np.sqrt(shares[..., 1]))

    @property
    def limits(self) -> Limits:
        return Limits(centre_x=float(self.centre[0]), centre_y=float(self.centre[1]), most_radius=float(self.radius))

    def outline(self) -> np.ndarray:
        return _around(self.centre, np.linspace(0, 2 * np.pi, 4 * _POINTS_ON_A_SIDE), self.radius)


@dataclass(frozen=True)
class Sector(Area):
    """The ground from 40 to 120 m in front of a mast, and up to 60° to either side.

    A user's azimuth and its distance along the ground are each uniform.
    """

    foot: Position = (0.0, 0.0, 0.0)
    """Where the mast meets the ground."""
    facing_deg: float = 0.0

    def at(self, shares: np.ndarray) -> np.ndarray:
        azimuths = np.radians(self.facing_deg - SECTOR_DEG + 2 * SECTOR_DEG * shares[..., 0])
        return _around(self.foot, azimuths, NEAREST_M + (FARTHEST_M - NEAREST_M) * shares[..., 1])

    @property
    def limits(self) -> Limits:
        facing = math.radians(self.facing_deg)
        return Limits(
            centre_x=float(self.foot[0]),
            centre_y=float(self.foot[1]),
            least_radius=NEAREST_M,
            most_radius=FARTHEST_M,
            facing_x=math.cos(facing),
            facing_y=math.sin(facing),
            least_cosine=math.cos(math.radians(SECTOR_DEG)),
        )


def _around(centre: Position, azimuths: np.ndarray, radii: np.ndarray | float) -> np.ndarray:
    """The places (..., 3) at these azimuths and distances from `centre`, and level with it."""
    return np.stack([radii * np.cos(azimuths), radii * np.sin(azimuths), np.zeros_like(azimuths)], axis=-1) + centre


def checked_area(name: str, value: object) -> Box | Disc:
    """An argument that holds an area."""
    if isinstance(value, Mapping) and set(value) == {"centre", "radius"}:
        radius = checked_metres(f"{name}['radius']", checks.positive(f"{name}['radius']", value["radius"]))
        return Disc(checked_position(f"{name}['centre']", value["centre"]), radius)
    if isinstance(value, Mapping) and set(value) == {"x", "y", "z"}:
        x, y = (_checked_side(f"{name}[{axis!r}]", value[axis]) for axis in "xy")
        return Box(x, y, checked_metres(f"{name}['z']", value["z"]))
    raise InputError(
        f"{name}={value!r} is not allowed; give a box, as {{'x': (5, 35), 'y': (-35, 35), 'z': 0}}, "
        "or a disc, as {'centre': (200, 30, 0), 'radius': 10}"
    )


def _checked_side(name: str, value: object) -> tuple[float, float]:
    ends = checks.sequence(name, value, 2, "(least, most) in metres")
    least, most = (checked_metres(f"{name}[{index}]", end) for index, end in enumerate(ends))
    if least >= most:
        raise InputError(f"{name}={value!r} leaves the area empty; give (least, most), with the smaller number first")
    return least, most
