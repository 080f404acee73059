"""Agents that take their settings from a simple rule, and optimise only the precoder."""

import numpy as np

from rsma_agents.core.suite import NotApplicableError
from rsma_agents.radio.forecasting import Observation
from rsma_agents.surface.base import PlanningAgent, SurfaceAgent
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.radio.beams import random_precoders
from rsma_gym.radio.optimizer.samples import N_SAMPLES
from rsma_gym.radio.optimizer.search import SplitGrid
from rsma_gym.surface.elements import random_settings
from rsma_gym.surface.optimizer.search import best_of
from rsma_gym.surface.optimizer.task import Plan, PrecoderSearch, Task


def _random_settings(agent: SurfaceAgent) -> np.ndarray:
    """One setting (lanes, 1, rows, N) for each lane, from that lane's own stream."""
    problem = agent.problem
    return np.array([random_settings(rng, problem.elements, 1, problem.n_elements) for rng in agent.streams.generators])


class RandomPhases(PlanningAgent):
    """New random phases in each slot, with the optimiser's precoder for them."""

    def plan(self, task: Task) -> Plan:
        return best_of(task, _random_settings(self), self.precoder_search)


class Aligned(PlanningAgent):
    """Aims the surface at each single user and at all of them, and plays the best of those settings.

    `precoder` is "direct" for the optimiser's precoder, or "rs-rzf" for that agent's, which is quicker.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        estimator: str | None = None,
        memory: bool = True,
        n_samples: int = N_SAMPLES,
        precoder: str = "direct",
    ) -> None:
        super().__init__(env, seed, rate_splitting, estimator, memory, n_samples)
        self._search: PrecoderSearch = self.precoder_search
        if checks.choice("precoder", precoder, ["direct", "rs-rzf"]) == "rs-rzf":
            self._search = SplitGrid(self.problem.objective, self.problem.max_power, rate_splitting)

    def plan(self, task: Task) -> Plan:
        return best_of(task, task.aimed(), self._search)


class BestSounding(PlanningAgent):
    """The best of the settings that were sounded, with the optimiser's precoder for what is known of it."""

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        estimator: str | None = None,
        memory: bool = True,
        n_samples: int = N_SAMPLES,
    ) -> None:
        super().__init__(env, seed, rate_splitting, estimator, memory, n_samples)
        if not self.problem.n_soundings:
            raise NotApplicableError("best-sounding needs soundings; give n_soundings, or use RSMA-RIS-Pilots-v0")

    def plan(self, task: Task) -> Plan:
        return best_of(task, task.for_each_lane(self.problem.sounded), self.precoder_search)


class Random(SurfaceAgent):
    """Random phases, and a precoder of independent Gaussian entries at full power."""

    def __init__(self, env: AnyEnv, seed: int | None = None, rate_splitting: bool = True) -> None:
        super().__init__(env, seed)
        self._rate_splitting = checks.flag("rate_splitting", rate_splitting)

    def choose(self, obs: Observation) -> np.ndarray:
        problem, generators = self.problem, self.streams.generators
        shape = problem.n_antennas, problem.n_users + 1
        precoders = random_precoders(generators, shape, problem.max_power, self._rate_splitting)
        return problem.setting_action(precoders, _random_settings(self)[:, 0])
