"""What the beamforming agents share."""

from abc import abstractmethod
from typing import Any

import numpy as np

from rsma_agents.beamforming.optimizer.samples import Errors
from rsma_agents.core.agent import BatchAgent
from rsma_gym import AnyEnv
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.core import checks

Observation = dict[str, np.ndarray]


class BeamformingAgent(BatchAgent):
    """Subclasses write `precoders`."""

    kind = "beamforming"
    problem: BeamformingProblem

    def choose(self, obs: Observation) -> np.ndarray:
        return self.problem.action(self.precoders(self.lanes_of(obs)))

    @abstractmethod
    def precoders(self, obs: Observation) -> np.ndarray:
        """Complex (lanes, L, K+1), for an observation that has the lanes first."""


class SamplingAgent(BeamformingAgent):
    """Judges a precoder on samples of the channel's error, which it draws once in each episode."""

    def __init__(self, env: AnyEnv, seed: int | None, n_samples: int) -> None:
        super().__init__(env, seed)
        problem = self.problem
        sizes = problem.n_users, problem.n_antennas, checks.integer("n_samples", n_samples, 2)
        exact = problem.csi_error == 0 and problem.csi_delay == 0
        self.errors = None if exact else Errors.blank(self.n_lanes, *sizes)

    def start(self, lanes: np.ndarray, obs: Observation, info: dict[str, Any]) -> None:
        if self.errors is not None:
            for lane in lanes:
                self.errors.draw(lane, self.streams.generators[lane])
