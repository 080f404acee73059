"""What the beamforming agents share."""

from abc import abstractmethod

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_agents.radio.forecasting import Forecasting, refusing
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.core import checks
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.forecast.forecaster import Forecaster
from rsma_gym.radio.optimizer.blocks import check_memory
from rsma_gym.radio.optimizer.samples import Errors
from rsma_gym.radio.optimizer.search import Optimizer, SplitGrid

Observation = dict[str, np.ndarray]
Info = dict[str, np.ndarray]


class BeamformingAgent(BatchAgent):
    """Subclasses write `precoders`."""

    kind = "beamforming"
    problem: BeamformingProblem

    def choose(self, obs: Observation) -> np.ndarray:
        return self.problem.action(self.precoders(self.lanes_of(obs)))

    @abstractmethod
    def precoders(self, obs: Observation) -> np.ndarray:
        """Complex (lanes, L, K+1), for an observation that has the lanes first."""


class ForecastingAgent(BeamformingAgent, Forecasting):
    """Learns to forecast the channel if `forecast` is true, and by default where the estimates are old."""

    def belief(self, obs: Observation) -> Belief:
        """What it takes the coming slot's channels to be."""
        return (self.forecaster or self.problem).belief(obs)


class SearchingAgent(ForecastingAgent):
    """Searches for the precoder that is best on samples of the channel's error, which it draws once in each episode."""

    def prepare(self, search: Optimizer | SplitGrid, n_samples: int | None, other_bytes: int = 0) -> None:
        """Make room for the samples of `search`, if it fits in memory beside the forecast and `other_bytes`.

        An agent that knows the true channel gives None for `n_samples`.
        """
        problem = self.problem
        shape = self.n_lanes, problem.n_users, problem.n_antennas
        n_samples = 0 if n_samples is None else checks.integer("n_samples", n_samples, 2) * (not problem.is_exact)
        if self.forecaster:
            other_bytes += Forecaster.n_bytes(problem, self.n_lanes)
        with refusing():
            check_memory(shape, n_samples, search.n_precoders(*shape[1:]), other_bytes)
        self.errors = Errors.blank(*shape, n_samples) if n_samples else None

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        super().start(lanes, obs, info)
        if self.errors is not None:
            for lane in lanes:
                self.errors.draw(lane, self.streams.generators[lane])
