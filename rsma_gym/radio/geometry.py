"""Half-wavelength antenna arrays, and where the users stand.

An array has `(rows, columns)`, and antenna `row * columns + column`. Azimuth is measured from broadside along a row,
and elevation upward from the horizon, both in radians.
"""

import numpy as np
from numpy.typing import ArrayLike

Shape = tuple[int, int]

SECTOR_DEG = 60.0
NEAREST_M, FARTHEST_M = 40.0, 120.0
DFT_OVERSAMPLING = 4
_MAST_M = 25.0  # above the users, as in a macro cell
_GRID_DEVIATIONS = 6  # of the Gaussian that is integrated; the rest holds 2e-9 of the power


def steering(azimuth: ArrayLike, elevation: ArrayLike, shape: Shape) -> np.ndarray:
    """The array's response (..., L) to plane waves from these directions.

    It is exp(jπ·(row·sin(elevation) + column·sin(azimuth)·cos(elevation))).
    """
    return _response(np.sin(elevation), np.sin(azimuth) * np.cos(elevation), shape)


def dft_grid(shape: Shape) -> Shape:
    """How many oversampled DFT beams there are up a column and along a row. A single antenna has only one."""
    rows, columns = (DFT_OVERSAMPLING * n if n > 1 else 1 for n in shape)
    return rows, columns


def dft_beams(shape: Shape, indices: ArrayLike | None = None) -> np.ndarray:
    """Beams (..., L) of unit norm from the four-times oversampled DFT grid: those at `indices`, or all of them.

    On a grid of (M, N), beam m·N + n is exp(2πj·(m·row / M + n·column / N)) / √L.
    """
    high, wide = dft_grid(shape)
    up, along = np.divmod(np.arange(high * wide) if indices is None else np.asarray(indices), wide)
    return _response(2 * up / high, 2 * along / wide, shape) / np.sqrt(shape[0] * shape[1])


def _response(vertical: np.ndarray, horizontal: np.ndarray, shape: Shape) -> np.ndarray:
    grid = (
        phase_ramps(vertical, np.arange(shape[0]))[..., None]
        * phase_ramps(horizontal, np.arange(shape[1]))[..., None, :]
    )
    return grid.reshape(*grid.shape[:-2], -1)


def phase_ramps(sines: ArrayLike, places: np.ndarray) -> np.ndarray:
    """The response (..., n) of a line of antennas, at n `places` in half-wavelengths, to waves with these `sines`."""
    return np.exp(1j * np.pi * np.asarray(sines)[..., None] * places)


def mast_height(shape: Shape) -> float:
    """In metres above the users. A single row cannot tell elevations apart, so its users are level with it."""
    return _MAST_M if shape[0] > 1 else 0.0


def draw_azimuths(rng: np.random.Generator, size: int | tuple[int, ...]) -> np.ndarray:
    """Azimuths that are uniform over the sector."""
    return np.radians(rng.uniform(-SECTOR_DEG, SECTOR_DEG, size))


def draw_distances(rng: np.random.Generator, size: int | tuple[int, ...]) -> np.ndarray:
    """Distances in metres along the ground that are uniform over the sector."""
    return rng.uniform(NEAREST_M, FARTHEST_M, size)


def draw_elevations(rng: np.random.Generator, size: int | tuple[int, ...], shape: Shape) -> np.ndarray:
    """The elevations at which the array sees the ground at such distances."""
    return np.arctan2(-mast_height(shape), draw_distances(rng, size))


def cluster_covariance(azimuth: float, elevation: float, spread: float, shape: Shape) -> np.ndarray:
    """E[h hᴴ] (L, L) for paths whose angles are Gaussian around this direction, with the deviation `spread`.

    Elevation is spread only for an array of several rows.
    """
    rows, columns = shape
    # The grid is fine enough for the phase across the whole array to turn by under a radian per point.
    n_points = 101 + int(2 * _GRID_DEVIATIONS * np.pi * spread * (rows + columns - 1))
    offsets = np.linspace(-_GRID_DEVIATIONS, _GRID_DEVIATIONS, n_points)
    density = np.exp(-(offsets**2) / 2)
    elevations, weights = (elevation + spread * offsets, density) if rows > 1 else (np.array([elevation]), np.ones(1))

    # The covariance of two antennas depends only on how many rows and columns they are apart.
    sines = np.sin(azimuth + spread * offsets)
    ahead = np.array([density @ phase_ramps(sines * np.cos(each), np.arange(columns)) for each in elevations])
    along = np.concatenate([ahead[:, :0:-1].conj(), ahead], axis=1) / density.sum()
    up = phase_ramps(np.sin(elevations), np.arange(1 - rows, rows)) * (weights / weights.sum())[:, None]
    by_lag = up.T @ along
    row, column = np.divmod(np.arange(rows * columns), columns)
    return by_lag[np.subtract.outer(row, row) + rows - 1, np.subtract.outer(column, column) + columns - 1]
