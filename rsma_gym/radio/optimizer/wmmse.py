"""The `wmmse` method: sample-average weighted minimum mean squared error, for the weighted sum-rate.

As in the literature, its common rate is the least of the users' mean rates. Each iteration bounds every rate from below
by a quadratic that touches it at the present precoder, and maximises those bounds. Momentum carries the result further,
but only where that raises the objective, so the objective never falls.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.logarithm import BITS_PER_NAT, log2
from rsma_gym.radio.optimizer.reception import Reception, links_of, receive
from rsma_gym.radio.optimizer.samples import Samples
from rsma_gym.radio.optimizer.subproblem import COMMON, MULTIPLIERS, PRIVATE, Subproblem, maximize_bounds

_TOLERANCE = 1e-6  # the iteration ends when it gains less than this share of the value
TRIAL, PLAIN, LAST_PLAIN = range(3)


class _Scratch(NamedTuple):
    precoders: np.ndarray
    """Complex (3, K+1, L): the one to try, and the last two that the plain iteration gave."""
    weighted: np.ndarray
    """(2(2L+2), S): for each of a user's two streams, its weighted channels and its weighted equaliser."""
    moments: np.ndarray
    """(2(2L+2), 2L): the products of those with its channels."""


def iterate(samples: Samples, weights: np.ndarray, starts: np.ndarray, n_steps: int) -> np.ndarray:
    """Improve `starts` (B, N, K+1, L), of norm 1, in place by at most `n_steps` iterations, and return their values."""
    n_users, n_samples, n_antennas = samples.shape
    at, sub = Reception.sized(n_users, n_samples, n_antennas), Subproblem.sized(n_users, n_antennas)
    scratch = _Scratch(
        precoders=np.zeros((3, n_users + 1, n_antennas), complex),
        weighted=np.zeros((4 * n_antennas + 4, n_samples)),
        moments=np.zeros((4 * n_antennas + 4, 2 * n_antennas)),
    )
    values = np.empty(starts.shape[:2])
    _iterate(samples, weights, starts, n_steps, at, sub, scratch, values)
    return values


@fast_kernel
def _iterate(
    samples: Samples,
    weights: np.ndarray,
    starts: np.ndarray,
    n_steps: int,
    at: Reception,
    sub: Subproblem,
    scratch: _Scratch,
    values: np.ndarray,
) -> None:
    trial, plain, last_plain = scratch.precoders[TRIAL], scratch.precoders[PLAIN], scratch.precoders[LAST_PLAIN]
    n_users = weights.shape[1] - 1
    for problem in range(starts.shape[0]):
        rows, columns = samples.rows[problem], samples.columns[problem]
        for start in range(starts.shape[1]):
            best = starts[problem, start]
            _push(best, best, 0.0, trial)
            for user in range(n_users):
                sub.duals[MULTIPLIERS, user] = 1 / n_users
            best_value, streak = -1.0, 0
            for step in range(n_steps + 1):
                receive(columns, trial, 1.0, at)
                value = _mean_rates(at, weights[problem], sub.offsets)
                gain = value - best_value
                if gain > 0:
                    best_value = value
                    _push(trial, trial, 0.0, best)
                if step == n_steps or (gain <= _TOLERANCE * value and streak <= 1):
                    break
                if gain <= _TOLERANCE * value:  # the momentum overshot, so take the plain iteration's precoder
                    streak = 0
                else:
                    _bound_rates(rows, columns, at, scratch, sub)
                    _push(plain, plain, 0.0, last_plain)
                    maximize_bounds(sub, weights[problem], value, plain)
                    _push(plain, plain, 0.0, plain)
                _push(plain, last_plain, streak / (streak + 2), trial)
                streak += 1
            values[problem, start] = best_value * BITS_PER_NAT


@fast_kernel
def _push(streams: np.ndarray, previous: np.ndarray, momentum: float, out: np.ndarray) -> None:
    """Write `streams`, carried on away from `previous` and scaled to norm 1."""
    norm = 1e-300
    for stream in range(len(streams)):
        for i in range(streams.shape[1]):
            out[stream, i] = entry = streams[stream, i] + momentum * (streams[stream, i] - previous[stream, i])
            norm += entry.real**2 + entry.imag**2
    scale = 1 / math.sqrt(norm)
    for stream in range(len(streams)):
        for i in range(streams.shape[1]):
            out[stream, i] *= scale


@fast_kernel
def _mean_rates(at: Reception, weights: np.ndarray, offsets: np.ndarray) -> float:
    """Return the objective in nats, and write each bound's offset, the mean of ln(1 + SINR) − SINR."""
    common_sinr, total, disturbance = at.common_sinr, at.total, at.disturbance
    n_users, n_samples = offsets.shape[1], at.rates.shape[1]
    value, least = 0.0, 1e300
    for user in range(n_users):
        common = private = common_sinrs = private_sinrs = 0.0
        for link in links_of(user, n_samples):
            ratio = total[link] / disturbance[link]
            common += log2(1 + common_sinr[link]) / BITS_PER_NAT
            private += log2(ratio) / BITS_PER_NAT
            common_sinrs += common_sinr[link]
            private_sinrs += ratio - 1
        offsets[COMMON, user] = (common - common_sinrs) / n_samples
        offsets[PRIVATE, user] = (private - private_sinrs) / n_samples
        value += weights[user + 1] * private
        least = min(least, common)
    return (value + weights[0] * least) / n_samples


@fast_kernel
def _bound_rates(rows: np.ndarray, columns: np.ndarray, at: Reception, scratch: _Scratch, sub: Subproblem) -> None:
    """Fill in Ψ = mean t·(hᴴh + I) and f = mean (a/D)·hᴴ of each stream at each user who decodes it.

    There a is the stream's amplitude, D the power that disturbs it, and t = |a|² / (D·(D + |a|²)).
    """
    weighted, moments, amplitudes, spare = scratch.weighted, scratch.moments, at.amplitudes, at.spare
    _, n_users, n_antennas = sub.linears.shape
    n_samples, n_parts = weighted.shape[1], 2 * n_antennas
    for user in range(n_users):
        first = np.uint64(user * n_samples)
        for kind in range(2):
            top, row = kind * (n_parts + 2), 2 * kind * (user + 1)
            disturbing = at.total if kind == COMMON else at.disturbance
            for sample in range(np.uint64(n_samples)):
                real, imag = amplitudes[row, first + sample], amplitudes[row + 1, first + sample]
                power, inverse = real**2 + imag**2, 1 / (disturbing[first + sample] * n_samples)
                spare[kind, sample] = power * inverse / (disturbing[first + sample] + power)
                weighted[top + n_parts, sample], weighted[top + n_parts + 1, sample] = real * inverse, imag * inverse
            for part in range(n_parts):
                for sample in range(np.uint64(n_samples)):
                    weighted[top + part, sample] = spare[kind, sample] * columns[part, first + sample]
        np.dot(weighted, rows[user * n_samples : (user + 1) * n_samples], moments)
        for kind in range(2):
            noise = 0.0
            for sample in range(n_samples):
                noise += spare[kind, sample]
            sub.noises[kind, user] = noise
            for i in range(n_antennas + 1):
                row = kind * (n_parts + 2) + 2 * i
                for j in range(n_antennas):
                    real = moments[row, 2 * j] + moments[row + 1, 2 * j + 1]
                    imag = moments[row, 2 * j + 1] - moments[row + 1, 2 * j]
                    if i < n_antennas:
                        sub.quadratics[kind, user, i, j] = complex(real + noise * (i == j), imag)
                    else:
                        sub.linears[kind, user, j] = complex(real, -imag)
