"""What a base station knows of its channel estimates, and what it may believe of the channel."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rsma_gym.core import checks
from rsma_gym.radio.beams import squared
from rsma_gym.radio.geometry import Shape


class Belief(NamedTuple):
    """A channel as what is known of it, plus an error that is independent from one antenna to the next."""

    means: np.ndarray
    """Complex (..., K, L)."""
    variances: np.ndarray
    """(..., K): the variance of each user's error on one antenna."""


class Forecast(NamedTuple):
    """A `Belief` whose error is larger in some directions. A user's has the covariance variance·I + modesᴴ·modes."""

    means: np.ndarray
    """Complex (..., K, L)."""
    variances: np.ndarray
    """(..., K)"""
    modes: np.ndarray
    """Complex (..., K, R, L)."""

    def belief(self) -> Belief:
        """The same with the error spread evenly over the antennas."""
        return Belief(self.means, self.variances + squared(self.modes).sum(axis=(-2, -1)) / self.means.shape[-1])


@dataclass(frozen=True, eq=False)
class EstimateModel:
    """How an observation's `estimates` and `mean_gains` arise. The problem of a family that shows them inherits it."""

    n_antennas: int
    """L."""
    n_users: int
    """K."""
    array_shape: Shape | None
    """(rows, columns), or None where the geometry is not known."""
    gain_spread_db: float
    """The most by which an episode lowers a user's mean gain, in dB."""
    csi_error: float | tuple[float, ...]
    """σ², whichever argument set it: one for all users, or one for each."""
    csi_delay: int
    """How many slots old the newest estimate is."""
    history: int
    """How many estimates an observation shows."""
    delay_correlation: float
    """ρ, the correlation between a channel and the same `csi_delay` slots later."""

    @property
    def csi_errors(self) -> np.ndarray:
        """Each user's σ², as (K,)."""
        return np.full(self.n_users, self.csi_error)

    def wants_forecast(self, forecast: bool | None) -> bool:
        """What an argument `forecast` asks for. None asks for one where the estimates are old."""
        return self.csi_delay > 0 if forecast is None else checks.flag("forecast", forecast)

    def estimates(self, obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The observation's estimates as complex (history, K, L), the newest last."""
        return np.array(obs["estimates"], float, order="C").view(complex)[..., 0]

    def belief(self, obs: Mapping[str, np.ndarray]) -> Belief:
        """The coming slot by the newest estimate Ĥ alone: ρ·Ĥ, with an error of variance g·(1 − ρ²(1 − σ²))."""
        unknown = np.maximum(1 - self.delay_correlation**2 * (1 - np.asarray(self.csi_error)), 0.0)
        newest = self.estimates(obs)[..., -1, :, :]
        return Belief(self.delay_correlation * newest, unknown * np.asarray(obs["mean_gains"], float))
