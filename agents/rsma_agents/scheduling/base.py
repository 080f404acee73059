"""What the scheduling agents share."""

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.radio.forecast.forecaster import Forecaster
from rsma_gym.scheduling.problem import SchedulingProblem

Observation = dict[str, np.ndarray]
Info = dict[str, np.ndarray]


class SchedulingAgent(BatchAgent):
    """Learns to forecast the channel if `forecast` is true, and by default where the env shows a `history`."""

    kind = "scheduling"
    problem: SchedulingProblem

    def __init__(self, env: AnyEnv, seed: int | None = None, forecast: bool | None = None) -> None:
        super().__init__(env, seed)
        self.forecaster = None
        if self.problem.wants_forecast(forecast):
            checks.fits_in_memory("the forecast", Forecaster.n_bytes(self.problem, self.n_lanes), "give forecast=False")
            self.forecaster = Forecaster(self.problem, self.n_lanes)

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        if self.forecaster:
            self.forecaster.start(lanes, self.lanes_of(obs))

    def update(self, obs: Observation, info: Info) -> None:
        if self.forecaster:
            self.forecaster.update(np.arange(self.n_lanes), self.lanes_of(obs))


class RandomAction(SchedulingAgent):
    """Uniform over the action space."""

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed, forecast=False)

    def choose(self, obs: Observation) -> np.ndarray:
        shape = self.problem.action_space.shape
        return 2 * np.array([rng.random(shape, np.float32) for rng in self.streams.generators]) - 1
