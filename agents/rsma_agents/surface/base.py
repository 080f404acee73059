"""What the surface's agents share."""

from abc import abstractmethod

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_agents.radio.forecasting import Info, Observation, refusing
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.radio.optimizer.samples import N_SAMPLES
from rsma_gym.surface.knowledge.base import Knowledge
from rsma_gym.surface.knowledge.tracking import build_tracker
from rsma_gym.surface.optimizer.search import precoder_optimizer
from rsma_gym.surface.optimizer.task import Draws, Plan, Task, check_memory
from rsma_gym.surface.problem import SurfaceProblem


class SurfaceAgent(BatchAgent):
    """An agent of the surface family."""

    kind = "surface"
    problem: SurfaceProblem


class PlanningAgent(SurfaceAgent):
    """Keeps track of the paths, and plans each slot on samples of their error, which it draws once in each episode.

    Subclasses write `plan`.

    Args:
        rate_splitting: False sends no common stream and changes nothing else, which is the fair SDMA baseline.
        estimator: On soundings: "located", "nearest" or "lmmse". By default the first of those that applies.
        memory: False forgets the episode's earlier slots, and goes by the newest observation.
        n_samples: How many samples of the channels a plan is fitted to.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        estimator: str | None = None,
        memory: bool = True,
        n_samples: int = N_SAMPLES,
    ) -> None:
        super().__init__(env, seed)
        problem = self.problem
        self.precoder_search = precoder_optimizer(problem.objective, problem.max_power, rate_splitting)
        n_samples = checks.integer("n_samples", n_samples, 2) * (not self.is_sure())
        sizes = self.n_lanes, problem.n_users, problem.n_antennas
        with refusing():
            check_memory(*sizes, problem.n_elements, problem.n_soundings, n_samples, self.precoder_search)
            self.tracker = build_tracker(problem, self.n_lanes, estimator, memory)
        self._draws = Draws.blank(*sizes, n_samples) if n_samples else None

    def is_sure(self) -> bool:
        """Whether it knows the paths exactly, and so needs no samples."""
        return self.problem.is_exact

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        self.tracker.start(lanes, self.lanes_of(obs))
        if self._draws is not None:
            for lane in lanes:
                self._draws.draw(lane, self.streams.generators[lane])

    def update(self, obs: Observation, info: Info) -> None:
        self.tracker.update(np.arange(self.n_lanes), self.lanes_of(obs))

    def knowledge(self, obs: Observation) -> Knowledge:
        """What it knows of the coming slot's paths."""
        return self.tracker.knowledge(obs)

    def choose(self, obs: Observation) -> np.ndarray:
        problem, knowledge = self.problem, self.knowledge(self.lanes_of(obs))
        task = Task(problem.objective, problem.max_power, problem.elements, problem.sides, knowledge, self._draws)
        return problem.setting_action(*self.plan(task))

    @abstractmethod
    def plan(self, task: Task) -> Plan:
        """What to play in each lane."""
