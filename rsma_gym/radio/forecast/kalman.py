"""The best forecast there is, for one who is told the statistics of Gaussian fading."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rsma_gym.radio.belief import EstimateModel, Forecast
from rsma_gym.radio.forecast.covariance import Covariance


class FadingLaw(NamedTuple):
    """Each lane's channel is its mean plus a Gaussian part s, with s(t) = ρ·s(t − 1) + √(1 − ρ²)·new."""

    means: np.ndarray
    """Complex (lanes, K, L)."""
    covariance: Covariance
    """Of the Gaussian part."""
    slot_correlation: np.ndarray
    """(lanes,): ρ."""


class KalmanFilter:
    """Used like a `Forecaster`, except that `start` is told the statistics."""

    def __init__(self, model: EstimateModel) -> None:
        self._model = model
        self._lanes: dict[int, tuple[FadingLaw, np.ndarray, Covariance]] = {}

    def start(self, lanes: np.ndarray, obs: Mapping[str, np.ndarray], told: FadingLaw) -> None:
        """Begin anew in `lanes`. `told` covers all lanes."""
        for lane in lanes.tolist():
            covariance = Covariance(*(part[lane] for part in told.covariance))
            own = FadingLaw(told.means[lane], covariance, told.slot_correlation[lane])
            self._lanes[lane] = own, own.means, covariance
        for slot in range(self._model.history):
            self.update(lanes, obs, slot)

    def update(self, lanes: np.ndarray, obs: Mapping[str, np.ndarray], slot: int = -1) -> None:
        """Take in the estimates of `lanes` at this place in the observation's history."""
        errors = self._model.csi_errors_at(obs["mean_gains"])
        kept = np.maximum(1 - errors, np.finfo(float).eps)
        estimates, noise = self._model.estimates(obs)[:, slot] / kept[..., None], obs["mean_gains"] * errors / kept
        for lane in lanes.tolist():
            means, covariance = self._ahead(lane, 1)
            self._lanes[lane] = self._lanes[lane][0], *covariance.observe(means, estimates[lane], noise[lane])

    def forecast(self) -> Forecast:
        """What is known of the coming slot in each lane."""
        ahead = [self._ahead(lane, self._model.csi_delay) for lane in sorted(self._lanes)]
        parts = [(means, covariance.floor, covariance.modes()) for means, covariance in ahead]
        return Forecast(*map(np.array, zip(*parts, strict=True)))

    def _ahead(self, lane: int, n_slots: int) -> tuple[np.ndarray, Covariance]:
        told, means, known = self._lanes[lane]
        kept = told.slot_correlation**n_slots
        floor = kept**2 * known.floor + (1 - kept**2) * told.covariance.floor
        powers = kept**2 * known.powers + (1 - kept**2) * told.covariance.powers
        return told.means + kept * (means - told.means), Covariance(floor, powers, known.directions)
