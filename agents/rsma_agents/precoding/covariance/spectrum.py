"""A covariance as a spectrum of plane waves along the antenna index, as far as the gains bear that out."""

import numpy as np
from scipy import fft, special

_ITERATIONS = 20  # stopping early keeps the spectrum smooth where the gains say little
_STEP = 1.5
_SCAN_WEIGHT = 0.5  # the scan has two beams for each independent direction
_FLOOR = 1e-6


class Spectrum:
    """Fits the weights of bumps of every width and position, by multiplicative updates.

    A gain is exponential about aᴴRa, which is linear in the weights. Only a regular array has such a
    spectrum, so the fit is blended with a white covariance by how much better it explains the gains.
    """

    def __init__(self, probes: np.ndarray) -> None:
        n_antennas = probes.shape[-1]
        antennas, n_angles = np.arange(n_antennas), 2 * n_antennas
        self._patterns = abs(fft.fft(probes, n_angles)) ** 2
        # Beams that read a known channel's spectrum. The taper keeps strong directions out of weak ones.
        taper = np.sin(np.pi * (antennas + 0.5) / n_antennas)
        scan = taper * np.exp(2j * np.pi * np.outer(np.arange(n_angles), antennas) / n_angles)
        self._scan = (scan / np.linalg.norm(taper)).astype(np.complex64)
        self._scan_patterns = abs(fft.fft(self._scan, n_angles)) ** 2
        self._bumps, self._prior = _bumps(n_angles)
        self._lags = np.subtract.outer(antennas, antennas)

    def fit(
        self, precoders: np.ndarray, active: np.ndarray, gains: np.ndarray, counts: np.ndarray, swept: np.ndarray | None
    ) -> np.ndarray:
        """Covariances (K, L, L) with a mean gain near 1.

        `gains` (K, M), also near 1, are means of `counts` (K, M) samples on the `active` columns of `precoders`.
        `swept` (K, L) is one known draw, of any scale.
        """
        patterns = self._patterns[precoders][active]
        n_sensed, n_users = len(patterns), len(gains)
        if swept is not None:
            scanned = abs(swept.conj() @ self._scan.T) ** 2
            gains = np.hstack([gains, scanned / (scanned.mean(axis=1, keepdims=True) + 1e-300)])
            counts = np.hstack([counts, np.full(scanned.shape, _SCAN_WEIGHT)])
            patterns = np.vstack([patterns, self._scan_patterns])
        gains, counts = (gains + _FLOOR).astype(np.float32), counts.astype(np.float32)

        weights = np.tile(self._prior, (n_users, 1))
        means = weights @ self._bumps @ patterns.T + _FLOOR
        for _ in range(_ITERATIONS):
            if 0 < n_sensed < len(patterns):  # the slots set the level; the known draw gives only a shape
                gains[:, n_sensed:] /= (gains[:, n_sensed:] / means[:, n_sensed:]).mean(axis=1, keepdims=True)
            expected = counts / means
            pulls = np.vstack([expected * gains / means, expected]) @ patterns @ self._bumps.T
            pulls = pulls.reshape(2, n_users, -1) + 1 / weights.sum(axis=1, keepdims=True)
            ratios = pulls[0] / pulls[1]
            weights = np.maximum(weights * np.minimum(ratios, 10) ** _STEP, 1e-12)
            means = weights @ self._bumps @ patterns.T + _FLOOR

        advantage = -(counts * (np.log(means) + gains / means)).sum(axis=1)
        for part in (slice(n_sensed, None), slice(n_sensed)):
            if counts[:, part].size:
                level = np.average(gains[:, part], axis=1, weights=counts[:, part])
                advantage += counts[:, part].sum(axis=1) * (np.log(level) + 1)
        # Fitting noise alone gains about the square root of the number of gains.
        trust = special.expit((advantage - np.sqrt(len(patterns))) / 2)[:, None]
        by_lag = trust * fft.ifft((weights @ self._bumps).astype(float), norm="forward")
        by_lag[:, :1] += 1 - trust + 10 * _FLOOR
        return by_lag[:, self._lags]


def _bumps(n_angles: int) -> tuple[np.ndarray, np.ndarray]:
    """Spectra (D, angles) of unit sum, from flat to a single direction, and starting weights that favour the wide."""
    bumps, prior = [np.ones((1, n_angles))], [np.ones(1)]
    width = 0.25
    while width <= n_angles / 8:
        centres = np.arange(0, n_angles, max(width, 1))
        offsets = (np.arange(n_angles) - centres[:, None] + n_angles / 2) % n_angles - n_angles / 2
        # Cut off, since subnormal numbers would slow the products.
        bumps.append(np.exp(-((offsets / width) ** 2) / 2) * (abs(offsets) < 6 * width))
        prior.append(np.full(len(centres), (8 * width / n_angles) ** 0.4 / len(centres)))
        width = max(2 * width, 1)
    shapes, weights = np.concatenate(bumps, dtype=np.float32), np.concatenate(prior, dtype=np.float32)
    return shapes / shapes.sum(axis=1, keepdims=True), weights / weights.sum()
