"""The agent: one `Learner` for each lane."""

from typing import Any

import numpy as np

from rsma_agents.precoding.base import SensingAgent
from rsma_agents.precoding.covariance.learner import Learner, Shared
from rsma_gym import AnyEnv
from rsma_gym.core import InputError, checks
from rsma_gym.numerics.threads import one_thread


class Covariance(SensingAgent):
    """Fits a model of each user's channel to the sensed gains, and plans on draws from it.

    Args:
        window: About how many of the latest slots the covariance of a user who stands still is fitted to. That of
            a moving user is fitted to fewer.
        effort: Scales the number of draws, and with it the time taken.
        tracking: False ignores what the fading in one slot says about the next. Moving users are still followed.
    """

    reads_observations = True

    def __init__(
        self, env: AnyEnv, seed: int | None = None, window: int = 1000, effort: float = 1.0, tracking: bool = True
    ) -> None:
        super().__init__(env, seed)
        self._shared = Shared(
            self.problem,
            checks.integer("window", window, 1, 100_000),
            checks.number("effort", effort, 0.1, 30),
            checks.flag("tracking", tracking),
        )
        checks.fits_in_memory(
            f"covariances for {self.n_lanes} lanes of {self.problem.n_antennas} antennas",
            self._shared.n_bytes(self.n_lanes),
            "lower num_envs or n_antennas, give tracking=False, or use pbr",
        )
        self.learners: dict[int, Learner] = {}

    @one_thread()
    def start(self, lanes: np.ndarray, obs: np.ndarray, info: dict[str, Any]) -> None:
        for lane in lanes.tolist():
            sweep = self.sweep(info, "sweep_gains", lane)
            self.learners[lane] = Learner(self._shared, self.streams.generators[lane], sweep)

    def choose(self, obs: np.ndarray) -> np.ndarray:
        return np.array([self.learners[lane].choose() for lane in range(self.n_lanes)])

    def update(self, obs: np.ndarray, info: dict[str, Any]) -> None:
        sensed, chosen = np.reshape(info["sensed"], (self.n_lanes, -1)).tolist(), np.ravel(info["chosen"]).tolist()
        gains = np.array(obs).reshape(self.n_lanes, self.problem.n_sensed, self.problem.n_users, -1)
        for lane, learner in self.learners.items():
            if min(sensed[lane]) < 0 or max(sensed[lane]) >= self.problem.n_precoders:
                raise InputError(f"sensed={sensed[lane]} is not in this agent's codebook; use the env it was made for")
            learner.update(sensed[lane], gains[lane], chosen[lane])
