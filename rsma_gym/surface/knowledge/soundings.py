"""What is known of the paths where only the channels under a few settings are measured."""

import math
from collections.abc import Callable, Mapping

import numpy as np

from rsma_gym.core import checks
from rsma_gym.numerics.threads import one_thread
from rsma_gym.surface.elements import coefficients
from rsma_gym.surface.knowledge.base import ChannelError, Knowledge, Told, Tracker
from rsma_gym.surface.knowledge.directions import CELLS_PER_BEAM, Directions
from rsma_gym.surface.knowledge.linear import LinearEstimate
from rsma_gym.surface.knowledge.sight import ESTIMATORS, SightEstimator
from rsma_gym.surface.paths import to_planes
from rsma_gym.surface.problem import SurfaceProblem
from rsma_gym.surface.site import Site, sight_share

_PLACES_PER_CELL = 4  # of the whole grid of directions, of which an area covers only a part
_GRID_MISMATCH = 0.005  # the share of a line of sight's power by which the nearest hypothesis misses it
_BYTES_PER_CELL, _BYTES_PER_SOUNDING = 100, 16  # at most, in each lane or for each user


class SoundingTracker(Tracker):
    """The base of the two kinds of channel. `sounded` (K, M, 1 + N) holds each user's sounded coefficients."""

    def __init__(self, problem: SurfaceProblem, n_lanes: int, memory: bool) -> None:
        n_users, n_soundings = problem.n_users, problem.n_soundings
        n_entries = n_lanes * n_users * n_soundings * (n_soundings + 1 + problem.n_elements)
        checks.fits_in_memory("estimating the paths", 128 * n_entries, "lower n_soundings, n_elements or num_envs")
        super().__init__("soundings", (n_users, n_soundings, problem.n_antennas), n_lanes, memory)
        self.sounded = coefficients(problem.elements, problem.sounded)[:, problem.sides].swapaxes(0, 1).copy()
        self.noise = problem.sounding_noise * np.eye(n_soundings)


class UnplacedTracker(SoundingTracker):
    """For a user's own channel, of which only the mean gains and their steady shares are known."""

    @one_thread()
    def __init__(self, problem: SurfaceProblem, n_lanes: int, memory: bool) -> None:
        super().__init__(problem, n_lanes, memory)
        self._steady_gains = problem.typical_gains * problem.steady_shares
        self._scattered = LinearEstimate(self.sounded, problem.typical_gains - self._steady_gains, self.noise)

    @one_thread()
    def knowledge(self, obs: Mapping[str, np.ndarray], told: Told | None = None) -> Knowledge:
        scattered = self._scattered
        steady = LinearEstimate(
            self.sounded, self._steady_gains, scattered.covariance / self.counts[:, None, None, None]
        )
        paths = steady.paths(self.mean())
        paths += scattered.paths(self.newest(obs) - self.sounded @ paths)

        def error(thetas: np.ndarray) -> ChannelError:
            return ChannelError(scattered.variance(thetas) + steady.variance(scattered.unsounded(thetas)))

        return Knowledge(to_planes(paths), error)


class PlacedTracker(SoundingTracker):
    """For generated paths, whose steady part is a line of sight by way of the surface.

    All that leaves the surface along its line of sight to the base station arrives in one beam. So the paths scatter
    more *along* that beam than *across* it, and the two parts are estimated apart. A direct link's own line of sight
    counts as scattering, since the soundings measure the direct link well anyway.
    """

    @one_thread()
    def __init__(self, problem: SurfaceProblem, site: Site, n_lanes: int, memory: bool, estimator: str) -> None:
        super().__init__(problem, n_lanes, memory)
        self._site, self._n_antennas = site, problem.n_antennas
        self._beam, self._incoming = site.beam / math.sqrt(problem.n_antennas), site.incoming
        self._across, self._along = self._scattering(problem.typical_gains)
        self._sights = self._estimators(problem, ESTIMATORS[estimator], n_lanes) if problem.n_elements else []

    def _scattering(self, gains: np.ndarray) -> tuple[LinearEstimate, LinearEstimate]:
        """The estimates across and along the beam, for the direct links' scattered gains and the others' whole ones."""
        share = sight_share(self._site.surface_rician_k)
        across = gains * [1, 1 - share]
        along = across + gains * [0, self._n_antennas * share * (1 - share)]
        return LinearEstimate(self.sounded, across, self.noise), LinearEstimate(self.sounded, along, self.noise)

    def _estimators(self, problem: SurfaceProblem, kind: type[SightEstimator], n_lanes: int) -> list[SightEstimator]:
        """One for each user. Users who are drawn in the same area, and stand on the same side, share theirs."""
        site, has_area = self._site, self._site.placement.area is not None
        n_cells = CELLS_PER_BEAM**2 * problem.n_elements if has_area else 1
        n_bytes = n_cells * (_BYTES_PER_CELL * max(n_lanes, 10) + _BYTES_PER_SOUNDING * problem.n_soundings)
        checks.fits_in_memory("the grid of places", n_bytes, "lower n_elements, n_soundings or num_envs")
        keys = problem.sides.tolist() if has_area else list(range(problem.n_users))
        built = {}
        for key in dict.fromkeys(keys):
            user = keys.index(key)
            places = site.possible_places(user, _PLACES_PER_CELL * n_cells)
            _, left, above = site.surface.offsets(places).T
            sines = np.array([above, left]) / np.maximum(site.surface.distances(places), np.finfo(float).tiny)
            powers = self._n_antennas * site.steady_shares[1] * site.mean_gains(places)[:, 1]
            sounded, direct_gain = self.sounded[user, :, 1:] * self._incoming, problem.typical_gains[user, 0]
            # The noise that more slots do not lower: a direct line of sight, and the coarseness of the grid.
            steady = site.steady_shares[0] * direct_gain + _GRID_MISMATCH * powers.mean() * sounded @ sounded.conj().T
            directions = Directions(site.surface.shape, sines, np.sqrt(powers).clip(min=np.finfo(float).tiny))
            built[key] = kind(directions, sounded, self._along.covariance[user], steady)
        return [built[key] for key in keys]

    @one_thread()
    def knowledge(self, obs: Mapping[str, np.ndarray], told: Told | None = None) -> Knowledge:
        beam, across, along = self._beam, self._across, self._along
        if told is None:
            paths, sight_variance = self._learned_sight()
        else:
            paths, sight_variance = told.steady.copy(), lambda thetas: np.zeros(thetas.shape[:-1])
            across, along = self._scattering(told.mean_gains * [1 - self._site.steady_shares[0], 1])
        unexplained = self.newest(obs) - self.sounded @ paths
        in_beam = unexplained @ beam.conj()[:, None]
        paths += across.paths(unexplained - in_beam * beam) + along.paths(in_beam) * beam

        def error(thetas: np.ndarray) -> ChannelError:
            variances = across.variance(thetas)
            further = along.variance(thetas) + sight_variance(along.unsounded(thetas)) - variances
            return ChannelError(variances, np.sqrt(further.clip(min=0))[..., None] * beam)

        return Knowledge(to_planes(paths), error, has_modes=True)

    def _learned_sight(self) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
        """The lines of sight as paths, and the variance of their error along the beam under given coefficients."""
        in_beam = self.mean() @ self._beam.conj()
        sights = [estimator(in_beam[:, user], self.counts) for user, estimator in enumerate(self._sights)]
        lines = np.zeros((len(in_beam), *self.sounded.shape[::2]), complex)
        for user, sight in enumerate(sights):
            lines[:, user, 1:] = sight.mean * self._incoming

        def variance(thetas: np.ndarray) -> np.ndarray:
            variances = np.zeros(thetas.shape[:-1])
            for user, sight in enumerate(sights):
                variances[:, user] = sight.variance(thetas[:, user, :, 1:] * self._incoming)
            return variances

        return lines[..., None] * self._beam, variance
