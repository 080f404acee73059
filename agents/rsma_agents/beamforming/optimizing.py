"""The agents that optimise a precoder in every slot."""

import numpy as np

import rsma_gym
from rsma_agents.beamforming.base import Observation, SearchingAgent
from rsma_agents.core.suite import NotApplicableError
from rsma_gym import AnyEnv
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.core import checks
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.forecast import Forecaster
from rsma_gym.radio.optimizer.samples import N_SAMPLES
from rsma_gym.radio.optimizer.search import Method, Optimizer, Scheme


def _optimizer(problem: BeamformingProblem, scheme: Scheme, method: Method, n_starts: int, n_steps: int) -> Optimizer:
    optimizer = Optimizer(problem.objective, problem.max_power, scheme, method, n_starts, n_steps)
    if objection := optimizer.objection(problem.n_users):
        raise NotApplicableError(objection)
    return optimizer


def _scheme(rate_splitting: bool) -> Scheme:
    return "rsma" if checks.flag("rate_splitting", rate_splitting) else "sdma"


class _OnNewestEstimate(SearchingAgent):
    scheme: Scheme
    method: Method

    def __init__(
        self, env: AnyEnv, seed: int | None = None, n_samples: int = N_SAMPLES, n_starts: int = 3, n_steps: int = 30
    ) -> None:
        super().__init__(env, seed)
        self.prepare(_optimizer(self.problem, self.scheme, self.method, n_starts, n_steps), n_samples)


class WMMSE(_OnNewestEstimate):
    """Sample-average WMMSE for the sum-rate, with no common stream."""

    scheme, method = "sdma", "wmmse"


class SplitWMMSE(_OnNewestEstimate):
    """Sample-average WMMSE for the sum-rate, with a common stream."""

    scheme, method = "rsma", "wmmse"


class NOMA(_OnNewestEstimate):
    """For two users and the sum-rate: the weaker user has no private stream, and its message is the common one."""

    scheme, method = "noma", "direct"


class Direct(SearchingAgent):
    """Learns to forecast the channel, then maximises the env's own objective on samples of what is left unknown.

    Args:
        rate_splitting: False sends no common stream and changes nothing else, which is the fair SDMA baseline.
        n_samples: How many samples of the channel a precoder is fitted to.
        n_starts: How many starting precoders are improved. Each serves another number of users privately.
        n_steps: The most precoders that are tried from each start.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        n_samples: int = N_SAMPLES,
        n_starts: int = 3,
        n_steps: int = 30,
    ) -> None:
        super().__init__(env, seed)
        optimizer = _optimizer(self.problem, _scheme(rate_splitting), "direct", n_starts, n_steps)
        self.prepare(optimizer, n_samples, Forecaster.n_bytes(self.problem, self.n_lanes))
        self._forecaster = Forecaster(self.problem, self.n_lanes)

    def start(self, lanes: np.ndarray, obs: Observation, info: dict[str, object]) -> None:
        super().start(lanes, obs, info)
        self._forecaster.start(lanes, self.lanes_of(obs))

    def belief(self, obs: Observation) -> Belief:
        return self._forecaster.belief(obs)

    def update(self, obs: Observation, info: dict[str, object]) -> None:
        self._forecaster.update(self.lanes_of(obs))


class Genie(SearchingAgent):
    """The optimiser of `direct` on the true channel. It finds a good local optimum, not a proven bound."""

    def __init__(
        self, env: AnyEnv, seed: int | None = None, rate_splitting: bool = True, n_starts: int = 3, n_steps: int = 150
    ) -> None:
        super().__init__(env, seed)
        self.prepare(_optimizer(self.problem, _scheme(rate_splitting), "direct", n_starts, n_steps), None)
        self._truth = rsma_gym.privileged(env)

    def belief(self, obs: Observation) -> Belief:
        channels = self._truth.channels()
        return Belief(channels, np.zeros(channels.shape[:2]))
