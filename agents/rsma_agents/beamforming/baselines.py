"""Precoders in closed form."""

import math

import numpy as np

from rsma_agents.beamforming.base import BeamformingAgent, ForecastingAgent, Observation, SearchingAgent
from rsma_gym import AnyEnv
from rsma_gym.radio.beams import matched_beams, private_beams, random_precoders, single_user_streams, with_no_common
from rsma_gym.radio.optimizer.samples import N_SAMPLES
from rsma_gym.radio.optimizer.search import SplitGrid


def _precoders(private: np.ndarray, power: float) -> np.ndarray:
    """Precoders (lanes, L, K+1) that give each of the `private` beams (lanes, K, L) this power."""
    return math.sqrt(power) * with_no_common(private).swapaxes(1, 2)


class MRT(ForecastingAgent):
    """Maximum-ratio transmission: each user's matched beam, with equal powers and no common stream."""

    def precoders(self, obs: Observation) -> np.ndarray:
        problem = self.problem
        return _precoders(matched_beams(self.belief(obs).means), problem.max_power / problem.n_users)


class RZF(ForecastingAgent):
    """Zero-forcing, regularised for the noise and the estimates' error, with equal powers and no common stream."""

    def precoders(self, obs: Observation) -> np.ndarray:
        problem = self.problem
        return _precoders(private_beams(*self.belief(obs), problem.max_power), problem.max_power / problem.n_users)


class SingleUser(ForecastingAgent):
    """All the power on the matched beam of the user whose estimate is the strongest."""

    def precoders(self, obs: Observation) -> np.ndarray:
        return _precoders(single_user_streams(self.belief(obs).means), self.problem.max_power)


class SplitRZF(SearchingAgent):
    """The beams of `rzf` and a common beam, with the split of power that is best for the objective in each slot."""

    def __init__(
        self, env: AnyEnv, seed: int | None = None, n_samples: int = N_SAMPLES, forecast: bool | None = None
    ) -> None:
        super().__init__(env, seed, forecast)
        self._grid = SplitGrid(self.problem.objective, self.problem.max_power)
        self.prepare(self._grid, n_samples)

    def precoders(self, obs: Observation) -> np.ndarray:
        return self._grid.solve(self.belief(obs), self.errors)


class RandomPrecoder(BeamformingAgent):
    """Independent Gaussian entries, at full power."""

    def precoders(self, obs: Observation) -> np.ndarray:
        problem = self.problem
        return random_precoders(self.streams.generators, (problem.n_antennas, problem.n_users + 1), problem.max_power)
