"""The channel model that the agent fits and draws from."""

import numpy as np

from rsma_agents.precoding.covariance.directions import Directions
from rsma_agents.precoding.covariance.spectra import TINY, Evidence
from rsma_agents.precoding.covariance.variation import Variation
from rsma_agents.precoding.outcomes import Draws

_POWER_STEPS = 10  # toward the strongest mode; with a line of sight, each divides the error several times


class Model:
    """h = √level · (`steady` + x) for each user, divided by the noise amplitude.

    `steady` (K, L) never changes. x is Gaussian, and first-order Gauss–Markov over slots. Together they have the
    covariance of `spectra` (K, D). ln(level) is normal, and independent from slot to slot. `factors` (J, K+1, K), if
    any, multiply the gains of such channels.
    """

    def __init__(
        self, directions: Directions, spectra: np.ndarray, variation: Variation, factors: np.ndarray | None = None
    ) -> None:
        self._directions, self.spectra, self.variation, self.factors = directions, spectra, variation, factors
        # The directions' amplitudes are √spectra times white z. The steady part is a fixed share of z along `_mode`.
        self._mode = np.zeros(spectra.shape, np.complex64)
        self._fixed = np.zeros((len(spectra), 1), np.float32)
        self.steady = directions.synthesise(self._mode.copy())

    def hold_steady(self, probes: np.ndarray, evidence: Evidence) -> None:
        """Fix so much of the strongest mode that it gives the steady share of the gains on `probes` (M, L)."""
        directions, amplitudes = self._directions, np.sqrt(self.spectra)
        mode = (self.spectra == self.spectra.max(axis=1, keepdims=True)).astype(np.complex64)
        for _ in range(_POWER_STEPS):
            mode = amplitudes * directions.analyse(directions.synthesise(amplitudes * mode))
            mode /= abs(mode).max(axis=1, keepdims=True)
        self._mode = mode / np.linalg.norm(mode, axis=1, keepdims=True)
        whole = directions.synthesise(amplitudes * self._mode)
        shares = abs(whole @ probes.conj().T) ** 2 / (self.spectra @ evidence.patterns.T)
        held = np.average(shares, axis=1, weights=evidence.worth + TINY)
        self._fixed = np.minimum(self.variation.steady / (held + TINY), 1)[:, None]
        self.steady = np.sqrt(self._fixed) * whole

    def scattered(self, white: np.ndarray) -> np.ndarray:
        """Draws of x (K, n, L), from `white` (K, n, D) with standard normal real and imaginary parts.

        `white` is overwritten.
        """
        if self._fixed.any():
            removed = (1 - np.sqrt(1 - self._fixed)) * self._mode
            white -= (white @ self._mode.conj()[..., None]) * removed[:, None]
        white.view(np.float32)[...] *= np.sqrt(self.spectra / 2).repeat(2, axis=1)[:, None]
        return self._directions.synthesise(white)

    def scatter(self) -> np.ndarray:
        """The covariance (K, L, L) of x: Σ_d s_d·v_d·v_dᴴ, less that of the steady part."""
        responses = self._directions.analyse(np.eye(self.steady.shape[1], dtype=np.complex64))
        whole = self._directions.synthesise(self.spectra[:, None] * responses).swapaxes(1, 2)
        return whole - self.steady[:, :, None] * self.steady[:, None].conj()

    def draws(self, scattered: np.ndarray, fresh: np.ndarray, delay: int, rng: np.random.Generator) -> Draws:
        """Channels whose x is `scattered` (K, n, L), and the same `delay` slots later.

        `fresh` are draws of x that renew it in between. They are taken in reverse, so they may be `scattered` itself.
        """
        used = None
        if delay:
            kept = self.variation.correlation[:, None, None] ** delay
            used = self._channels(kept * scattered + np.sqrt(1 - kept**2) * fresh[:, ::-1], rng)
        return Draws(self._channels(scattered, rng), used, self.factors)

    def _channels(self, scattered: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        channels = scattered + self.steady[:, None] if self._fixed.any() else scattered
        if self.variation.shadowing:
            logs = self.variation.shadowing * rng.standard_normal(channels.shape[:2], np.float32)
            channels = channels * np.exp(logs / 2)[..., None]
        return channels
