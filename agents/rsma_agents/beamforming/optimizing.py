"""The agents that optimise a precoder in every slot."""

from typing import get_args

import numpy as np

import rsma_gym
from rsma_agents.beamforming.base import Info, Observation, SearchingAgent
from rsma_agents.beamforming.fairness import Fairness, fair_weights
from rsma_agents.core.suite import NotApplicableError
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.radio.belief import Belief, Forecast
from rsma_gym.radio.forecast.kalman import KalmanFilter
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer.samples import N_SAMPLES
from rsma_gym.radio.optimizer.search import Method, Optimizer, Scheme

_COPIES_OF_MODES = 8  # as the oracle is told them, keeps them and searches with them


def _scheme(rate_splitting: bool) -> Scheme:
    return "rsma" if checks.flag("rate_splitting", rate_splitting) else "sdma"


class _Optimizing(SearchingAgent):
    scheme: Scheme
    method: Method = "direct"

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        n_samples: int | None = N_SAMPLES,
        n_starts: int = 3,
        n_steps: int = 30,
        forecast: bool | None = None,
        fairness: Fairness | None = None,
    ) -> None:
        super().__init__(env, seed, forecast)
        problem, objective = self.problem, self.problem.objective
        self._fairness = checks.choice("fairness", fairness, [None, *get_args(Fairness)])
        if fairness:
            if objective.user_weights:
                raise NotApplicableError("fairness sets the users' weights itself; leave out either it or user_weights")
            objective = Objective(decoding=objective.decoding)
        self._optimizer = Optimizer(
            objective, problem.max_power, self.scheme, self.method, n_starts, n_steps, pooled=bool(fairness)
        )
        if objection := self._optimizer.objection(problem.n_users):
            raise NotApplicableError(objection)
        self.prepare(self._optimizer, n_samples)
        self._totals = np.zeros((self.n_lanes, problem.n_users))

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        super().start(lanes, obs, info)
        self._totals[lanes] = 0

    def update(self, obs: Observation, info: Info) -> None:
        super().update(obs, info)
        if self._fairness:
            self._totals += np.asarray(info["user_rates"])

    def knowledge(self, obs: Observation) -> Belief | Forecast:
        """All that it knows of the coming slot's channels."""
        return self.forecaster.forecast(obs) if self.forecaster else self.belief(obs)

    def precoders(self, obs: Observation) -> np.ndarray:
        weights = fair_weights(self._fairness, self._totals) if self._fairness else None
        return self._optimizer.solve(self.knowledge(obs), self.errors, weights)


class WMMSE(_Optimizing):
    """Sample-average WMMSE for the sum-rate, with no common stream."""

    scheme, method = "sdma", "wmmse"


class SplitWMMSE(_Optimizing):
    """Sample-average WMMSE for the sum-rate, with a common stream."""

    scheme, method = "rsma", "wmmse"


class NOMA(_Optimizing):
    """For two users: the weaker one has no private stream, and its message is the common one."""

    scheme = "noma"


class Direct(_Optimizing):
    """Learns the channel, then maximises the env's own objective on samples of what is left unknown.

    Args:
        rate_splitting: False sends no common stream and changes nothing else, which is the fair SDMA baseline.
        n_samples: How many samples of the channel a precoder is fitted to.
        n_starts: How many starting precoders are improved. Each serves another number of users privately.
        n_steps: The most precoders that are tried from each start.
        forecast: False learns nothing, and goes by the newest estimate.
        fairness: "max-min" or "proportional" pursues that of the episode's mean rates, in place of the reward.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        n_samples: int = N_SAMPLES,
        n_starts: int = 3,
        n_steps: int = 30,
        forecast: bool = True,
        fairness: Fairness | None = None,
    ) -> None:
        self.scheme = _scheme(rate_splitting)
        super().__init__(env, seed, n_samples, n_starts, n_steps, forecast, fairness)


class Oracle(_Optimizing):
    """Is told the statistics of the episode's fading, but sees only the estimates. It searches harder than `direct`."""

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        n_samples: int = 2 * N_SAMPLES,
        n_starts: int = 4,
        n_steps: int = 60,
        fairness: Fairness | None = None,
    ) -> None:
        self.scheme, self._truth = _scheme(rate_splitting), rsma_gym.privileged(env)
        super().__init__(env, seed, n_samples, n_starts, n_steps, False, fairness)
        if (told := self._truth.statistics()) is None:
            raise NotApplicableError(
                "oracle needs fixed statistics: channel='rayleigh' or 'clustered', and no blockage"
            )
        self.prepare(self._optimizer, n_samples, _COPIES_OF_MODES * told.covariance.directions.nbytes)
        self._filter = KalmanFilter(self.problem)

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        super().start(lanes, obs, info)
        self._filter.start(lanes, self.lanes_of(obs), self._truth.statistics())

    def update(self, obs: Observation, info: Info) -> None:
        super().update(obs, info)
        self._filter.update(np.arange(self.n_lanes), self.lanes_of(obs))

    def knowledge(self, obs: Observation) -> Forecast:
        return self._filter.forecast()


class Genie(_Optimizing):
    """The optimiser of `direct` on the true channel. It finds a good local optimum, not a proven bound."""

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        n_starts: int = 3,
        n_steps: int = 150,
        fairness: Fairness | None = None,
    ) -> None:
        self.scheme = _scheme(rate_splitting)
        super().__init__(env, seed, None, n_starts, n_steps, False, fairness)
        self._truth = rsma_gym.privileged(env)

    def knowledge(self, obs: Observation) -> Belief:
        channels = self._truth.channels()
        return Belief(channels, np.zeros(channels.shape[:2]))
