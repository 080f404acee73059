"""The channel model that the agent fits and draws from."""

from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.randomness import Streams, fill_normal
from rsma_gym.radio.rates import planes


class Model(NamedTuple):
    """h = √level · (`steady` + x), for each user.

    `steady` is (K, L). x is Gaussian with covariance `scatter` (K, L, L) and first-order Gauss–Markov with
    `correlation` (K,). ln(level) is normal with standard deviation `shadowing` (K,).
    """

    steady: np.ndarray
    scatter: np.ndarray
    correlation: np.ndarray
    shadowing: np.ndarray

    def draw_scattered(self, n: int, streams: Streams, lane: int) -> np.ndarray:
        """Independent draws of x, as planes (n, K, 2, L)."""
        n_users, n_antennas = self.steady.shape
        white = np.empty((n_users, n, 2 * n_antennas), np.float32)
        fill_normal(streams.handles, lane, white.reshape(-1))
        factors = np.linalg.cholesky(self.scatter / 2).astype(np.complex64)
        return planes((white.view(np.complex64) @ factors.swapaxes(1, 2)).swapaxes(0, 1), np.float32)

    def channels(self, scattered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Draws of h from draws of x, in the same layout."""
        channels = scattered + planes(self.steady, np.float32)
        if self.shadowing.any():
            channels *= np.exp(self.shadowing * rng.standard_normal(scattered.shape[:2]) / 2)[..., None, None]
        return channels
