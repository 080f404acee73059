"""The learner `gradient` in beamforming."""

from dataclasses import dataclass

import numpy as np
from gymnasium.vector import VectorEnv

import rsma_gym
from rsma_agents.beamforming.base import Observation
from rsma_agents.radio.forecasting import Forecasting
from rsma_agents.radio.gradient import Gradient, Known, NetworkAgent  # before torch itself: it says what to install
from rsma_agents.radio.networks import N_CHANGES, N_FEATURES, Round, Streams, Users, claims_of
from rsma_gym.beamforming.problem import BeamformingProblem

# isort: split
from torch import Tensor, nn

_N_ROUNDS = 3


class PrecoderNetwork(nn.Module):
    """Starts from `rzf` with a common beam. In each round it sees how the users would fare, and changes `Streams`."""

    def __init__(self, problem: BeamformingProblem) -> None:
        super().__init__()
        self._power, self._claims = problem.max_power, claims_of(problem.objective, problem.n_users)
        self.rounds = nn.ModuleList(Round(N_FEATURES, N_CHANGES) for _ in range(_N_ROUNDS))

    def forward(self, known: Known) -> Tensor:
        """Complex precoders (B, L, K+1)."""
        users = Users.of(self._power**0.5 * known["channels"], self._power * known["variances"])
        streams, overlaps, state = Streams.first(users), users.overlaps(), 0.0
        for each in self.rounds:
            state, changes = each(state, streams.describe(users, self._claims), overlaps)
            streams = streams.changed(users, changes)
        return self._power**0.5 * streams.precoder()


class PrecoderAgent(NetworkAgent, Forecasting):
    """Shows a network what `rs-rzf` believes of the channels, which is a forecast where the estimates are old."""

    kind = "beamforming"
    problem: BeamformingProblem

    def known(self, obs: Observation) -> dict[str, np.ndarray]:
        channels, variances = (self.forecaster or self.problem).belief(obs)
        shown = {"estimates": self.problem.estimates(obs), "mean_gains": obs["mean_gains"].astype(float)}
        return {"channels": channels, "variances": variances} | shown

    def action(self, output: Tensor) -> np.ndarray:
        return self.problem.action(output.numpy(force=True))


@dataclass(kw_only=True, eq=False)
class PrecoderGradient(Gradient):
    """Trains a network that returns precoders."""

    agent_class = PrecoderAgent
    own_network = PrecoderNetwork

    def truth(self, envs: VectorEnv) -> np.ndarray:
        return rsma_gym.privileged(envs).channels()

    def reward(self, problem: BeamformingProblem, truth: Tensor, output: Tensor) -> Tensor:
        return problem.reward(truth, output)
