"""A channel by direction in place of by antenna: the unitary Fourier transform about the array's centre.

A plane wave then falls on a few neighbouring beams, with real weights.
"""

from functools import cached_property

import numpy as np

from rsma_gym.radio.geometry import Shape


class Beamspace:
    """Transforms the last axis, which holds the antennas of an array of this `shape` row by row."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        self._centring = np.outer(*(np.exp(1j * np.pi * np.arange(size) * (size - 1) / size) for size in shape))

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
        grid = channels.reshape(*channels.shape[:-1], *self._shape)
        return (np.fft.fft2(grid, norm="ortho") * self._centring).reshape(channels.shape)

    def antennas(self, beams: np.ndarray) -> np.ndarray:
        """From beams to antennas."""
        grid = beams.reshape(*beams.shape[:-1], *self._shape)
        return np.fft.ifft2(grid / self._centring, norm="ortho").reshape(beams.shape)
