"""From one episode's gains to a model of the channel."""

from collections import deque

import numpy as np

from rsma_agents.precoding.covariance.columns import Columns, mean_gains
from rsma_agents.precoding.covariance.correction import corrected, with_swept
from rsma_agents.precoding.covariance.model import Model
from rsma_agents.precoding.covariance.spectrum import Spectrum
from rsma_agents.precoding.covariance.variation import Contrasts
from rsma_gym.precoding import PrecodingProblem

_LEVEL_NOISE = 0.15  # the variance that fading alone gives the logarithm of a slot's mean gain
_MOST_STEADY = 0.98
_FAINTEST = 1e-30


class Estimator:
    """`slot` counts the steps seen, and `swept` (K, L) is the channel of the sweep, if there was one."""

    def __init__(self, problem: PrecodingProblem, columns: Columns, spectrum: Spectrum, window: int) -> None:
        self._columns, self._spectrum = columns, spectrum
        self._contrasts = Contrasts(problem.n_precoders, problem.n_users)
        self._recent: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=window)
        # Until a gain arrives, the only guess at the scale is a channel of unit gain.
        self._level = np.full((problem.n_users, 1), 1 / problem.noise_power)
        self._shape = np.tile(np.eye(problem.n_antennas, dtype=np.complex64), (problem.n_users, 1, 1))
        self.swept: np.ndarray | None = None
        self.slot = 0

    def add_sweep(self, gains: np.ndarray, channels: np.ndarray) -> None:
        self._contrasts.add(0, np.arange(len(gains)), gains)
        self.swept = channels
        self._level = (abs(channels) ** 2).mean(axis=1, keepdims=True) + _FAINTEST

    def add(self, precoders: np.ndarray, gains: np.ndarray) -> None:
        """Take in one slot's unit gains (n, K, K+1), of distinct precoders."""
        self.slot += 1
        self._contrasts.add(self.slot, precoders, gains)
        if self._columns.active[precoders].any():
            self._recent.append((precoders, gains))

    def model(self) -> Model:
        correlation, steady_share, shadowing = self._contrasts.variation()
        precoders, gains, counts = self._averages(shadowing)
        active = self._columns.active[precoders]
        probes, gains = self._columns.measurements(precoders, gains)
        # Gains of nearby slots repeat each other.
        renewal = (1 - correlation**2) / (1 + correlation**2)
        counts = 1 + np.outer(renewal, counts[np.nonzero(active)[0]] - 1)
        if len(probes):
            self._level = np.average(gains, axis=1, weights=counts, keepdims=True) + _FAINTEST
        shape = self._shape.astype(complex)
        if len(probes) or self.swept is not None:
            gains = gains / self._level
            shape = self._spectrum.fit(precoders, active, gains, counts, self.swept)
        if len(probes):
            if self.swept is not None:
                shape = with_swept(shape, self.swept, probes, gains, counts)
            shape = corrected(shape, probes, gains, counts)
        self._shape = shape.astype(np.complex64)
        covariance = shape * self._level[..., None]
        steady = np.zeros(covariance.shape[:2], complex)
        if steady_share.any() and len(probes):
            steady = _steady_part(covariance, steady_share, probes, counts)
        return Model(steady, covariance - steady[:, :, None] * steady[:, None].conj(), correlation, shadowing)

    def _averages(self, shadowing: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The precoders (n,) sensed in the window, their mean gains (n, K, K+1) and their counts (n,)."""
        n_users = len(shadowing)
        if not self._recent:
            return np.zeros(0, int), np.zeros((0, n_users, n_users + 1)), np.zeros(0)
        sensed, gains = (np.concatenate(part) for part in zip(*self._recent, strict=True))
        precoders, which, counts = np.unique(sensed, return_inverse=True, return_counts=True)
        if shadowing.any():
            # Otherwise a precoder would get the credit for the strong slots in which it happened to be sensed.
            active = self._columns.active[precoders]
            expected = np.ones((len(precoders), n_users, n_users + 1))
            expected.swapaxes(0, 1)[:, active] = mean_gains(self._shape, self._columns.probes[precoders][active])
            sizes = np.array([len(indices) for indices, _ in self._recent])
            starts = sizes.cumsum() - sizes
            totals = np.add.reduceat((gains / np.maximum(expected[which], 1e-6)).sum(axis=2), starts)
            levels = np.log(totals / np.add.reduceat(active[which].sum(axis=1), starts)[:, None] + _FAINTEST)
            levels = (levels - np.median(levels, axis=0)) * shadowing**2 / (shadowing**2 + _LEVEL_NOISE)
            gains = gains / np.exp(levels).repeat(sizes, axis=0)[..., None]
        sums = np.add.reduceat(gains[which.argsort(kind="stable")], counts.cumsum() - counts)
        return precoders, sums / counts[:, None, None], counts


def _steady_part(covariance: np.ndarray, share: np.ndarray, probes: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Vectors (K, L) along each covariance's strongest mode that hold `share` (K,) of the probes' gains."""
    means = mean_gains(covariance, probes)
    mode = probes[means.argmax(axis=1), :, None].astype(complex)
    for _ in range(12):  # power iteration, from the strongest probe
        direction = mode / np.linalg.norm(mode, axis=1, keepdims=True)
        mode = covariance @ direction
    # Rv / √(vᴴRv) leaves a valid covariance behind, even if v has not converged.
    largest = (mode / np.sqrt((direction.conj() * mode).sum(axis=1, keepdims=True).real))[..., 0]
    held = np.average(abs(largest.conj() @ probes.T) ** 2 / means, axis=1, weights=counts)
    return largest * np.sqrt(np.minimum(share / held, _MOST_STEADY))[:, None]
