"""For full queues: an optimised precoder, and the rates that should deliver the most over it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from rsma_agents.core.suite import NotApplicableError
from rsma_agents.scheduling.base import Info, Observation, SchedulingAgent
from rsma_agents.scheduling.tuned import tuned_constants
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.radio.beams import squared
from rsma_gym.radio.belief import Belief, Forecast
from rsma_gym.radio.decoding import Decoding, build_decoding
from rsma_gym.radio.objectives import user_rates
from rsma_gym.radio.optimizer.blocks import check_memory
from rsma_gym.radio.optimizer.samples import N_SAMPLES, Errors, unit_errors
from rsma_gym.radio.optimizer.search import Optimizer
from rsma_gym.radio.rates import rates_by_user
from rsma_gym.radio.settings import DecodingSettings
from rsma_gym.scheduling.problem import MAX_RATE
from rsma_gym.scheduling.scheduler import Scheduler

_N_STARTS, _N_STEPS = 3, 30
_N_TRIALS = 200
_CAUTION = 2.0  # for the objectives that it is not tuned on
_COMMON_OUTAGES = np.array([0, 0.01, 0.02, 0.04, 0.07, 0.12, 0.2])  # the common rates tried, by how often one fails
_LEAST_SERVED = 0.1  # a user with a lower private rate need not decode the common stream
_CODE_FAILURE = 0.02  # what is allowed for a short code's own failures
_MARGIN = 1 - 1e-4  # an action is rounded to single precision


class Direct(SchedulingAgent):
    """Forecasts the channel, optimises the precoder, and then picks the rates on samples of what is left unknown.

    The optimiser makes every user decode the common stream. So for the sum-rate, the precoder of `Scheduler`, which
    does not, competes on the same samples.

    Args:
        rate_splitting: False sends no common stream and changes nothing else.
        forecast: False learns nothing, and goes by the newest estimate.
        caution: The precoder is fitted to errors of this many times their variance.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        forecast: bool = True,
        caution: float | None = None,
    ) -> None:
        super().__init__(env, seed, forecast)
        problem, splitting = self.problem, checks.flag("rate_splitting", rate_splitting)
        if problem.has_frames:
            raise NotApplicableError("direct knows nothing of frames; it is for traffic='full'")
        tuned = tuned_constants(problem, "direct", splitting)["caution"] if problem.objective.is_sum_rate else _CAUTION
        self._caution = checks.number("caution", tuned if caution is None else caution, 0, 100)
        receivers = DecodingSettings(sic_error=problem.sic_error)
        if problem.blocklength:
            receivers = replace(receivers, blocklength=problem.blocklength, error_probability=_CODE_FAILURE)
        self._decoding = build_decoding(receivers)
        objective = replace(problem.objective, decoding=self._decoding)
        self._optimizer = Optimizer(
            objective, problem.max_power, "rsma" if splitting else "sdma", "direct", _N_STARTS, _N_STEPS
        )
        shape = self.n_lanes, problem.n_users, problem.n_antennas
        check_memory(shape, N_SAMPLES, self._optimizer.n_precoders(*shape[1:]), 0)
        self._scheduler = Scheduler(problem, self.n_lanes, splitting)
        self._errors = Errors.blank(*shape, N_SAMPLES)
        self._trials = np.zeros((self.n_lanes, problem.n_users, _N_TRIALS, 2 * problem.n_antennas), complex)

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        super().start(lanes, obs, info)
        for lane in lanes:
            self._errors.draw(lane, self.streams.generators[lane])
            self._trials[lane] = unit_errors(self.streams.generators[lane], *self._trials.shape[1:])

    def knowledge(self, obs: Observation) -> Forecast:
        """All that it knows of the coming slot's channels."""
        return self.forecaster.forecast(obs) if self.forecaster else without_modes(self.problem.belief(obs))

    def choose(self, obs: Observation) -> np.ndarray:
        obs, problem = self.lanes_of(obs), self.problem
        means, variances, modes = known = self.knowledge(obs)
        cautious = Forecast(means, self._caution * variances, np.sqrt(self._caution) * modes)
        candidates = [self._optimizer.solve(cautious, self._errors if variances.any() else None)]
        pooled = not problem.objective.is_sum_rate
        if not pooled:
            self._scheduler.observe(obs, known.belief())
            candidates.append(problem.precoder(self._scheduler.action(1.0)))

        n_antennas, n_modes = means.shape[-1], modes.shape[-2]
        channels = means[:, :, None] + np.sqrt(variances)[..., None, None] * self._trials[..., :n_antennas]
        channels += self._trials[..., n_antennas : n_antennas + n_modes] @ modes
        actions, values = [], []
        for precoders in candidates:
            gains = squared(channels @ precoders[:, None]).swapaxes(1, 2)
            *rates, value = best_rates(gains, self._decoding, pooled, problem.objective.split)
            actions.append(problem.action(precoders, *np.clip(_MARGIN * np.array(rates), 0, MAX_RATE)))
            values.append(value)
        return np.array(actions)[np.argmax(values, axis=0), np.arange(self.n_lanes)]


def without_modes(belief: Belief) -> Forecast:
    """The same, as a forecast whose error has no stronger directions."""
    n_lanes, n_users, n_antennas = belief.means.shape
    return Forecast(*belief, np.zeros((n_lanes, n_users, 0, n_antennas), complex))


def best_rates(
    gains: np.ndarray,
    decoding: Decoding,
    pooled: bool,
    split: Callable[[np.ndarray, np.ndarray], np.ndarray] = user_rates,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The common parts and the private rates (B, K) with the most mean goodput over gains (B, samples, K, K+1).

    That goodput (B,) comes third. The common rate goes to the user who decodes it most often, or if `pooled` is shared
    as `split` shares it.
    """
    decoding = decoding._replace(success=1.0)
    common, cleared = (each.swapaxes(1, 2) for each in rates_by_user(gains, decoding))
    buried = rates_by_user(gains, decoding._replace(sic_error=1.0))[1].swapaxes(1, 2)
    n_problems, n_users, n_samples = common.shape
    is_served = pooled | (cleared.mean(axis=-1, keepdims=True) > _LEAST_SERVED)
    weakest = np.where(is_served, common, common.max(axis=1, keepdims=True)).min(axis=1)
    tried = np.sort(weakest)[:, (_COMMON_OUTAGES * n_samples).astype(int)]
    removed = common[:, None] >= tried[..., None, None]
    # Each sample's capacity is a rate worth trying, and the samples from it upwards decode it.
    capacities = np.sort(np.where(removed, cleared[:, None], buried[:, None]))
    goodputs = capacities * np.arange(n_samples, 0, -1) / n_samples
    chances = removed.mean(axis=-1)
    values = goodputs.max(axis=-1).sum(axis=-1) + tried * (chances.mean(axis=-1) if pooled else chances.max(axis=-1))
    best = np.arange(n_problems), values.argmax(axis=1)
    private = np.take_along_axis(capacities[best], goodputs[best].argmax(axis=-1, keepdims=True), axis=-1)[..., 0]
    if pooled:
        return split(tried[best], private) - private, private, values[best]
    return tried[best][:, None] * np.eye(n_users)[chances[best].argmax(axis=-1)], private, values[best]
