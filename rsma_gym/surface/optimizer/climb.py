"""Quasi-Newton ascent on a precoder and a setting together, or on either alone.

The other variables of a point are the setting's phases, which may be any number here, and for a surface that also
transmits one number w for each element, with 2s − 1 = sin(πw/2). So no variable has a bound.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.logarithm import BITS_PER_NAT
from rsma_gym.radio.optimizer.ascent import TOLERANCE, enter, find_gradient, leave, scale_of, try_point
from rsma_gym.radio.optimizer.quasi_newton import (
    POINT,
    TRIAL,
    TRIAL_GRADIENT,
    Search,
    advance,
    n_stream_parts,
    streams_in,
)
from rsma_gym.radio.optimizer.reception import links_of
from rsma_gym.surface.angles import cosine_and_sine, wrapped
from rsma_gym.surface.elements import FRONT, SHARES, amplitude, amplitude_slope
from rsma_gym.surface.optimizer.trials import (
    Candidates,
    Goal,
    NamedGoal,
    Scene,
    Scratch,
    appraise,
    fill_samples,
    set_surface,
)
from rsma_gym.surface.paths import correlate

_LEAST_BEND = 0.5  # of the mean over the elements, so that one with no slope yet does not leap
_TINY = 1e-30


class Freedom(NamedTuple):
    """What a climb may change."""

    precoder: bool
    setting: bool
    rounds: bool = False
    """Whether the phases are rounded to the levels of `phase_bits`, as they are when played. Those have no slope."""


BOTH, SETTING_ALONE, PRECODER_ALONE = Freedom(True, True), Freedom(False, True), Freedom(True, False)
AS_PLAYED = Freedom(True, False, rounds=True)


class _Work(NamedTuple):
    """What the gradient of one candidate is worked out in."""

    setting: np.ndarray
    """(rows, N): that of the trial point."""
    covariances: np.ndarray
    """Complex (K, L, L): each user's mean hᴴh."""
    by_channels: np.ndarray
    """(K, 2, L): the gradient by the channels."""
    by_coefficients: np.ndarray
    """(sides, 2, 1 + N)"""


def climb(goal: Goal, scene: Scene, candidates: Candidates, free: Freedom, n_steps: int) -> np.ndarray:
    """Improve the candidates in place, trying at most `n_steps` more points each, and return their values (C,)."""
    _, n_users, _, n_antennas, _ = scene.planes.shape
    scratch, shape = Scratch.of(scene), candidates.settings.shape[1:]
    work = _Work(
        setting=np.zeros(shape),
        covariances=np.zeros((n_users, n_antennas, n_antennas), complex),
        by_channels=np.zeros_like(scratch.channels),
        by_coefficients=np.zeros_like(scratch.coefficients),
    )
    search = Search.sized(n_users, n_antennas, n_steps, math.prod(shape) if free.setting else 0)
    values = np.empty(len(candidates.lanes))
    climb_each = _climb_compiled if isinstance(goal, NamedGoal) else _climb_each
    climb_each(goal, scene, candidates, free, n_steps, scratch, work, search, values)
    return values


def _climb_each(
    goal: Goal,
    scene: Scene,
    candidates: Candidates,
    free: Freedom,
    n_steps: int,
    scratch: Scratch,
    work: _Work,
    search: Search,
    values: np.ndarray,
) -> None:
    at, n_levels = scratch.at, scene.elements.n_levels if free.rounds else 0
    for place in range(len(values)):
        lane, setting, streams = candidates.lanes[place], candidates.settings[place], candidates.streams[place]
        deviations, modes = candidates.deviations[place], candidates.modes[place]
        enter(streams, search)
        if free.setting:
            _enter_setting(setting, search)
        for step in range(n_steps + 1):
            first = step == 0
            if free.setting:
                _read_setting(search, TRIAL, work.setting)
            if free.setting or first:
                set_surface(scene, lane, work.setting if free.setting else setting, n_levels, scratch)
                fill_samples(scene.draws[lane], deviations, modes, scratch)
            values[place], by_share = appraise(goal, try_point(scratch.columns, at, search), at)
            if n_steps == 0:
                break
            if first:
                _fill_covariances(scratch.channels, deviations, modes, work.covariances)
            find_gradient(scratch.columns.T, work.covariances, by_share, first, at, search)
            if free.setting:
                _find_setting_gradient(scene, lane, first, scratch, work, search)
            if not free.precoder:
                _hold_precoder(search)
            if not advance(search, values[place], first, TOLERANCE):
                break
        if n_steps > 0:
            values[place] = leave(search, streams)
            if free.setting:
                _read_setting(search, POINT, setting)


@fast_kernel
def _others_in(search: Search, row: int, setting: np.ndarray) -> np.ndarray:
    """A view of the setting's variables in a row of `vectors`, in the shape of `setting`."""
    return search.vectors[row, n_stream_parts(search) : -1].reshape(setting.shape)


@fast_kernel
def _enter_setting(setting: np.ndarray, search: Search) -> None:
    """Make a setting that of the trial point."""
    others = _others_in(search, TRIAL, setting)
    for row in range(len(setting)):
        for n in range(setting.shape[1]):
            others[row, n] = 2 / math.pi * math.asin(setting[row, n]) if row == SHARES else setting[row, n]


@fast_kernel
def _read_setting(search: Search, point: int, setting: np.ndarray) -> None:
    """Write the setting of the row `point` of `vectors`."""
    others = _others_in(search, point, setting)
    for row in range(len(setting)):
        if row == SHARES:
            for n in range(setting.shape[1]):
                setting[row, n] = min(max(cosine_and_sine(others[row, n] / 2)[1], -1.0), 1.0)
        else:
            for n in range(setting.shape[1]):
                setting[row, n] = wrapped(others[row, n])


@fast_kernel
def _fill_covariances(channels: np.ndarray, deviations: np.ndarray, modes: np.ndarray, out: np.ndarray) -> None:
    n_users, _, n_antennas = channels.shape
    for user in range(n_users):
        for i in range(n_antennas):
            conjugate = complex(channels[user, 0, i], -channels[user, 1, i])
            for j in range(n_antennas):
                known = conjugate * complex(channels[user, 0, j], channels[user, 1, j])
                out[user, i, j] = known + modes[user, i].conjugate() * modes[user, j]
            out[user, i, i] += deviations[user] ** 2


@fast_kernel
def _hold_precoder(search: Search) -> None:
    gradient = search.vectors[TRIAL_GRADIENT]
    for i in range(n_stream_parts(search)):
        gradient[i] = 0.0
    gradient[-1] = 0.0


@fast_kernel
def _find_setting_gradient(scene: Scene, lane: int, first: bool, scratch: Scratch, work: _Work, search: Search) -> None:
    """After `find_gradient`, carry the trial point's gradient on to the channels, the coefficients and the setting."""
    _find_channel_gradient(scratch.at.amplitudes, search, work.by_channels)
    correlate(scene.planes[lane], scene.sides, work.by_channels, work.by_coefficients)
    point, gradient = _others_in(search, TRIAL, work.setting), _others_in(search, TRIAL_GRADIENT, work.setting)
    least, n_elements = scene.elements.min_amplitude, point.shape[1]
    for side in range(len(scratch.coefficients)):
        x, y = scratch.coefficients[side, 0, 1:], scratch.coefficients[side, 1, 1:]
        by_x, by_y = work.by_coefficients[side, 0, 1:], work.by_coefficients[side, 1, 1:]
        for n in range(n_elements):
            gradient[side, n] = math.pi * (by_y[n] * x[n] - by_x[n] * y[n])
        # Whatever changes a coefficient's size does so by a factor, whose logarithm has the slope `growth`.
        if least < 1:
            for n in range(n_elements):
                cosine, sine = cosine_and_sine(point[side, n])
                growth = math.pi * cosine * amplitude_slope(sine, least) / (amplitude(sine, least) + _TINY)
                gradient[side, n] += growth * (by_x[n] * x[n] + by_y[n] * y[n])
        if scene.elements.transmits:
            sign = 1.0 if side == FRONT else -1.0
            for n in range(n_elements):
                cosine, sine = cosine_and_sine(point[SHARES, n] / 2)
                growth = math.pi / 4 * sign * cosine / (max(1 + sign * sine, 0.0) + _TINY)
                so_far = 0.0 if side == FRONT else gradient[SHARES, n]
                gradient[SHARES, n] = so_far + growth * (by_x[n] * x[n] + by_y[n] * y[n])
    if first:
        _guess_bends(work.by_coefficients, search.climb[0]["scale"], search.bends[:-1].reshape(point.shape))


@fast_kernel
def _find_channel_gradient(amplitudes: np.ndarray, search: Search, out: np.ndarray) -> None:
    """`amplitudes` are as `pull_back` leaves them: each times the derivative of a sample's value by its power."""
    n_users, _, n_antennas = out.shape
    n_samples, streams = amplitudes.shape[1] // n_users, streams_in(search, TRIAL)
    scale = scale_of(search, TRIAL)[0] * 2 * BITS_PER_NAT / n_samples
    for user in range(n_users):
        for antenna in range(n_antennas):
            out[user, 0, antenna] = out[user, 1, antenna] = 0.0
        for stream in range(len(streams)):
            real = imag = 0.0
            for link in links_of(user, n_samples):
                real += amplitudes[2 * stream, link]
                imag += amplitudes[2 * stream + 1, link]
            for antenna in range(n_antennas):
                weight = streams[stream, antenna]
                out[user, 0, antenna] += scale * (real * weight.real + imag * weight.imag)
                out[user, 1, antenna] += scale * (imag * weight.real - real * weight.imag)


@fast_kernel
def _guess_bends(by_coefficients: np.ndarray, scale: float, bends: np.ndarray) -> None:
    """Write the first guess at the curvature in each variable of the setting.

    Near its best phase φ₀, an element adds |g|·cos(φ − φ₀) to the value, where g is the gradient by its coefficient.
    """
    n_sides, n_elements = len(by_coefficients), bends.shape[1]
    mean = _TINY
    for side in range(n_sides):
        for n in range(n_elements):
            bends[side, n] = math.hypot(by_coefficients[side, 0, n + 1], by_coefficients[side, 1, n + 1])
            mean += bends[side, n] / (n_sides * n_elements)
    for n in range(n_elements):
        total = 0.0
        for side in range(n_sides):
            bends[side, n] = scale * math.pi**2 * (bends[side, n] + _LEAST_BEND * mean)
            total += bends[side, n]
        if n_sides > 1:
            bends[SHARES, n] = total / 16  # the amplitudes turn by π/4 for each unit of w, and a phase by π


_climb_compiled = fast_kernel(_climb_each)
