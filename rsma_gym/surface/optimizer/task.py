"""One slot of a batch of problems, and the steps that every search of a setting is made of."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rsma_gym.core import checks
from rsma_gym.radio.belief import Forecast
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer import blocks
from rsma_gym.radio.optimizer.samples import FRESH_PER_FITTED, Errors
from rsma_gym.radio.optimizer.search import Optimizer, SplitGrid
from rsma_gym.surface.elements import Elements, coefficients
from rsma_gym.surface.knowledge.base import Knowledge
from rsma_gym.surface.optimizer.aiming import aimed_settings, each_and_all
from rsma_gym.surface.optimizer.climb import AS_PLAYED, Freedom, climb
from rsma_gym.surface.optimizer.trials import Candidates, Goal, Scene, error_draws, goal_of
from rsma_gym.surface.paths import channels_under

PrecoderSearch = Optimizer | SplitGrid

MOST_STEPS = 1000
"""The most points that one climb may try. It keeps every one of them."""
_COPIES_OF_PATHS, _COPIES_OF_COEFFICIENTS = 6, 12


def check_memory(
    n_lanes: int, n_users: int, n_antennas: int, n_elements: int, n_sounded: int, n_samples: int, search: Optimizer
) -> None:
    """Refuse problems that would not fit. Call this before drawing their errors, which is slow."""
    n_settings, n_paths = n_users + 1 + n_sounded, 1 + n_elements
    per_user = n_paths * (_COPIES_OF_PATHS * n_antennas + _COPIES_OF_COEFFICIENTS * n_settings)
    per_user += (1 + FRESH_PER_FITTED) * n_samples * (n_antennas + 1)
    of_climb = 3 * MOST_STEPS * n_paths + 2 * (n_users + 1) * n_antennas * (n_antennas + MOST_STEPS)
    other_bytes = blocks.COMPLEX_BYTES * (n_lanes * n_users * per_user + of_climb)
    checks.fits_in_memory(f"optimising {n_elements} elements", other_bytes, "lower n_elements or the size of the batch")
    n_precoders = search.n_precoders(n_users, n_antennas)
    blocks.check_memory((n_lanes * n_settings, n_users, n_antennas), n_samples, n_precoders, other_bytes)


class Draws(NamedTuple):
    """Standard draws of the channels' error in each of B problems."""

    errors: Errors
    """For the search of a precoder alone."""
    fitted: np.ndarray
    """For the climbs, as `Scene.draws`."""
    fresh: np.ndarray
    """For the choice among their results."""

    @classmethod
    def blank(cls, n_problems: int, n_users: int, n_antennas: int, n_samples: int) -> Self:
        """Room for the draws, which `draw` fills."""
        counts = n_samples, FRESH_PER_FITTED * n_samples
        own = (np.zeros((n_problems, 2 * (n_antennas + 1), n_users * count)) for count in counts)
        return cls(Errors.blank(n_problems, n_users, n_antennas, n_samples), *own)

    @classmethod
    def shared(cls, n_problems: int, n_users: int, n_antennas: int, n_samples: int, rng: np.random.Generator) -> Self:
        """The same draws for every problem, so that none depends on its place in the batch."""
        one = cls.blank(1, n_users, n_antennas, n_samples)
        one.draw(0, rng)
        errors = Errors(*(part.repeat(n_problems, axis=0) for part in one.errors))
        return cls(errors, one.fitted.repeat(n_problems, axis=0), one.fresh.repeat(n_problems, axis=0))

    def draw(self, problem: int, rng: np.random.Generator) -> None:
        """Fill in one problem's draws."""
        self.errors.draw(problem, rng)
        n_users = self.errors.fitted.shape[1]
        for draws in (self.fitted, self.fresh):
            draws[problem] = error_draws(rng, n_users, draws.shape[2] // n_users, draws.shape[1] // 2 - 1)


class Plan(NamedTuple):
    """What to play in each of B problems."""

    precoders: np.ndarray
    """Complex (B, L, K+1). A squared norm is a power."""
    settings: np.ndarray
    """(B, rows, N)"""


@dataclass(frozen=True, eq=False)
class Task:
    """One slot of B problems, and the steps that every search is made of.

    Each lane has the same number of candidates, which lie together.
    """

    objective: Objective
    max_power: float
    elements: Elements
    sides: np.ndarray
    knowledge: Knowledge
    draws: Draws | None
    """They may be None where the knowledge is exact."""

    @property
    def n_lanes(self) -> int:
        """B"""
        return len(self.knowledge.planes)

    def for_each_lane(self, shared: np.ndarray) -> np.ndarray:
        """An array that all lanes share, with the lanes as a further first axis."""
        return np.broadcast_to(shared, (self.n_lanes, *shared.shape))

    def aimed(self) -> np.ndarray:
        """The settings (B, J, rows, N) that aim at each single user, and at all of them."""
        has_surface = self.knowledge.planes.shape[-1] > 1
        weights = each_and_all(len(self.sides)) if has_surface else np.ones((1, len(self.sides)))
        return aimed_settings(self.knowledge.planes, self.sides, self.elements, self.for_each_lane(weights))

    def with_precoders(self, settings: np.ndarray, search: PrecoderSearch) -> Candidates:
        """Settings (B, J, rows, N), each with the precoder that `search` finds for it."""
        n_lanes, n_each = settings.shape[:2]
        lanes, flat = np.arange(n_lanes).repeat(n_each), settings.reshape(n_lanes * n_each, *settings.shape[2:]).copy()
        means = channels_under(self.knowledge.planes, self.sides, self.elements, settings).reshape(
            len(lanes), len(self.sides), -1
        )
        variances, modes = self.errors(flat)
        belief = Forecast(means, variances, modes[:, :, None])
        errors = None if self._draws is None else Errors(*(part[lanes] for part in self._draws.errors))
        if isinstance(search, Optimizer) and self.knowledge.has_modes:
            precoders = search.solve(belief, errors)
        else:
            precoders = search.solve(belief.belief(), errors)
        root = math.sqrt(self.max_power)
        return Candidates(
            lanes, flat, np.ascontiguousarray(precoders.mT / root), root * np.sqrt(variances), root * modes
        )

    def with_own_errors(self, candidates: Candidates) -> Candidates:
        """The candidates with the errors of the settings that they have now."""
        variances, modes = self.errors(candidates.settings)
        root = math.sqrt(self.max_power)
        return candidates._replace(deviations=root * np.sqrt(variances), modes=root * modes)

    def climb(self, candidates: Candidates, free: Freedom, n_steps: int) -> np.ndarray:
        """Improve the candidates in place, and return their values on the samples that they were fitted to."""
        return climb(self._goal, self._fitted, candidates, free, n_steps)

    def leading(self, count: int, *groups: Candidates) -> Candidates:
        """The `count` best of each lane's candidates in all `groups`, the best first, as judged on fresh samples."""
        joined = Candidates(*map(np.concatenate, zip(*groups, strict=True)))
        places = np.argsort(joined.lanes, kind="stable").reshape(self.n_lanes, -1)
        if places.shape[1] > 1:
            values = climb(self._goal, self._fresh, joined, AS_PLAYED, 0)
            places = np.take_along_axis(places, np.argsort(-values[places], kind="stable"), axis=1)
        return joined.pick(places[:, :count].ravel())

    def settings_of(self, candidates: Candidates) -> np.ndarray:
        """Their settings as (B, J, rows, N)."""
        return candidates.settings.reshape(
            self.n_lanes, len(candidates.lanes) // self.n_lanes, *candidates.settings.shape[1:]
        )

    def plan(self, *groups: Candidates) -> Plan:
        """The best of each lane's candidates."""
        best = self.leading(1, *groups)
        return Plan(math.sqrt(self.max_power) * best.streams.mT, best.settings)

    @property
    def _draws(self) -> Draws | None:
        return None if self.knowledge.error is None else self.draws

    @cached_property
    def _goal(self) -> Goal:
        return goal_of(self.objective, self.max_power, len(self.sides))

    @cached_property
    def _fitted(self) -> Scene:
        planes = math.sqrt(self.max_power) * self.knowledge.planes
        n_lanes, n_users, _, n_antennas, _ = planes.shape
        draws = np.zeros((n_lanes, 2 * (n_antennas + 1), n_users)) if self._draws is None else self._draws.fitted
        return Scene(planes, self.sides, self.elements, self.objective.decoding, draws)

    @cached_property
    def _fresh(self) -> Scene:
        return self._fitted if self._draws is None else self._fitted._replace(draws=self._draws.fresh)

    def errors(self, settings: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The variances (C, K) and the modes (C, K, L) of the channels' errors under the candidates' settings."""
        n_lanes, n_users, _, n_antennas, _ = self.knowledge.planes.shape
        variances, modes = np.zeros((len(settings), n_users)), np.zeros((len(settings), n_users, n_antennas), complex)
        if self.knowledge.error is not None:
            by_lane = settings.reshape(n_lanes, len(settings) // n_lanes, *settings.shape[1:])
            error = self.knowledge.error(coefficients(self.elements, by_lane)[:, :, self.sides].swapaxes(1, 2).copy())
            variances[...] = error.variances.swapaxes(1, 2).reshape(variances.shape)
            if error.modes is not None:
                modes[...] = error.modes.swapaxes(1, 2).reshape(modes.shape)
        return variances, modes
