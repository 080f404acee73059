"""A plainer linear estimate than the estimator `"lmmse"`, to set beside a published one."""

import numpy as np

from rsma_agents.core.suite import NotApplicableError
from rsma_agents.radio.forecasting import Observation
from rsma_agents.surface.optimizing import Direct
from rsma_gym import AnyEnv
from rsma_gym.surface.elements import coefficients
from rsma_gym.surface.knowledge.base import Knowledge
from rsma_gym.surface.paths import to_planes

_N_PLACES = 4096  # over which the paths' covariance is averaged


class PerAntenna(Direct):
    """Estimates each antenna's paths from that antenna's soundings of one slot, and optimises as if that were exact.

    It does not use that the surface's signal arrives at all antennas in one known beam. It sends no common stream.
    """

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed, rate_splitting=False, estimator="lmmse", memory=False)
        problem, site = self.problem, self.problem.site
        if site is None or site.placement.area is None or problem.elements.transmits:
            raise NotApplicableError("PerAntenna needs a reflecting surface, and users who are drawn in an area")
        places, steady = site.placement.area.grid(_N_PLACES), problem.steady_shares[1]
        lines = np.sqrt(steady * site.mean_gains(places)[:, 1:]) * site.surface.steering(places) * site.incoming
        direct, other = problem.typical_gains[0]
        covariance = np.diag([direct, *[(1 - steady) * other] * problem.n_elements]).astype(complex)
        covariance[1:, 1:] += lines.T @ lines.conj() / _N_PLACES
        sounded = coefficients(problem.elements, problem.sounded)[:, 0]
        cross = covariance @ sounded.conj().T
        self._gain = cross @ np.linalg.inv(sounded @ cross + problem.sounding_noise * np.eye(problem.n_soundings))

    def is_sure(self) -> bool:
        return True

    def knowledge(self, obs: Observation) -> Knowledge:
        return Knowledge(to_planes(self._gain @ self.problem.soundings(obs)))
