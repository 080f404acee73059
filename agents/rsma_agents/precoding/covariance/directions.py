"""The directions from which a channel is built: h = Σ_d x_d·v_d, where v_d is the array's response to direction d.

Distances between directions are in cells. A cell is half the width of the array's narrowest beam, or less.
"""

from itertools import count
from typing import Protocol

import numpy as np
from scipy import fft
from scipy.sparse import csgraph

from rsma_agents.precoding.covariance import sizes, tuning
from rsma_agents.precoding.covariance.columns import Columns

_CELLS_PER_BEAM = 2  # the fewest with which a beam's pattern is sampled without aliasing
_NEIGHBOURS = 0.1  # of the likeness |aᴴb|² of two unit beams; twice the highest sidelobe, so only main lobes reach it


class Directions(Protocol):
    """D responses v_d, each with unit gain per antenna. Some of them are the `centres` (C,) that a cluster may have."""

    centres: np.ndarray
    distances: np.ndarray
    """(C, D), from each centre to each direction."""

    def analyse(self, vectors: np.ndarray) -> np.ndarray:
        """v_dᴴa (..., D) of vectors a (..., L)."""

    def synthesise(self, amplitudes: np.ndarray) -> np.ndarray:
        """Σ_d x_d·v_d (..., L) of amplitudes x (..., D), which it may overwrite."""


class PlaneWaves:
    """A grid of plane waves on a half-wavelength array of `shape` (rows, columns), applied by Fourier transforms."""

    def __init__(self, shape: tuple[int, int]) -> None:
        self._sides = [side for side in shape if side > 1] or [1]
        fewest = sizes.FEWEST_CELLS[len(self._sides) - 1]
        self._grid = [max(_CELLS_PER_BEAM * side, fewest) for side in self._sides]
        self._axes = range(-len(self._sides), 0)
        size = np.array(self._grid)[:, None]
        cells = np.indices(self._grid).reshape(len(size), -1)
        stride = next(each for each in count(1) if np.ceil(size / each).prod() <= len(size) * sizes.MOST_CENTRES)
        self.centres = np.flatnonzero((cells % stride == 0).all(axis=0))
        apart = abs(cells[:, self.centres, None] - cells[:, None])
        self.distances = np.linalg.norm(np.minimum(apart, size[..., None] - apart), axis=0).astype(np.float32)

    def analyse(self, vectors: np.ndarray) -> np.ndarray:
        leading = vectors.shape[:-1]
        return fft.fftn(vectors.reshape(*leading, *self._sides), self._grid, self._axes).reshape(*leading, -1)

    def synthesise(self, amplitudes: np.ndarray) -> np.ndarray:
        leading = amplitudes.shape[:-1]
        waves = fft.ifftn(amplitudes.reshape(*leading, *self._grid), axes=self._axes, norm="forward", overwrite_x=True)
        return np.ascontiguousarray(waves[..., *map(slice, self._sides)]).reshape(*leading, -1)


class OwnBeams:
    """The codebook's own narrow `beams` (n, L), which show the directions of an array of any geometry."""

    def __init__(self, beams: np.ndarray, likeness: np.ndarray) -> None:
        kept, covered = [], np.zeros(len(beams), bool)
        for beam in range(len(beams)):
            if not covered[beam]:
                kept.append(beam)
                covered |= likeness[beam] > tuning.SAME_BEAM
        self._responses = beams[kept] * np.float32(np.sqrt(beams.shape[1]))
        self.centres = np.arange(len(kept))
        # Beams that are x beam widths apart have a likeness of about exp(−(πx)²/3). Longer distances are paths.
        likeness = likeness[np.ix_(kept, kept)]
        steps = _CELLS_PER_BEAM / np.pi * np.sqrt(-3 * np.log(likeness.clip(_NEIGHBOURS, 1)))
        paths = csgraph.shortest_path(steps * (likeness > _NEIGHBOURS), "D")
        self.distances = np.minimum(paths, len(kept)).astype(np.float32)

    def analyse(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors.reshape(-1, vectors.shape[-1]) @ self._responses.conj().T).reshape(*vectors.shape[:-1], -1)

    def synthesise(self, amplitudes: np.ndarray) -> np.ndarray:
        return amplitudes @ self._responses


def directions_for(columns: Columns, array_shape: tuple[int, int] | None) -> Directions:
    """The plane waves of the array, if its shape is known.

    Otherwise the codebook's own beams, if it has any and they are not those of a linear array. Failing that, a linear
    array is a guess that costs little, since a spectrum that is flat in it fits an array of any shape.
    """
    n_antennas = columns.probes.shape[2]
    waves = PlaneWaves(array_shape or (1, n_antennas))
    if array_shape is not None:
        return waves
    # A plane wave is equally strong at every antenna.
    beams = columns.probes[abs(columns.probes).sum(axis=2) ** 2 > 0.99 * n_antennas][: sizes.MOST_COLUMNS]
    if len(beams) < n_antennas or np.median(abs(waves.analyse(beams)).max(axis=1)) ** 2 > tuning.SAME_BEAM * n_antennas:
        return waves
    likeness = abs(beams.conj() @ beams.T) ** 2
    # Columns of random phases are no beams, and have no near likes.
    nearest = (likeness - np.eye(len(beams))).max(axis=1)
    return OwnBeams(beams, likeness) if np.median(nearest) > tuning.SAME_BEAM else waves
