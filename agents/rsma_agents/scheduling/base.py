"""What the scheduling agents share."""

import numpy as np

from rsma_agents.radio.forecasting import Forecasting
from rsma_gym import AnyEnv
from rsma_gym.scheduling.problem import SchedulingProblem

Observation = dict[str, np.ndarray]
Info = dict[str, np.ndarray]


class SchedulingAgent(Forecasting):
    """Learns to forecast the channel if `forecast` is true, and by default where the env shows a `history`."""

    kind = "scheduling"
    problem: SchedulingProblem


class RandomAction(SchedulingAgent):
    """Uniform over the action space."""

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed, forecast=False)

    def choose(self, obs: Observation) -> np.ndarray:
        shape = self.problem.action_space.shape
        return 2 * np.array([rng.random(shape, np.float32) for rng in self.streams.generators]) - 1
