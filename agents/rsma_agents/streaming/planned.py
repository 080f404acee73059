"""Agents that value tiles and leave the rest to the shared planner."""

from abc import abstractmethod
from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_gym import AnyEnv
from rsma_gym.streaming.planner import ITERATIONS, PRICE_FLOOR, Planner
from rsma_gym.streaming.privileged import PoseAccess
from rsma_gym.streaming.problem import StreamingProblem


class PlanningAgent(BatchAgent):
    """`price_floor` and `iterations` are the planner's."""

    kind = "streaming"
    problem: StreamingProblem

    def __init__(
        self, env: AnyEnv, seed: int | None = None, price_floor: float = PRICE_FLOOR, iterations: int = ITERATIONS
    ) -> None:
        super().__init__(env, seed)
        self.planner = Planner(self.problem, self.n_lanes, price_floor, iterations)

    @abstractmethod
    def values(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        """Each tile's expected weight (lanes, W+1, rows, columns). `obs` has a lane axis."""

    def start(self, lanes: np.ndarray, obs: dict[str, np.ndarray], info: dict[str, Any]) -> None:
        self.planner.reset(lanes)

    def choose(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        obs = self.lanes_of(obs)
        return self.planner.allocate(self.values(obs) * (1 - obs["received"]), obs["link"])


class Predicted(PlanningAgent):
    """Plans on the weights of the predicted poses, as if they were certain."""

    def values(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        return self.problem.grid.weights(obs["predicted"])


class Reactive(PlanningAgent):
    """Sends frame t only, with the band split optimally."""

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed, iterations=1)  # no later slot needs a price

    def values(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        values = np.zeros(obs["received"].shape)
        values[:, 0] = self.problem.grid.weights(obs["predicted"][:, 0])
        return values


class Clairvoyant(PlanningAgent):
    """Plans on the true poses. It does not know the link's future, so it is a reference and not a bound."""

    def __init__(
        self, env: AnyEnv, seed: int | None = None, price_floor: float = PRICE_FLOOR, iterations: int = ITERATIONS
    ) -> None:
        super().__init__(env, seed, price_floor, iterations)
        self._poses: PoseAccess = rsma_gym.privileged(env)

    def values(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        return self.problem.grid.weights(self._poses.future_poses())
