"""The forecast of a batch of episodes, from a predictor, a covariance and fades that each episode learns anew."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from rsma_gym.core import checks
from rsma_gym.numerics.threads import one_thread
from rsma_gym.radio.beams import squared
from rsma_gym.radio.belief import Belief, EstimateModel, Forecast
from rsma_gym.radio.forecast import prediction, spectrum
from rsma_gym.radio.forecast.beamspace import Beamspace
from rsma_gym.radio.forecast.covariance import MOST_MODES, Covariance, learn_covariance
from rsma_gym.radio.forecast.fades import Fades, learn_fades

_SLOTS_KEPT = 128  # beside the delay; older ones are forgotten, so that a long episode's slots all cost the same
_GROWTH_BETWEEN_FITS = 1 / 8  # of the slots kept

Observation = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class _Fit:
    """What one episode has learned."""

    predictor: prediction.Predictor
    covariance: Covariance
    """Of what the predictor misses."""
    fades: Fades | None


class Forecaster:
    """Call `start` after a reset and `update` after a step. Observations have the lanes first."""

    def __init__(self, model: EstimateModel, n_lanes: int) -> None:
        self._model, self._lead = model, max(model.csi_delay, 1)
        self._beamspace = Beamspace(model.array_shape or (1, model.n_antennas))
        self._learned = np.zeros((n_lanes, model.n_users), bool)  # the users whose estimates are worth learning from
        self._noise = np.zeros((n_lanes, model.n_users))
        self._recent = np.zeros((n_lanes, model.n_users, _SLOTS_KEPT + model.csi_delay, model.n_antennas), complex)
        self._n_kept, self._n_unused = np.zeros((2, n_lanes), int)
        self._fits: dict[int, _Fit] = {}
        self._blenders: dict[int, spectrum.Blender] = {}

    @staticmethod
    def n_bytes(model: EstimateModel, n_lanes: int) -> int:
        """What it takes: each lane's estimates, errors and modes, and one lane's tables of examples."""
        n_slots = _SLOTS_KEPT + model.csi_delay
        n_rows = n_lanes * (3 * n_slots + 6 * MOST_MODES) + 4 * (prediction.MOST_ORDER + 1) * n_slots
        return 16 * n_rows * model.n_users * model.n_antennas

    def start(self, lanes: np.ndarray, obs: Observation) -> None:
        """Forget all but the first observation's estimates in `lanes`."""
        errors = self._model.csi_errors_at(obs["mean_gains"][lanes])
        # With σ² = 1 every estimate is zero, and an estimate that is exact and fresh needs no forecast.
        self._learned[lanes] = learned = (errors < 1) & ((errors > 0) | (self._model.csi_delay > 0))
        self._noise[lanes] = np.divide(errors, 1 - errors, out=np.zeros_like(errors), where=learned)
        shown = self._scaled(obs, lanes, self._recent.shape[2])
        self._recent[lanes, :, -shown.shape[2] :], self._n_kept[lanes] = shown, shown.shape[2]
        for lane in lanes.tolist():
            self._blenders.pop(lane, None)
        self._refit(lanes)

    def update(self, lanes: np.ndarray, obs: Observation) -> None:
        """Take in the newest estimates of `lanes`."""
        self._recent[lanes, :, :-1] = self._recent[lanes, :, 1:]
        self._recent[lanes, :, -1:] = self._scaled(obs, lanes, 1)
        self._n_kept[lanes] = np.minimum(self._n_kept[lanes] + 1, self._recent.shape[2])
        self._n_unused[lanes] += 1
        n_examples = self._n_kept[lanes] - self._model.csi_delay
        self._refit(lanes[self._n_unused[lanes] >= _GROWTH_BETWEEN_FITS * n_examples])

    @one_thread()
    def forecast(self, obs: Observation) -> Forecast:
        """What is known of the coming slot in each lane."""
        means, variances = self._model.belief(obs)
        n_lanes, n_users, n_antennas = means.shape
        modes = np.zeros((n_lanes, n_users, min(n_antennas - 1, MOST_MODES), n_antennas), complex)
        for lane, fit in self._fits.items():
            users = self._users(lane)
            gains = obs["mean_gains"][lane, users].astype(float)
            mean, floor, learned = self._apply(fit, self._recent[lane, users], self._noise[lane, users])
            rows = self._beamspace.antennas(np.concatenate([mean[:, None], learned], axis=1))
            rows *= np.sqrt(gains)[:, None, None]
            means[lane, users], variances[lane, users] = rows[:, 0], floor * gains
            modes[lane, users, : learned.shape[1]] = rows[:, 1:]
        return Forecast(means, variances, modes)

    def belief(self, obs: Observation) -> Belief:
        """The forecast, with its error spread evenly over the antennas."""
        return self.forecast(obs).belief()

    def _users(self, lane: int) -> np.ndarray | slice:
        """An index of the lane's users who are learned. For all of them it is a slice, which copies nothing."""
        return slice(None) if self._learned[lane].all() else self._learned[lane]

    def _scaled(self, obs: Observation, lanes: np.ndarray, n_slots: int) -> np.ndarray:
        """The last `n_slots` estimates, as beams (lanes, users, slots, L)."""
        estimates = self._model.estimates(obs)[lanes, -n_slots:].swapaxes(1, 2)
        scales = (1 + self._noise[lanes]) / np.sqrt(obs["mean_gains"][lanes], dtype=float)
        return self._beamspace.beams(estimates * scales[..., None, None])

    @one_thread()
    def _refit(self, lanes: np.ndarray) -> None:
        for lane in lanes.tolist():
            if self._learned[lane].any() and (fit := self._fit(lane)):
                self._fits[lane] = fit
            else:
                self._fits.pop(lane, None)
        self._n_unused[lanes] = 0

    def _learn_predictor(
        self, lane: int, recent: np.ndarray, noise: np.ndarray, correlation: float
    ) -> prediction.Predictor | None:
        shared = prediction.learn_predictor(recent, self._lead, noise, correlation)
        if shared is None or self._model.n_antennas > spectrum.MOST_ANTENNAS:
            self._blenders.pop(lane, None)
            return shared
        blender = self._blenders.setdefault(lane, spectrum.Blender(self._beamspace, self._lead, noise))
        return blender.blend(recent, self._n_unused[lane], shared)

    def _fit(self, lane: int) -> _Fit | None:
        """What the lane's kept estimates show, or None if they show nothing beyond the newest estimate's rule."""
        model, users = self._model, self._users(lane)
        noise, recent = self._noise[lane, users], self._recent[lane, users, -self._n_kept[lane] :]
        correlation = model.delay_correlation if model.csi_delay else 0.0
        learned = self._learn_predictor(lane, recent, noise, correlation)
        if learned is None:
            factors = correlation / (1 + noise)
            predictor = prediction.fixed_predictor(recent, self._lead, factors if model.csi_delay else None)
            variances, least = 1 - correlation * factors, np.zeros_like(noise)
        else:
            # Even a channel that stands still is known no better than the mean of all its estimates tells.
            predictor, least = learned, noise / (noise + recent.shape[1])
            variances = np.maximum(squared(learned.errors).mean(axis=(1, 2)) - noise, noise / (noise + learned.order))
        errors = predictor.errors
        shaped = learn_covariance(errors, noise, least, model.array_shape is not None)
        covariance = shaped or Covariance.white(variances, model.n_antennas)
        fades = learn_fades(
            recent[:, recent.shape[1] - errors.shape[1] :], noise, covariance.log_density(errors, noise)
        )
        return _Fit(predictor, covariance, fades) if learned or shaped or fades else None

    def _apply(self, fit: _Fit, recent: np.ndarray, noise: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """One lane's part of a `Forecast`, in beams and for a gain of 1."""
        newest = recent[:, -1]
        expected = fit.predictor.predict(recent[:, : -self._lead])
        if self._model.csi_delay:
            mean, covariance = fit.predictor.predict(recent), fit.covariance
        else:
            mean, covariance = fit.covariance.observe(expected, newest, noise)
        if fit.fades is None:
            return mean, covariance.floor, covariance.modes()

        if_clear = fit.covariance.log_density((newest - expected)[:, None], noise)
        blocked = fit.fades.blocked(newest[:, None], noise, if_clear)
        gain, correlation = fit.fades.gain, self._model.delay_correlation
        trust = correlation * gain / (gain + noise)
        return (
            np.where(blocked, trust[:, None] * newest, mean),
            np.where(blocked[:, 0], gain * (1 - correlation * trust), covariance.floor),
            covariance.modes() * ~blocked[..., None],
        )


def wanted_forecaster(model: EstimateModel, n_lanes: int, forecast: bool | None) -> Forecaster | None:
    """The forecaster that an argument `forecast` asks for, if it asks for one."""
    if not model.wants_forecast(forecast):
        return None
    n_bytes = Forecaster.n_bytes(model, n_lanes)
    checks.fits_in_memory(f"the forecasts of {n_lanes} lanes", n_bytes, "lower num_envs, or give forecast=False")
    return Forecaster(model, n_lanes)
