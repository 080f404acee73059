"""Settings in closed form: a power iteration that aims the surface at some of the users."""

import math
from functools import lru_cache

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.surface.angles import angle_of, wrapped
from rsma_gym.surface.elements import BACK, FRONT, SHARES, Elements, amplitude, fill_coefficients, nearest_level
from rsma_gym.surface.paths import combine, correlate

_N_ROUNDS = 4
_N_TARGETS = 2**10
_TINY = 1e-200


def each_and_all(n_users: int) -> np.ndarray:
    """The weights (J, K) that aim at each single user, and then at all of them alike."""
    return np.vstack([np.eye(n_users), np.ones(n_users)]) if n_users > 1 else np.ones((1, 1))


def aimed_settings(planes: np.ndarray, sides: np.ndarray, elements: Elements, weights: np.ndarray) -> np.ndarray:
    """Settings (B, J, rows, N) for paths (B, K, 2, L, 1 + N), one for each row of the users' `weights` (B, J, K).

    Each raises Σ weightₖ·‖hₖ‖ / strengthₖ, where a user's strength is the norm of its paths by way of the surface. So
    a weight is about the user's share of the surface's amplitude, however weak the user is. A sum of the squares ‖hₖ‖²
    would hand the whole surface to one user, whatever the weights.
    """
    settings = np.zeros((*weights.shape[:2], elements.n_rows, planes.shape[-1] - 1))
    if settings.size:
        _aim(planes, sides, elements, _best_phases(elements), np.array(weights, float, order="C"), settings)
    return settings


@lru_cache
def _best_phases(elements: Elements) -> np.ndarray:
    """The phase whose coefficient reaches furthest toward each of many even angles from 0. Empty without losses."""
    if elements.min_amplitude == 1:
        return np.zeros(0)
    targets = np.linspace(0, 2, _N_TARGETS, endpoint=False)
    phases = np.linspace(0, 2, elements.n_levels or _N_TARGETS, endpoint=False)
    reach = amplitude(np.sin(np.pi * phases), elements.min_amplitude) * np.cos(np.pi * (phases - targets[:, None]))
    return phases[reach.argmax(axis=1)]


@fast_kernel
def _aim(
    planes: np.ndarray,
    sides: np.ndarray,
    elements: Elements,
    best_phases: np.ndarray,
    weights: np.ndarray,
    settings: np.ndarray,
) -> None:
    _, n_users, _, n_antennas, n_paths = planes.shape
    n_sides = 2 if elements.transmits else 1
    coefficients, wishes = np.empty((n_sides, 2, n_paths)), np.empty((n_sides, 2, n_paths))
    channels, strengths = np.empty((n_users, 2, n_antennas)), np.empty(n_users)
    for problem in range(len(planes)):
        paths = planes[problem]
        _find_strengths(paths, strengths)
        for row in range(weights.shape[1]):
            setting = settings[problem, row]
            for turn in range(_N_ROUNDS):
                if turn == 0:
                    _first_channels(paths, channels)
                else:
                    fill_coefficients(setting, elements.n_levels, elements.min_amplitude, coefficients)
                    combine(paths, sides, coefficients, channels)
                for user in range(n_users):
                    _scale_to(channels[user].reshape(-1), weights[problem, row, user] / strengths[user])
                correlate(paths, sides, channels, wishes)
                _follow(wishes, elements, best_phases, setting)


@fast_kernel
def _find_strengths(paths: np.ndarray, strengths: np.ndarray) -> None:
    for user in range(len(paths)):
        total = _TINY
        for part in range(2):
            for antenna in range(paths.shape[2]):
                by_surface = paths[user, part, antenna, 1:]
                for n in range(len(by_surface)):
                    total += by_surface[n] * by_surface[n]
        strengths[user] = math.sqrt(total)


@fast_kernel
def _first_channels(paths: np.ndarray, channels: np.ndarray) -> None:
    """The channels to line the elements up with at first: the direct paths, or without one the first element's."""
    for user in range(len(paths)):
        path = 0 if paths[user, 0, 0, 0] != 0 or paths[user, 1, 0, 0] != 0 else 1
        for part in range(2):
            for antenna in range(paths.shape[2]):
                channels[user, part, antenna] = paths[user, part, antenna, path]


@fast_kernel
def _scale_to(vector: np.ndarray, norm: float) -> None:
    total = _TINY
    for i in range(len(vector)):
        total += vector[i] * vector[i]
    for i in range(len(vector)):
        vector[i] = vector[i] / math.sqrt(total) * norm


@fast_kernel
def _follow(wishes: np.ndarray, elements: Elements, best_phases: np.ndarray, setting: np.ndarray) -> None:
    """Write the setting whose coefficients reach furthest in the directions of `wishes` (sides, 2, 1 + N)."""
    for side in range(len(wishes)):
        phases, reals, imags = setting[side], wishes[side, 0, 1:], wishes[side, 1, 1:]
        for n in range(len(phases)):
            phases[n] = angle_of(reals[n], imags[n])
        if len(best_phases):
            for n in range(len(phases)):
                phases[n] = wrapped(best_phases[round(phases[n] / 2 * len(best_phases)) % len(best_phases)])
        elif elements.n_levels:
            for n in range(len(phases)):
                phases[n] = nearest_level(phases[n], elements.n_levels)
    if elements.transmits:
        for n in range(setting.shape[1]):
            front = wishes[FRONT, 0, n + 1] ** 2 + wishes[FRONT, 1, n + 1] ** 2
            back = wishes[BACK, 0, n + 1] ** 2 + wishes[BACK, 1, n + 1] ** 2
            setting[SHARES, n] = (front - back) / (front + back + _TINY)
