"""The forecast of a batch of episodes, from a predictor, a covariance and fades that each episode learns anew."""

import math
from collections.abc import Mapping

import numpy as np

from rsma_gym.core import checks
from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.numerics.threads import one_thread
from rsma_gym.radio.belief import Belief, EstimateModel, Forecast
from rsma_gym.radio.forecast import prediction, spectrum
from rsma_gym.radio.forecast.beamspace import Beamspace
from rsma_gym.radio.forecast.covariance import MOST_MODES, Covariance
from rsma_gym.radio.forecast.fades import Fades
from rsma_gym.radio.forecast.learning import Fit, Learner
from rsma_gym.radio.forecast.prediction import predict

_SLOTS_KEPT = 128  # beside the delay; older ones are forgotten, so that a long episode's slots all cost the same
_GROWTH_BETWEEN_FITS = 1 / 5  # of the slots kept; fits take most of the time, and more of them gain under 1%
# The most that a fit holds at once, in copies of the estimates.
_COPIES_IN_A_FIT, _COPIES_WITH_SPECTRA = 7, 32

Observation = Mapping[str, np.ndarray]


class Forecaster:
    """Call `start` after a reset and `update` after a step. Observations have the lanes first.

    Each lane is fitted on its own, whenever its estimates have grown by enough. The fits are held in arrays with the
    lanes first, so that the slots between fits serve all lanes at once.
    """

    def __init__(self, model: EstimateModel, n_lanes: int) -> None:
        self._model, self._lead = model, max(model.csi_delay, 1)
        users, n_antennas = (n_lanes, model.n_users), model.n_antennas
        self._beamspace = Beamspace(model.array_shape or (1, n_antennas))
        self._spectrum = spectrum.Spectrum(self._beamspace, self._lead) if _has_spectrum(model) else None
        self._learners: dict[int, Learner] = {}

        self._is_learned = np.zeros(users, bool)  # the users whose estimates are worth learning from
        self._noise = np.zeros(users)
        self._recent = np.zeros((*users, _SLOTS_KEPT + model.csi_delay, n_antennas), complex)  # the oldest first
        self._n_kept, self._n_unused = np.zeros(n_lanes, np.int64), np.zeros(n_lanes, np.int64)

        self._is_fitted, self._has_fades = np.zeros(users, bool), np.zeros(users, bool)
        self._n_fitted, self._any_fades = 0, False
        self._filters = np.zeros((*users, n_antennas, _most_weights(model)), complex)
        self._orders, self._group_sizes = np.zeros(n_lanes, np.int64), np.ones(n_lanes, np.int64)
        modes = *users, min(n_antennas - 1, MOST_MODES)
        self._covariance = Covariance(np.ones(users), np.ones(modes), np.zeros((*modes, n_antennas), complex))
        self._fade_gains, self._fade_shares = np.ones(users), np.full(users, 0.5)  # read only where `_has_fades`

    @staticmethod
    def n_bytes(model: EstimateModel, n_lanes: int) -> int:
        """What it takes: each lane's estimates, filters and modes, and the work of fitting one lane."""
        n_slots = _SLOTS_KEPT + model.csi_delay
        n_copies = _COPIES_WITH_SPECTRA if _has_spectrum(model) else _COPIES_IN_A_FIT
        n_rows = n_lanes * (n_slots + 3 * _most_weights(model) + 6 * MOST_MODES) + n_copies * n_slots
        return 16 * n_rows * model.n_users * model.n_antennas

    def start(self, lanes: np.ndarray, obs: Observation) -> None:
        """Forget all but the first observation's estimates in `lanes`."""
        errors = self._model.csi_errors_at(obs["mean_gains"][lanes])
        # With σ² = 1 every estimate is zero, and an estimate that is exact and fresh needs no forecast.
        self._is_learned[lanes] = is_learned = (errors < 1) & ((errors > 0) | (self._model.csi_delay > 0))
        self._noise[lanes] = np.divide(errors, 1 - errors, out=np.zeros_like(errors), where=is_learned)
        for lane in lanes.tolist():
            noise = self._noise[lane, self._is_learned[lane]]
            self._learners[lane] = Learner(self._model, self._lead, noise, self._spectrum)
        self._n_kept[lanes] = 0
        self._take_in(lanes, obs, self._recent.shape[2])
        self._refit(lanes)

    def update(self, lanes: np.ndarray, obs: Observation) -> None:
        """Take in the newest estimates of `lanes`."""
        self._take_in(lanes, obs, 1)
        is_due = np.empty(len(lanes), bool)
        if _count_slot(lanes, self._n_kept, self._model.csi_delay, self._n_unused, is_due):
            self._refit(lanes[is_due])

    def forecast(self, obs: Observation) -> Forecast:
        """What is known of the coming slot in each lane."""
        if not self._n_fitted:
            return Forecast(*self._model.belief(obs), np.zeros_like(self._covariance.directions))
        means, covariance = self._foretell()
        scales = np.sqrt(obs["mean_gains"], dtype=float) * self._is_fitted
        modes = self._beamspace.antennas(covariance.modes()) * scales[..., None, None]
        return Forecast(*self._scaled(obs, means, covariance.floor), modes)

    def belief(self, obs: Observation) -> Belief:
        """The forecast, with its error spread evenly over the antennas."""
        if not self._n_fitted:
            return self._model.belief(obs)
        means, covariance = self._foretell()
        variances = np.empty(covariance.floor.shape)
        _spread(covariance.floor, covariance.powers, self._model.n_antennas, variances)
        return self._scaled(obs, means, variances)

    def _take_in(self, lanes: np.ndarray, obs: Observation, n_slots: int) -> None:
        """Keep the last `n_slots` estimates of `lanes`."""
        beams = self._beamspace.beams(self._model.estimates({"estimates": obs["estimates"][:, -n_slots:]}))
        _append(lanes, beams, np.array(obs["mean_gains"], float), self._noise, self._recent, self._n_kept)

    @one_thread()
    def _refit(self, lanes: np.ndarray) -> None:
        self._is_fitted[lanes] = self._has_fades[lanes] = False
        for lane in lanes.tolist():
            recent = self._recent[lane, self._is_learned[lane], : self._n_kept[lane]]
            if len(recent) and (fit := self._learners[lane].fit(recent, int(self._n_unused[lane]))):
                self._keep(lane, fit)
        self._n_unused[lanes] = 0
        self._n_fitted, self._any_fades = int(np.count_nonzero(self._is_fitted)), bool(self._has_fades.any())

    def _keep(self, lane: int, fit: Fit) -> None:
        """Write a lane's fit into the arrays."""
        users, (predictor, covariance, fades) = self._is_learned[lane], fit
        self._is_fitted[lane] = users
        self._filters[lane, users, :, : predictor.filters.shape[2]] = predictor.filters
        self._orders[lane], self._group_sizes[lane] = predictor.order, predictor.n_beams

        floor, powers, directions = (part[lane] for part in self._covariance)
        floor[users] = covariance.floor
        powers[...], directions[...] = floor[:, None], 0
        if n_modes := covariance.powers.shape[1]:
            powers[users, :n_modes], directions[users, :n_modes] = covariance.powers, covariance.directions
        if fades:
            self._has_fades[lane], self._fade_gains[lane], self._fade_shares[lane] = users, fades.gain, fades.share

    def _foretell(self) -> tuple[np.ndarray, Covariance]:
        """The coming slot's means and covariance, in beams and for a gain of 1. They hold only where `_is_fitted`."""
        if self._model.csi_delay:
            means, covariance = self._predicted(0), self._covariance
        else:
            means, covariance = self._covariance.observe(self._predicted(1), self._newest(), self._noise)
        return self._with_fades(means, covariance) if self._any_fades else (means, covariance)

    def _predicted(self, age: int) -> np.ndarray:
        """The beams (lanes, K, L) that the filters foretell without the last `age` estimates."""
        beams = np.empty(self._filters.shape[:3], complex)
        _predict_lanes(self._filters, self._orders, self._group_sizes, self._recent, self._n_kept, age, beams)
        return beams

    def _newest(self) -> np.ndarray:
        """The newest estimates, as beams (lanes, K, L)."""
        return self._recent[np.arange(len(self._recent)), :, self._n_kept - 1]

    @one_thread()
    def _with_fades(self, means: np.ndarray, covariance: Covariance) -> tuple[np.ndarray, Covariance]:
        """The same, except for the users whose newest estimate shows that they are blocked."""
        users, newest, gains = self._has_fades, self._newest(), self._fade_gains
        surprises, noise = (newest - self._predicted(self._lead))[users, None], self._noise[users]
        if_clear = Covariance(*(part[users] for part in self._covariance)).log_density(surprises, noise)
        fades = Fades(gains[users, None], self._fade_shares[users, None])
        is_blocked = np.zeros_like(users)
        is_blocked[users] = fades.blocked(newest[users, None], noise, if_clear)[:, 0]

        correlation = self._model.delay_correlation
        trust = correlation * gains / (gains + self._noise)
        means = np.where(is_blocked[..., None], trust[..., None] * newest, means)
        floor = np.where(is_blocked, gains * (1 - correlation * trust), covariance.floor)
        powers = np.where(is_blocked[..., None], floor[..., None], covariance.powers)
        return means, Covariance(floor, powers, covariance.directions)

    def _scaled(self, obs: Observation, beams: np.ndarray, variances: np.ndarray) -> Belief:
        """The belief by antenna and at each user's mean gain. A user without a fit gets the newest estimate's rule."""
        if self._n_fitted == self._is_fitted.size:
            belief = Belief(np.empty_like(beams), np.empty_like(variances))
        else:
            belief = self._model.belief(obs)
        gains = np.array(obs["mean_gains"], float)
        _scale(self._is_fitted, self._beamspace.antennas(beams), variances, gains, *belief)
        return belief


def wanted_forecaster(model: EstimateModel, n_lanes: int, forecast: bool | None) -> Forecaster | None:
    """The forecaster that an argument `forecast` asks for, if it asks for one."""
    if not model.wants_forecast(forecast):
        return None
    n_bytes = Forecaster.n_bytes(model, n_lanes)
    checks.fits_in_memory(f"the forecasts of {n_lanes} lanes", n_bytes, "lower num_envs, or give forecast=False")
    return Forecaster(model, n_lanes)


def _has_spectrum(model: EstimateModel) -> bool:
    return model.n_antennas <= spectrum.MOST_ANTENNAS


def _most_weights(model: EstimateModel) -> int:
    """The most weights that the filter of one beam can have."""
    if not _has_spectrum(model):
        return prediction.MOST_ORDER
    return spectrum.MOST_ORDER * spectrum.group_size(model.n_antennas)


@kernel
def _append(
    lanes: np.ndarray, beams: np.ndarray, gains: np.ndarray, noise: np.ndarray, recent: np.ndarray, n_kept: np.ndarray
) -> None:
    """Add estimates `beams` (lanes, slots, K, L) to `recent`, scaled to a gain of 1. The oldest make room."""
    _, n_new, n_users, n_antennas = beams.shape
    for lane in lanes:
        n_dropped = max(n_kept[lane] + n_new - recent.shape[2], 0)
        n_old = n_kept[lane] - n_dropped
        for user in range(n_users):
            kept = recent[lane, user]
            for slot in range(n_old if n_dropped else 0):
                for i in range(n_antennas):
                    kept[slot, i] = kept[np.uint64(slot + n_dropped), i]
            scale = (1 + noise[lane, user]) / math.sqrt(gains[lane, user])
            for slot in range(n_new):
                for i in range(n_antennas):
                    kept[n_old + slot, i] = scale * beams[lane, slot, user, i]
        n_kept[lane] = n_old + n_new


@kernel
def _count_slot(lanes: np.ndarray, n_kept: np.ndarray, delay: int, n_unused: np.ndarray, is_due: np.ndarray) -> bool:
    """Count one more slot that no fit has used, and mark which of `lanes` are due a fit. Returns whether any is."""
    is_any_due = False
    for n in range(len(lanes)):
        n_unused[lanes[n]] += 1
        is_due[n] = n_unused[lanes[n]] >= _GROWTH_BETWEEN_FITS * (n_kept[lanes[n]] - delay)
        is_any_due |= is_due[n]
    return is_any_due


@fast_kernel
def _predict_lanes(
    filters: np.ndarray,
    orders: np.ndarray,
    group_sizes: np.ndarray,
    recent: np.ndarray,
    n_kept: np.ndarray,
    age: int,
    beams: np.ndarray,
) -> None:
    for lane in range(len(beams)):
        newest = n_kept[lane] - 1 - age
        for user in range(beams.shape[1]):
            predict(filters[lane, user], orders[lane], group_sizes[lane], recent[lane, user], newest, beams[lane, user])


@kernel
def _spread(floor: np.ndarray, powers: np.ndarray, n_antennas: int, variances: np.ndarray) -> None:
    """Write each user's mean variance over the antennas, from those parts of a `Covariance`."""
    for lane in range(len(floor)):
        for user in range(floor.shape[1]):
            excess = 0.0
            for mode in range(powers.shape[2]):
                excess += max(powers[lane, user, mode] - floor[lane, user], 0.0)
            variances[lane, user] = floor[lane, user] + excess / n_antennas


@kernel
def _scale(
    is_fitted: np.ndarray,
    unit_means: np.ndarray,
    unit_variances: np.ndarray,
    gains: np.ndarray,
    means: np.ndarray,
    variances: np.ndarray,
) -> None:
    """Write the fitted users' `means` and `variances`, from those for a gain of 1."""
    for lane in range(len(gains)):
        for user in range(gains.shape[1]):
            if is_fitted[lane, user]:
                variances[lane, user] = gains[lane, user] * unit_variances[lane, user]
                for i in range(means.shape[2]):
                    means[lane, user, i] = math.sqrt(gains[lane, user]) * unit_means[lane, user, i]
