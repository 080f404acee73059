"""Tile weights: how much of a viewport's importance falls on each tile of an equirectangular grid.

A point at latitude v and angle σ from the view centre counts exp(−σ²/cos²v). Turning the head only shifts
that along the longitude, so one table serves every pose: by pitch and row, the integral from the centre's
meridian out to a given longitude. A tile's weight is a difference of two of its entries.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import checks
from rsma_gym.core.cache import sized_cache
from rsma_gym.numerics.kernels import kernel
from rsma_gym.video.sphere import arc, as_poses, clip_pitch, wrap

_MERIDIANS = 512
_PITCHES_PER_FOV = 200
_GAUSS = ((-math.sqrt(0.6), 5 / 18), (0.0, 8 / 18), (math.sqrt(0.6), 5 / 18))

FieldOfView = float | tuple[float, float]
_Place = tuple[int, float, float]


@dataclass(frozen=True, init=False)
class TileGrid:
    """Row 0 is the top, and column 0 starts at yaw −180°. `fov_deg` is (horizontal, vertical). It is immutable."""

    n_columns: int
    n_rows: int
    fov_deg: tuple[float, float]
    table: np.ndarray = field(init=False, repr=False, compare=False)
    """With `reach`, what `write_weights` reads."""
    reach: np.ndarray = field(init=False, repr=False, compare=False)

    def __init__(self, n_columns: int = 6, n_rows: int = 4, fov_deg: FieldOfView = (110, 110)) -> None:
        n_columns, n_rows = checks.integer("n_columns", n_columns, 1, 360), checks.integer("n_rows", n_rows, 1, 180)
        pair = (fov_deg, fov_deg) if np.ndim(fov_deg) == 0 else fov_deg
        width, height = checks.sequence("fov_deg", pair, 2, "the horizontal and vertical angle")
        fov = checks.number("fov_deg[0]", width, 10, 170), checks.number("fov_deg[1]", height, 10, 170)
        table, reach = _table(n_rows, fov)
        vars(self).update(n_columns=n_columns, n_rows=n_rows, fov_deg=fov, table=table, reach=reach)

    def __reduce__(self) -> tuple[type["TileGrid"], tuple[int, int, FieldOfView]]:
        return TileGrid, (self.n_columns, self.n_rows, self.fov_deg)

    @property
    def centres(self) -> np.ndarray:
        """The tiles' centres as poses (rows, columns, 2)."""
        yaw = ((np.arange(self.n_columns) + 0.5) / self.n_columns - 0.5) * 2 * np.pi
        pitch = (0.5 - (np.arange(self.n_rows) + 0.5) / self.n_rows) * np.pi
        return np.stack(np.meshgrid(yaw, pitch), axis=-1)

    def weights(self, poses: ArrayLike) -> np.ndarray:
        """The weights (..., rows, columns) of poses (..., 2). Each frame's sum to 1."""
        return self.mean_weights(np.asarray(poses)[..., None, :])

    def mean_weights(self, poses: ArrayLike) -> np.ndarray:
        """The mean weights (..., rows, columns) over the poses (..., n, 2)."""
        poses = as_poses(poses)
        n = poses.shape[-2]
        out = np.zeros((*poses.shape[:-2], self.n_rows, self.n_columns))
        if out.size:
            _mean_weights(self.table, self.reach, poses.reshape(-1, n, 2), out.reshape(-1, *out.shape[-2:]))
        return out


def tile_weights(
    poses: ArrayLike, n_columns: int = 6, n_rows: int = 4, fov_deg: FieldOfView = (110, 110)
) -> np.ndarray:
    """The weights (..., rows, columns) of poses (..., 2), yaw and pitch in radians."""
    return TileGrid(n_columns, n_rows, fov_deg).weights(poses)


@kernel
def write_weights(table: np.ndarray, reach: np.ndarray, yaw: float, pitch: float, out: np.ndarray) -> None:
    """Write one pose's weights to `out` (rows, columns)."""
    n_rows, n_columns = out.shape
    position = abs(clip_pitch(pitch)) / (math.pi / 2) * (len(table) - 1)
    near = int(position + 0.5)
    far = min(near + 1, len(table) - 1) if position >= near else near - 1
    blend = abs(position - near)
    out[:] = 0
    total = 0.0
    right = wrap(-math.pi - yaw)
    for column in range(n_columns):
        left, right = right, wrap(2 * math.pi * (column + 1) / n_columns - math.pi - yaw)
        behind = right < left or n_columns == 1  # the column spans the meridian opposite the centre
        starts_past_view, ends_before_view = left >= reach[near], right <= -reach[near]
        if (starts_past_view and ends_before_view) if behind else (starts_past_view or ends_before_view):
            continue
        near_left, near_right = _locate(left, reach[near]), _locate(right, reach[near])
        far_left, far_right = _locate(left, reach[far]), _locate(right, reach[far])
        for row in range(n_rows):
            source = row if pitch >= 0 else n_rows - 1 - row
            weight = _between(table, near, source, near_left, near_right, behind)
            # Waste hangs on which weights are exactly zero, and blending would always err toward fewer.
            if weight > 1e-12:
                weight += blend * (_between(table, far, source, far_left, far_right, behind) - weight)
                out[row, column] = weight
                total += weight
    for row in range(n_rows):
        for column in range(n_columns):
            out[row, column] /= total


@kernel
def _locate(longitude: float, reach: float) -> _Place:
    """The table's meridian before `longitude`, the way on to the next, and the side."""
    position = math.sqrt(min(abs(longitude) / reach, 1.0)) * _MERIDIANS
    meridian = min(int(position), _MERIDIANS - 1)
    return meridian, position - meridian, math.copysign(1.0, longitude)


@kernel
def _integral(table: np.ndarray, pitch: int, row: int, place: _Place) -> float:
    meridian, onward, side = place
    before = float(table[pitch, meridian, row])
    return side * (before + onward * (table[pitch, meridian + 1, row] - before))


@kernel
def _between(table: np.ndarray, pitch: int, row: int, left: _Place, right: _Place, behind: bool) -> float:
    whole = 2.0 * table[pitch, _MERIDIANS, row] if behind else 0.0
    return _integral(table, pitch, row, right) - _integral(table, pitch, row, left) + whole


@kernel
def _mean_weights(table: np.ndarray, reach: np.ndarray, poses: np.ndarray, out: np.ndarray) -> None:
    one = np.empty_like(out[0])
    share = 1 / poses.shape[1]
    for i in range(len(poses)):
        for n in range(poses.shape[1]):
            write_weights(table, reach, poses[i, n, 0], poses[i, n, 1], one)
            for row in range(one.shape[0]):
                for column in range(one.shape[1]):
                    out[i, row, column] += share * one[row, column]


@sized_cache(2**30, lambda arrays: arrays[0].nbytes)  # the default grid's take 1.5 MB, and the largest 0.7 GB
def _table(n_rows: int, fov_deg: tuple[float, float]) -> tuple[np.ndarray, np.ndarray]:
    """The integrals (pitches from 0 to 90°, meridians, rows), and each pitch's reach in longitude.

    Meridians are spaced quadratically out to the reach, so that a narrow viewport near a pole has enough.
    """
    half_width, half_height = np.tan(np.radians(fov_deg) / 2)
    pitches = np.linspace(0, np.pi / 2, 1 + math.ceil(_PITCHES_PER_FOV * 90 / min(*fov_deg, 100)))
    corner_ahead = np.cos(pitches) - half_height * np.sin(pitches)
    reach = np.where(corner_ahead > 0, np.arctan2(half_width, corner_ahead), np.pi)
    table = np.zeros((len(pitches), _MERIDIANS + 1, n_rows), np.float32)
    _integrate(pitches, reach, half_width, half_height, table)
    table /= 2 * table[:, -1:].sum(axis=2, keepdims=True)
    return _immutable(table), _immutable(reach)


def _immutable(array: np.ndarray) -> np.ndarray:
    """A copy whose `writeable` flag cannot be set again, since every env and agent of the process shares it."""
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


@kernel
def _integrate(
    pitches: np.ndarray, reach: np.ndarray, half_width: float, half_height: float, table: np.ndarray
) -> None:
    n_rows = table.shape[2]
    for i, pitch in enumerate(pitches):
        for row in range(n_rows):
            top = math.pi * (0.5 - row / n_rows)
            total = 0.0
            for meridian in range(_MERIDIANS):
                inner, outer = reach[i] * (meridian / _MERIDIANS) ** 2, reach[i] * ((meridian + 1) / _MERIDIANS) ** 2
                longitude = (inner + outer) / 2
                low, high = _visible_tangents(longitude, pitch, half_width, half_height)
                if low < high:
                    south, north = max(math.atan(low), top - math.pi / n_rows), min(math.atan(high), top)
                    total += (outer - inner) * _along_meridian(longitude, pitch, south, north)
                table[i, meridian + 1, row] = total


@kernel
def _visible_tangents(longitude: float, pitch: float, half_width: float, half_height: float) -> tuple[float, float]:
    """The range of tan(latitude) inside the viewport. Each of its edges is a plane, so a linear bound."""
    sine, cosine, ahead = math.sin(pitch), math.cos(pitch), math.cos(longitude)
    low, high = -np.inf, np.inf
    for offset, slope in (
        (half_width * cosine * ahead - math.sin(longitude), half_width * sine),
        ((half_height * cosine + sine) * ahead, half_height * sine - cosine),
        ((half_height * cosine - sine) * ahead, half_height * sine + cosine),
    ):
        if slope > 0:
            low = max(low, -offset / slope)
        elif slope < 0:
            high = min(high, -offset / slope)
        elif offset < 0:
            return 0.0, 0.0
    return low, high


@kernel
def _along_meridian(longitude: float, pitch: float, south: float, north: float) -> float:
    total = 0.0
    while south < north:
        # The integrand varies on the scale of the distance to the pole, so the pieces shrink toward it.
        height = min(north - south, 0.4, 0.002 + 0.5 * (math.pi / 2 - abs(south)))
        for node, weight in _GAUSS:
            latitude = south + height * (1 + node) / 2
            total += height * weight * math.exp(-((arc(longitude, latitude, 0.0, pitch) / math.cos(latitude)) ** 2))
        south += height + 1e-12
    return total
