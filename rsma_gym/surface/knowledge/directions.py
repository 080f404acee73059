"""A grid of the directions in which a user may stand, as the surface sees them."""

import numpy as np

from rsma_gym.radio.geometry import Shape

CELLS_PER_BEAM = 12
"""Along each axis, the cells between a beam's peak and its first null."""
_GAIN_STEP_DB = 1.0


class Directions:
    """Places, sorted into *hypotheses*: those in the same cell of the grid and with about the same gain.

    The grid is even in the sines up and along the surface, so a sum over its cells is two small matrix products.

    Args:
        shape: The surface's rows and columns.
        sines: (2, P): each place's, up and along.
        amplitudes: (P,): that of each place's line of sight.
    """

    def __init__(self, shape: Shape, sines: np.ndarray, amplitudes: np.ndarray) -> None:
        self._shape = shape
        indices, self._responses, self._lag_responses = [], [], []
        for size, of_places in zip(shape, sines, strict=True):
            least, step = of_places.min(), 2 / (size * CELLS_PER_BEAM)
            indices.append(np.rint((of_places - least) / step).astype(int) * (size > 1))
            centres = least + step * np.arange(indices[-1].max() + 1)
            lags = np.fft.fftfreq(2 * size, 1 / (2 * size))
            self._responses.append(np.exp(1j * np.pi * np.outer(centres, np.arange(size))))
            self._lag_responses.append(np.exp(1j * np.pi * np.outer(centres, lags)))
        self._grid = tuple(map(len, self._responses))

        cells = np.ravel_multi_index(indices, self._grid)
        levels = np.rint(20 * np.log10(amplitudes / amplitudes.min()) / _GAIN_STEP_DB).astype(int)
        keys = cells * (levels.max() + 1) + levels
        _, first, members, counts = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
        self._cells = cells[first]
        self._used_cells, self._starts = np.unique(self._cells, return_index=True)
        self.prior = counts / len(keys)
        """(H,): the chance of each hypothesis."""
        self.amplitudes = np.bincount(members, amplitudes) / counts
        """(H,)"""

    def responses(self, thetas: np.ndarray) -> np.ndarray:
        """Σₙ θₙ·aₙ (M, H) for coefficients (M, N), where a is each hypothesis's line of sight."""
        up, along = self._responses
        on_grid = up @ thetas.reshape(-1, *self._shape) @ along.T
        return on_grid.reshape(len(thetas), -1)[:, self._cells] * self.amplitudes

    def lines(self, hypotheses: np.ndarray) -> np.ndarray:
        """The lines of sight (B, N) of the `hypotheses` (B,)."""
        up, along = self._responses
        rows, columns = np.unravel_index(self._cells[hypotheses], self._grid)
        lines = up[rows, :, None] * along[columns, None, :]
        return self.amplitudes[hypotheses, None] * lines.reshape(len(hypotheses), -1)

    def mix(self, weights: np.ndarray) -> np.ndarray:
        """The sum (B, N) of the hypotheses' lines of sight, each times its entry of `weights` (B, H)."""
        up, along = self._responses
        return (up.T @ self._on_grid(weights * self.amplitudes) @ along).reshape(len(weights), -1)

    def spectrum(self, chances: np.ndarray) -> np.ndarray:
        """What `mean_power` needs to know of the hypotheses' `chances` (B, H)."""
        up, along = self._lag_responses
        return np.fft.ifft2(up.T @ self._on_grid(chances * self.amplitudes**2) @ along).real

    def mean_power(self, spectrum: np.ndarray, thetas: np.ndarray) -> np.ndarray:
        """The mean (B, J) over the hypotheses of |Σₙ θₙ·aₙ|², for coefficients (B, J, N).

        The covariance of two elements depends only on how far apart they are, so a Fourier transform diagonalises it.
        """
        transformed = np.fft.fft2(thetas.reshape(*thetas.shape[:2], *self._shape), spectrum.shape[-2:])
        return ((transformed.real**2 + transformed.imag**2) * spectrum[:, None]).sum(axis=(-2, -1))

    def _on_grid(self, values: np.ndarray) -> np.ndarray:
        grid = np.zeros((len(values), np.prod(self._grid)), complex)
        grid[:, self._used_cells] = np.add.reduceat(values, self._starts, axis=1)
        return grid.reshape(len(values), *self._grid)
