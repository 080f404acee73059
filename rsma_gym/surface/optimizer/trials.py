"""The value of a setting and a precoder on samples of the channel.

A sample is the channel that the known paths add up to, plus an error. The error's size is that of the setting at which
a search begins, and stays the same during the search.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel, in_kernels
from rsma_gym.radio.decoding import Decoding
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer.ascent import assess_function
from rsma_gym.radio.optimizer.reception import Reception
from rsma_gym.radio.optimizer.samples import unit_errors
from rsma_gym.radio.optimizer.slopes import Terms, assess
from rsma_gym.surface.elements import Elements, fill_coefficients
from rsma_gym.surface.paths import combine


class Candidates(NamedTuple):
    """C settings, each with a precoder and with the error of the channels under it."""

    lanes: np.ndarray
    """(C,): the problem that each belongs to."""
    settings: np.ndarray
    """(C, rows, N)"""
    streams: np.ndarray
    """Complex (C, K+1, L)."""
    deviations: np.ndarray
    """(C, K): the standard deviation of each user's error on one antenna."""
    modes: np.ndarray
    """Complex (C, K, L): a direction in which that error is larger, as in a `Forecast`."""

    def pick(self, places: np.ndarray) -> Self:
        """A copy of some of them."""
        return type(self)(*(part[places] for part in self))


class Scene(NamedTuple):
    """B problems."""

    planes: np.ndarray
    """(B, K, 2, L, 1 + N): the paths as they are known."""
    sides: np.ndarray
    """(K,)"""
    elements: Elements
    decoding: Decoding
    draws: np.ndarray
    """(B, 2(L+1), K·S), as `error_draws` makes them."""


class Scratch(NamedTuple):
    """What the value of one candidate is worked out in."""

    coefficients: np.ndarray
    """(sides, 2, 1 + N)"""
    channels: np.ndarray
    """(K, 2, L): those of the known paths."""
    columns: np.ndarray
    """(2L, K·S): the samples, as `receive` takes them."""
    at: Reception

    @classmethod
    def of(cls, scene: Scene) -> Self:
        """Room for one candidate of this scene."""
        _, n_users, _, n_antennas, n_paths = scene.planes.shape
        n_links = scene.draws.shape[2]
        return cls(
            coefficients=np.zeros((scene.elements.n_sides, 2, n_paths)),
            channels=np.zeros((n_users, 2, n_antennas)),
            columns=np.zeros((2 * n_antennas, n_links)),
            at=Reception.sized(n_users, n_links // n_users, n_antennas, scene.decoding),
        )


class NamedGoal(NamedTuple):
    """A named objective, as `assess` takes it."""

    terms: Terms
    weights: np.ndarray


Goal = NamedGoal | Callable[[float, Reception], tuple[float, float]]
"""A named objective, or what assesses a user's function."""


def goal_of(objective: Objective, max_power: float, n_users: int) -> Goal:
    """The objective in the form that `appraise` takes."""
    if objective.function is not None:
        return partial(assess_function, objective, max_power)
    weights = np.full(n_users, objective.user_weights or 1.0)
    return NamedGoal(Terms.of(objective, max_power, None), np.append(weights.max(), weights))


def appraise(goal: Goal, share: float, at: Reception) -> tuple[float, float]:
    """`assess` for any goal.

    No kernel can call a user's function. So a climb is one plain function, which runs as Python for such a goal,
    and compiled for a named one.
    """
    return assess(goal.terms, goal.weights, share, at) if isinstance(goal, NamedGoal) else goal(share, at)


in_kernels(appraise, lambda *given: assess(given[0].terms, given[0].weights, given[1], given[2]))


def error_draws(rng: np.random.Generator, n_users: int, n_samples: int, n_antennas: int) -> np.ndarray:
    """Draws of CN(0, 1) for each antenna and for one mode, as real (2(L+1), K·S) with each real part first."""
    return unit_errors(rng, n_users, n_samples, n_antennas + 1).view(float).reshape(n_users * n_samples, -1).T


@fast_kernel
def set_surface(scene: Scene, lane: int, setting: np.ndarray, n_levels: int, scratch: Scratch) -> None:
    """Fill in the coefficients of a setting, and the channels that they give."""
    fill_coefficients(setting, n_levels, scene.elements.min_amplitude, scratch.coefficients)
    combine(scene.planes[lane], scene.sides, scratch.coefficients, scratch.channels)


@fast_kernel
def fill_samples(draws: np.ndarray, deviations: np.ndarray, modes: np.ndarray, scratch: Scratch) -> None:
    """Fill in the samples: the channels plus the errors of one candidate."""
    channels, columns = scratch.channels, scratch.columns
    n_users, _, n_antennas = channels.shape
    n_samples = columns.shape[1] // n_users
    along_real, along_imag = draws[2 * n_antennas], draws[2 * n_antennas + 1]
    for user in range(n_users):
        first, last, size = np.uint64(user * n_samples), np.uint64((user + 1) * n_samples), deviations[user]
        for antenna in range(n_antennas):
            x, y = modes[user, antenna].real, modes[user, antenna].imag
            for part in range(2):
                row, mean = 2 * antenna + part, channels[user, part, antenna]
                by_real, by_imag = (x, -y) if part == 0 else (y, x)
                for link in range(first, last):
                    along_mode = by_real * along_real[link] + by_imag * along_imag[link]
                    columns[row, link] = mean + size * draws[row, link] + along_mode
