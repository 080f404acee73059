"""What a base station knows of its channel estimates, and what it may believe of the channel."""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.beams import squared
from rsma_gym.radio.geometry import Shape
from rsma_gym.radio.places.budget import Budget
from rsma_gym.radio.places.placement import Placement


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


class ShrinkingError(NamedTuple):
    """An estimate's error that shrinks as its user's mean SNR P·g grows: σ² = min(1, (P·g)^−α)."""

    exponent: float
    """α"""
    max_power: float
    """P"""

    def at(self, mean_gains: ArrayLike) -> np.ndarray:
        """σ² for each of the mean gains g, which are over the noise."""
        return np.maximum(self.max_power * np.asarray(mean_gains, float), 1.0) ** -self.exponent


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
    csi_error: float | tuple[float, ...] | None
    """σ², whichever argument set it: one for all users, or one for each. None under `shrinking_error`."""
    csi_delay: int
    """How many slots old the newest estimate is."""
    history: int
    """How many estimates an observation shows."""
    delay_correlation: float
    """ρ, the correlation between a channel and the same `csi_delay` slots later."""
    _: KW_ONLY
    budget: Budget | None = None
    """`power_dbm` and `noise_dbm`, where they are in use. Powers are then in W."""
    placement: Placement | None = None
    """With `power_dbm` on a generated channel: the base station, the loss law, and the users' area or positions."""
    shrinking_error: ShrinkingError | None = None
    """With `power_dbm` and `csi_error_exponent`: the rule that sets σ² anew for each user and episode."""

    @property
    def csi_errors(self) -> np.ndarray:
        """Each user's σ², as (K,), where that is the same in every episode."""
        if self.csi_error is None:
            raise InputError("σ² follows each user's mean SNR here; use csi_errors_at(obs['mean_gains'])")
        return np.full(self.n_users, self.csi_error)

    def csi_errors_at(self, mean_gains: ArrayLike) -> np.ndarray:
        """Each user's σ² (..., K) in episodes that show these `mean_gains` (..., K)."""
        if self.shrinking_error:
            return self.shrinking_error.at(mean_gains)
        return np.full(np.shape(mean_gains), self.csi_error, float)

    @property
    def is_exact(self) -> bool:
        """Whether the newest estimate is always the coming slot's channel itself."""
        return self.csi_error is not None and not np.any(self.csi_error) and self.csi_delay == 0

    def wants_forecast(self, forecast: bool | None) -> bool:
        """What an argument `forecast` asks for. None asks for one where the estimates are old."""
        return self.csi_delay > 0 if forecast is None else checks.flag("forecast", forecast)

    def estimates(self, obs: Mapping[str, np.ndarray]) -> np.ndarray:
        """The observation's estimates as complex (history, K, L), the newest last."""
        return np.array(obs["estimates"], float, order="C").view(complex)[..., 0]

    def belief(self, obs: Mapping[str, np.ndarray]) -> Belief:
        """The coming slot by the newest estimate Ĥ alone: ρ·Ĥ, with an error of variance g·(1 − ρ²(1 − σ²))."""
        estimates, gains = np.ascontiguousarray(obs["estimates"]), np.ascontiguousarray(obs["mean_gains"])
        errors = self.shrinking_error.at(gains).ravel() if self.shrinking_error else np.array(self.csi_error, ndmin=1)
        shape = estimates.shape
        if shape[-3:] != (self.n_users, self.n_antennas, 2) or len(shape) < 4 or not shape[-4]:
            raise InputError(
                f"estimates of shape {shape} are not allowed; give the env's own observation, in which they are "
                f"(..., {self.history}, {self.n_users}, {self.n_antennas}, 2)"
            )
        means, variances = np.empty(shape[:-4] + shape[-3:-1], complex), np.empty(gains.shape)
        _believe(estimates, gains, self.delay_correlation, errors, means, variances)
        return Belief(means, variances)


@kernel
def _believe(
    estimates: np.ndarray,
    gains: np.ndarray,
    correlation: float,
    errors: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Write `EstimateModel.belief`. The flat `errors` repeat: there is one for all, for each user, or for each gain."""
    history, n_entries = estimates.shape[-4], means.shape[-2] * means.shape[-1]
    parts, flat_means = estimates.reshape(-1), means.reshape(-1)
    for lane in range(len(flat_means) // n_entries):
        newest = parts[2 * n_entries * (lane * history + history - 1) :]
        for i in range(n_entries):
            flat_means[lane * n_entries + i] = complex(correlation * newest[2 * i], correlation * newest[2 * i + 1])
    flat_gains, flat_variances = gains.reshape(-1), variances.reshape(-1)
    for i in range(len(flat_gains)):
        unknown = max(1 - correlation**2 * (1 - errors[i % len(errors)]), 0.0)
        flat_variances[i] = unknown * flat_gains[i]
