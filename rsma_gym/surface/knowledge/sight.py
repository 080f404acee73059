"""Three estimators of one user's line of sight by way of the surface, from the episode's mean sounding.

That line of sight is a vector ℓ over the elements, times the base station's one beam toward the surface. So only the
soundings' part along that beam tells of it: y = S·ℓ + noise, where S holds the sounded coefficients.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import linalg, special

from rsma_gym.radio.beams import squared
from rsma_gym.surface.knowledge.directions import Directions

_NEGLIGIBLE_NATS = 25.0


class Sight(NamedTuple):
    """An estimate of ℓ in each of B lanes."""

    mean: np.ndarray
    """Complex (B, N)."""
    variance: Callable[[np.ndarray], np.ndarray]
    """Gives the variance (B, J) of the error in θ·ℓ, for coefficients θ (B, J, N)."""


class SightEstimator(ABC):
    """Works on soundings whose noise it has made independent, for any number of slots in the mean.

    Args:
        directions: Where the user may stand.
        sounded: Complex (M, N): S.
        fresh_noise: (M, M): the covariance of the noise that is new in each slot.
        steady_noise: (M, M): that of the noise that stays for the episode.
    """

    def __init__(
        self, directions: Directions, sounded: np.ndarray, fresh_noise: np.ndarray, steady_noise: np.ndarray
    ) -> None:
        self.directions = directions
        steady, basis = linalg.eigh(steady_noise, fresh_noise)
        self._steady_noise, self._whitening = np.maximum(steady, 0), basis.conj()
        self.responses = self._whitening.T @ directions.responses(sounded)
        """Complex (M, H): the soundings that each hypothesis expects, before its own phase."""
        self.prepare()

    def __call__(self, mean_soundings: np.ndarray, counts: np.ndarray) -> Sight:
        """The estimate from soundings (B, M), each of which is the mean of so many slots."""
        soundings = mean_soundings[:, None] @ self._whitening
        return self.fit(soundings, 1 / counts[:, None, None] + self._steady_noise)

    @abstractmethod
    def prepare(self) -> None:
        """Work out what every `fit` needs."""

    @abstractmethod
    def fit(self, soundings: np.ndarray, noise: np.ndarray) -> Sight:
        """The estimate from `soundings` (B, 1, M), whose entries have independent errors of the variances `noise`."""


class Nearest(SightEstimator):
    """The hypothesis and the phase that fit the soundings best, taken for the truth."""

    def prepare(self) -> None:
        self._conjugates, self._powers = self.responses.conj(), squared(self.responses)

    def matches(self, soundings: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each hypothesis (B, H): its correlation with the soundings, and its log-likelihood at its best phase."""
        correlations = ((soundings / noise) @ self._conjugates)[:, 0]
        return correlations, 2 * np.sqrt(squared(correlations)) - ((1 / noise) @ self._powers)[:, 0]

    def fit(self, soundings: np.ndarray, noise: np.ndarray) -> Sight:
        correlations, likelihoods = self.matches(soundings, noise)
        best = likelihoods.argmax(axis=1)
        phases = np.angle(correlations[np.arange(len(best)), best])
        mean = np.exp(1j * phases)[:, None] * self.directions.lines(best)
        return Sight(mean, lambda thetas: np.zeros(thetas.shape[:2]))


class Located(Nearest):
    """The posterior over all hypotheses, and over the phase.

    Given a hypothesis with the correlation c, the phase has a von Mises distribution. So the hypothesis's likelihood
    has the factor I₀(2|c|), and the mean of its phasor has the size I₁(2|c|) / I₀(2|c|).
    """

    def fit(self, soundings: np.ndarray, noise: np.ndarray) -> Sight:
        directions = self.directions
        correlations, likelihoods = self.matches(soundings, noise)
        likelihoods -= likelihoods.max(axis=1, keepdims=True)
        likely = likelihoods > -_NEGLIGIBLE_NATS
        sharpness = 2 * abs(correlations[likely])
        bessel = special.i0e(sharpness)
        chances, phasors = np.zeros_like(likelihoods), np.zeros_like(correlations)
        chances[likely] = np.exp(likelihoods[likely]) * bessel
        chances *= directions.prior
        chances /= chances.sum(axis=1, keepdims=True)
        phasors[likely] = special.i1e(sharpness) / bessel * np.exp(1j * np.angle(correlations[likely]))
        mean, spectrum = directions.mix(chances * phasors), directions.spectrum(chances)

        def variance(thetas: np.ndarray) -> np.ndarray:
            return directions.mean_power(spectrum, thetas) - squared(thetas @ mean[..., None])[..., 0]

        return Sight(mean, variance)


class LinearSight(SightEstimator):
    """The best linear estimate for a user who may be anywhere in the area."""

    def prepare(self) -> None:
        weighted = self.responses.conj() * self.directions.prior
        self._cross, self._covariance = self.directions.mix(weighted).T, self.responses @ weighted.T
        self._spectrum = self.directions.spectrum(self.directions.prior[None])

    def fit(self, soundings: np.ndarray, noise: np.ndarray) -> Sight:
        gain = self._cross @ np.linalg.inv(self._covariance + noise * np.eye(len(self._covariance)))

        def variance(thetas: np.ndarray) -> np.ndarray:
            explained = ((thetas @ gain) * (thetas @ self._cross).conj()).real.sum(axis=-1)
            return self.directions.mean_power(self._spectrum, thetas) - explained

        return Sight((gain @ soundings.mT)[..., 0], variance)


ESTIMATORS: dict[str, type[SightEstimator]] = {"located": Located, "nearest": Nearest, "lmmse": LinearSight}
"""By name, the best first."""
