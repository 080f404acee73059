"""Our agent: it learns how the predictor errs, and plans on the expected weights."""

import math
from typing import Any, NamedTuple

import numpy as np

from rsma_agents.streaming.planned import PlanningAgent
from rsma_agents.streaming.scatter import expected_weights, lattice
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.streaming.planner import ITERATIONS, PRICE_FLOOR
from rsma_gym.video.sphere import clip_pitch, wrap

# A forecast's record: four regressors, then the predictor's value, the corrected one and the reach.
_N_REGRESSORS = 4
_RAW, _CORRECTED, _REACH = range(_N_REGRESSORS, _N_REGRESSORS + 3)
_REST_SPEED = math.radians(40)  # per second: errors grow with the speed plus this
_PRIOR_RESIDUALS = 3.0

# A head that is left alone: by axis, the time in which it slows by a factor of e and the part of its angle that it
# gives up per second; and the part of its last change of speed that it repeats.
_COAST_S, _LEVELLING, _FOLLOW_THROUGH = (0.9, 0.6), (0.0, 0.2), 0.4
_COAST_PRIOR = 0.7  # the weight of coasting, against the predictor, before any evidence
_COAST_SCALE = 6.0  # predictors differ widely, so that regressor is scaled up to escape the ridge quickly


class _ErrorModels(NamedTuple):
    """One regression for each lane, depth and axis, which are the leading axes of the first three arrays."""

    coefficients: np.ndarray
    covariance: np.ndarray
    residuals: np.ndarray
    """The sum of their sizes, and their count."""
    pending: np.ndarray
    """By lane, frame in a ring, depth and axis: the record of a forecast whose pose is not yet known."""
    recent: np.ndarray
    """(lanes, 3, 2): the known poses, newest first."""
    slot: np.ndarray
    delay: int


class Calibrated(PlanningAgent):
    """For each depth, and for yaw and pitch apart, learns the mean and the spread of the predictor's error.

    The mean is a ridge regression on the gap between the prediction and coasting, on the head's speed and
    acceleration and on its pitch, with the weight of `prior_samples` observations on its start. The rest is
    taken as Laplace noise. Its scale grows with the head's speed, and is the mean residual so far, starting from
    `prior_error_deg_per_s`.

    The planner takes values as final, though most of a deep frame's uncertainty will be gone before its last
    slot. So the noise counts by `spread` as far as it remains at depth 0, and by `early_spread` beyond that.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        prior_samples: float = 40.0,
        prior_error_deg_per_s: float = 15.0,
        spread: float = 0.6,
        early_spread: float = 0.2,
        price_floor: float = PRICE_FLOOR,
        iterations: int = ITERATIONS,
    ) -> None:
        super().__init__(env, seed, price_floor, iterations)
        problem = self.problem
        self._prior_samples = checks.positive("prior_samples", prior_samples)
        self._prior_error = math.radians(checks.positive("prior_error_deg_per_s", prior_error_deg_per_s))
        self._spread = checks.number("spread", spread, 0)
        self._early_spread = checks.number("early_spread", early_spread, 0)
        depths = problem.max_window + 1
        self._errors = lattice(lambda level: math.copysign(math.log(1 - 2 * abs(level - 0.5)), level - 0.5))

        per_model = (self.n_lanes, depths, 2)
        self._models = _ErrorModels(
            coefficients=np.zeros((*per_model, _N_REGRESSORS)),
            covariance=np.zeros((*per_model, _N_REGRESSORS, _N_REGRESSORS)),
            residuals=np.zeros((*per_model, 2)),
            pending=np.zeros((self.n_lanes, depths + problem.pose_delay, depths, 2, _REACH + 1)),
            recent=np.zeros((self.n_lanes, 3, 2)),
            slot=np.zeros(self.n_lanes, np.int64),
            delay=problem.pose_delay,
        )
        self._predicted = np.zeros(per_model)
        self._pose = np.zeros((self.n_lanes, 2))

    def start(self, lanes: np.ndarray, obs: dict[str, np.ndarray], info: dict[str, Any]) -> None:
        super().start(lanes, obs, info)
        models = self._models
        models.recent[lanes] = self.lanes_of(obs["pose"])[lanes, None]
        models.slot[lanes], models.coefficients[lanes] = 0, 0
        models.coefficients[lanes, ..., 0] = _COAST_PRIOR / _COAST_SCALE
        models.covariance[lanes] = np.eye(_N_REGRESSORS) / self._prior_samples
        models.residuals[lanes] = _PRIOR_RESIDUALS * np.array([self._prior_error / (2 * _REST_SPEED), 1])

    def values(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        self._predicted[...] = obs["predicted"]
        centres, scales = np.empty((2, *self._predicted.shape))
        _forecast(self._models, self._predicted, self.problem.slot_s, centres, scales)
        scales = self._spread * scales[:, :1] + self._early_spread * np.maximum(scales - scales[:, :1], 0)
        return expected_weights(self.problem.grid, centres, scales, self._errors)

    def update(self, obs: dict[str, np.ndarray], info: dict[str, Any]) -> None:
        self._pose[...] = obs["pose"]
        _fit(self._models, self._pose)


@kernel
def _coast(angle: float, speed: float, speed_before: float, ahead_s: float, axis: int) -> float:
    drift = (speed + _FOLLOW_THROUGH * (speed - speed_before)) * _COAST_S[axis] * -math.expm1(-ahead_s / _COAST_S[axis])
    return angle * (1 - _LEVELLING[axis] * min(ahead_s, 2.0)) + drift


@kernel
def _forecast(
    models: _ErrorModels, predicted: np.ndarray, slot_s: float, centres: np.ndarray, scales: np.ndarray
) -> None:
    """Write each corrected pose and its error's scale.

    Regressors and errors are in units of `reach`, how far the head could go by then, so that all are near 1.
    """
    coefficients, residuals, pending = models.coefficients, models.residuals, models.pending
    recent, slot, delay = models.recent, models.slot, models.delay
    for lane in range(len(slot)):
        for axis in range(2):
            last = wrap(recent[lane, 0, axis] - recent[lane, 1, axis]) / slot_s
            before = wrap(recent[lane, 1, axis] - recent[lane, 2, axis]) / slot_s
            for depth in range(predicted.shape[1]):
                ahead_s = (depth + min(delay, slot[lane])) * slot_s
                reach = ahead_s * (_REST_SPEED + abs(last))
                record = pending[lane, (slot[lane] + depth) % pending.shape[1], depth, axis]
                centre = record[_RAW] = predicted[lane, depth, axis]
                record[_REACH] = reach
                if reach > 0:
                    gap = wrap(_coast(recent[lane, 0, axis], last, before, ahead_s, axis) - centre)
                    record[0] = _COAST_SCALE * gap / reach
                    record[1] = last * ahead_s / reach
                    record[2] = (last - before) * ahead_s / reach
                    record[3] = recent[lane, 0, 1] * min(ahead_s, 1.0) / reach if axis else 0.0
                    for i in range(_N_REGRESSORS):
                        centre += reach * coefficients[lane, depth, axis, i] * record[i]
                centres[lane, depth, axis] = record[_CORRECTED] = clip_pitch(centre) if axis else centre
                scales[lane, depth, axis] = reach * residuals[lane, depth, axis, 0] / residuals[lane, depth, axis, 1]


@kernel
def _fit(models: _ErrorModels, pose: np.ndarray) -> None:
    """A step of recursive least squares for each forecast of the frame whose `pose` has just become known."""
    coefficients, covariance, residuals = models.coefficients, models.covariance, models.residuals
    pending, recent, slot, delay = models.pending, models.recent, models.slot, models.delay
    gain = np.empty(_N_REGRESSORS)
    for lane in range(len(slot)):
        slot[lane] += 1
        for axis in range(2):
            recent[lane, 2, axis], recent[lane, 1, axis] = recent[lane, 1, axis], recent[lane, 0, axis]
            recent[lane, 0, axis] = pose[lane, axis]
        frame = slot[lane] - delay
        for depth in range(0 if delay else 1, min(frame + 1, pending.shape[2]) if frame > 0 else 0):
            for axis in range(2):
                record = pending[lane, frame % pending.shape[1], depth, axis]
                weights, spread = coefficients[lane, depth, axis], covariance[lane, depth, axis]
                truth, reach = recent[lane, 0, axis], record[_REACH]
                residuals[lane, depth, axis, 0] += abs(wrap(truth - record[_CORRECTED])) / reach
                residuals[lane, depth, axis, 1] += 1
                surprise, variance = wrap(truth - record[_RAW]) / reach, 1.0
                for i in range(_N_REGRESSORS):
                    gain[i] = 0.0
                    for j in range(_N_REGRESSORS):
                        gain[i] += spread[i, j] * record[j]
                    variance += record[i] * gain[i]
                    surprise -= weights[i] * record[i]
                for i in range(_N_REGRESSORS):
                    weights[i] += gain[i] * surprise / variance
                    for j in range(_N_REGRESSORS):
                        spread[i, j] -= gain[i] * gain[j] / variance
