"""The agents that optimise the setting as well as the precoder."""

import numpy as np

import rsma_gym
from rsma_agents.core.suite import NotApplicableError
from rsma_agents.radio.forecasting import Observation
from rsma_agents.surface.base import PlanningAgent
from rsma_gym import AnyEnv
from rsma_gym.radio.optimizer.samples import N_SAMPLES
from rsma_gym.surface.knowledge.base import Knowledge, Told
from rsma_gym.surface.optimizer.search import N_STARTS, N_STEPS, Method, SurfaceOptimizer
from rsma_gym.surface.optimizer.task import Plan, Task
from rsma_gym.surface.paths import to_planes


class Direct(PlanningAgent):
    """Maximises the env's own objective over the setting and the precoder together, from the settings of `aligned`.

    Args:
        rate_splitting: False sends no common stream and changes nothing else, which is the fair SDMA baseline.
        estimator: On soundings: "located", "nearest" or "lmmse". By default the first of those that applies.
        memory: False forgets the episode's earlier slots, and goes by the newest observation.
        n_samples: How many samples of the channels a plan is fitted to.
        n_starts: How many of the starting settings are improved.
        n_steps: The most points that one climb tries. Climbs are repeated until they gain nothing more.
    """

    method: Method = "joint"

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        estimator: str | None = None,
        memory: bool = True,
        n_samples: int = N_SAMPLES,
        n_starts: int = N_STARTS,
        n_steps: int = N_STEPS,
    ) -> None:
        super().__init__(env, seed, rate_splitting, estimator, memory, n_samples)
        self._optimizer = SurfaceOptimizer(self.precoder_search, self.method, n_starts, n_steps)

    def plan(self, task: Task) -> Plan:
        return self._optimizer.solve(task, self.problem.sounded)


class Alternating(Direct):
    """Improves the precoder and the setting in turn, until a round gains under 10⁻⁴. All else is as in `direct`."""

    method = "alternating"


class Oracle(Direct):
    """Is told each user's lines of sight and mean gains, but not the slot. It searches harder than `direct`."""

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        n_samples: int = 2 * N_SAMPLES,
        n_starts: int = 2 * N_STARTS,
        n_steps: int = N_STEPS,
    ) -> None:
        super().__init__(env, seed, rate_splitting, None, False, n_samples, n_starts, n_steps)
        if self.problem.site is None:
            raise NotApplicableError("oracle is told the lines of sight, and your own channel has none")
        self._truth = rsma_gym.privileged(env)

    def knowledge(self, obs: Observation) -> Knowledge:
        return self.tracker.knowledge(obs, Told(self._truth.lines_of_sight(), self._truth.mean_gains()))


class Genie(Direct):
    """The optimiser of `direct` on the true paths. It finds a good local optimum, not a proven bound."""

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        rate_splitting: bool = True,
        n_starts: int = N_STARTS,
        n_steps: int = N_STEPS,
    ) -> None:
        super().__init__(env, seed, rate_splitting, None, False, N_SAMPLES, n_starts, n_steps)
        self._truth = rsma_gym.privileged(env)

    def is_sure(self) -> bool:
        return True

    def knowledge(self, obs: Observation) -> Knowledge:
        return Knowledge(to_planes(self._truth.paths()))

    def plan(self, task: Task) -> Plan:
        return self._optimizer.solve(task, np.array(self.problem.sounded[:0]))
