"""The best linear estimate of independent paths from their soundings."""

import numpy as np

from rsma_gym.surface.knowledge.base import for_each_path

_LEAST_NOISE = 1e-12  # of the signal, since more soundings than paths would otherwise give a singular matrix


class LinearEstimate:
    """For one antenna at a time: soundings y = `sounded`·p + noise, of paths p that have a mean of 0.

    Args:
        sounded: Complex (K, M, 1 + N): each user's coefficients under the sounded settings.
        variances: (..., K, 2): those of the direct path, and of any other.
        noise: (..., M, M): the covariance of the noise.
    """

    def __init__(self, sounded: np.ndarray, variances: np.ndarray, noise: np.ndarray) -> None:
        self._sounded = sounded
        self._variances = for_each_path(variances, sounded.shape[-1] - 1)[..., None, :]
        cross = (self._variances * sounded.conj()).mT
        signal = sounded @ cross
        self.covariance = signal * (1 + _LEAST_NOISE * np.eye(sounded.shape[1])) + noise
        """Complex (..., K, M, M): that of the soundings."""
        self._gain = cross @ np.linalg.inv(self.covariance)

    def paths(self, soundings: np.ndarray) -> np.ndarray:
        """The estimates (B, K, 1 + N, L) from soundings (B, K, M, L)."""
        return self._gain @ soundings

    def unsounded(self, coefficients: np.ndarray) -> np.ndarray:
        """What is left of coefficients (B, K, J, 1 + N), less the mix of the sounded ones that stands in for them."""
        return coefficients - coefficients @ self._gain @ self._sounded

    def variance(self, coefficients: np.ndarray) -> np.ndarray:
        """The variance (B, K, J) of the error in the channel under these coefficients."""
        return np.maximum((self.unsounded(coefficients) * self._variances * coefficients.conj()).real.sum(axis=-1), 0)
