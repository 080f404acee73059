"""A channel by direction in place of by antenna: the unitary Fourier transform about the array's centre.

A plane wave then falls on a few neighbouring beams, with real weights.
"""

from functools import cached_property

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.geometry import Shape

_MOST_FOR_A_MATRIX = 16  # antennas; up to here a product with the transform's matrix is quicker than an FFT


class Beamspace:
    """Transforms the last axis, which holds the antennas of an array of this `shape` row by row."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._centring = np.outer(*(np.exp(1j * np.pi * np.arange(size) * (size - 1) / size) for size in shape))
        self._matrices: tuple[np.ndarray, np.ndarray] | None = None
        if self._centring.size <= _MOST_FOR_A_MATRIX:
            units = np.eye(self._centring.size)
            self._matrices = self.beams(units), self.antennas(units)

    @cached_property
    def waves(self) -> np.ndarray:
        """The beams (angles, L) of plane waves with a gain of 1, from two angles for each antenna of a side."""
        sides = []
        for size in self._shape:
            phases = np.pi * np.arange(2 * size if size > 1 else 1) / size
            sides.append(np.exp(1j * np.outer(phases, np.arange(size) - (size - 1) / 2)))
        return self.beams(np.kron(*sides)).real.copy()

    def beams(self, channels: np.ndarray) -> np.ndarray:
        """From antennas to beams."""
        if self._matrices:
            return _times(channels, self._matrices[0])
        grid = channels.reshape(*channels.shape[:-1], *self._shape)
        return (np.fft.fft2(grid, norm="ortho") * self._centring).reshape(channels.shape)

    def antennas(self, beams: np.ndarray) -> np.ndarray:
        """From beams to antennas."""
        if self._matrices:
            return _times(beams, self._matrices[1])
        grid = beams.reshape(*beams.shape[:-1], *self._shape)
        return np.fft.ifft2(grid / self._centring, norm="ortho").reshape(beams.shape)


def _times(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """rows @ matrix. Unlike in BLAS, a row's rounding does not depend on how many rows there are."""
    products = np.zeros(rows.shape, complex)
    _add_products(rows.ravel(), matrix, products.ravel())
    return products


@kernel
def _add_products(rows: np.ndarray, matrix: np.ndarray, products: np.ndarray) -> None:
    size = len(matrix)
    for first in range(0, len(rows), size):
        for i in range(size):
            for j in range(size):
                products[first + j] += rows[first + i] * matrix[i, j]
