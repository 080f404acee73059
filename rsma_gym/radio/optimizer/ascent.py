"""The `direct` method: quasi-Newton ascent on the mean, over the samples, of the very objective that an env pays."""

import math

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.logarithm import BITS_PER_NAT
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer.quasi_newton import (
    POINT,
    TRIAL,
    TRIAL_GRADIENT,
    Search,
    advance,
    guess_curvature,
    n_stream_parts,
    streams_in,
)
from rsma_gym.radio.optimizer.reception import Reception, find_rates, pull_back, receive
from rsma_gym.radio.optimizer.samples import Samples
from rsma_gym.radio.optimizer.slopes import Sharing, Terms, assess

TOLERANCE = 1e-6  # a climb ends when its next step promises less than this share of the value
_FULL_POWER = 1 - 1e-12  # a start with more than this share is meant to spend it all
# The step of a finite difference, in bit/s/Hz and as a share of the power.
_NUDGE = 1e-7


def ascend(
    objective: Objective,
    budget: float,
    samples: Samples,
    weights: np.ndarray,
    starts: np.ndarray,
    n_steps: int,
    sharing: Sharing | None = None,
) -> np.ndarray:
    """Improve `starts` (B, N, K+1, L) in place, trying at most `n_steps` more points each, and return their values.

    `weights` (B, K+1) are the streams' in the plain sum-rate, and `budget` is the power that a norm of 1 stands for.
    """
    n_users, n_samples, n_antennas = samples.shape
    at = Reception.sized(n_users, n_samples, n_antennas, objective.decoding)
    search = Search.sized(n_users, n_antennas, n_steps)
    values = np.empty(starts.shape[:2])
    if objective.function is None:
        _ascend(samples, Terms.of(objective, budget, sharing), weights, starts, n_steps, at, search, values)
    else:
        for place in np.ndindex(values.shape):
            one = Samples(*(part[place[0]] for part in samples))
            values[place] = _ascend_function(objective, budget, one, starts[place], n_steps, at, search)
    return values


def _ascend_function(
    objective: Objective, budget: float, one: Samples, start: np.ndarray, n_steps: int, at: Reception, search: Search
) -> float:
    """The same climb for a user's function, which no kernel can call."""
    enter(start, search)
    for step in range(n_steps + 1):
        value, by_share = assess_function(objective, budget, try_point(one.columns, at, search), at, n_steps > 0)
        if n_steps == 0:
            return value
        find_gradient(one.rows, one.covariances, by_share, step == 0, at, search)
        if not advance(search, value, step == 0, TOLERANCE):
            break
    return leave(search, start)


def assess_function(
    objective: Objective, budget: float, share: float, at: Reception, with_slopes: bool = True
) -> tuple[float, float]:
    """What `assess` does, for an objective that is a user's function. Its slopes are finite differences.

    Every rate is nudged at least once, so that a function such as a sum of logarithms stays finite.
    """
    n_streams = len(at.rates)
    nudges = _NUDGE * np.eye(n_streams + 2 if with_slopes else 1, n_streams + 1, -1)
    rates = at.rates.T + _NUDGE + nudges[:, None, :-1]
    powers = np.broadcast_to(budget * share * (1 + nudges[:, -1:]), rates.shape[:2])
    values = objective(objective.split(rates[..., 0], rates[..., 1:]), powers)
    if not with_slopes:
        return float(values.mean()), 0.0
    slopes = (values[1:] - values[0]) / _NUDGE
    at.slopes[...] = slopes[:-1]
    return float(values[0].mean()), float(slopes[-1].mean() / share)


@fast_kernel
def _ascend(
    samples: Samples,
    terms: Terms,
    weights: np.ndarray,
    starts: np.ndarray,
    n_steps: int,
    at: Reception,
    search: Search,
    values: np.ndarray,
) -> None:
    for problem in range(starts.shape[0]):
        rows, columns, covariances = samples.rows[problem], samples.columns[problem], samples.covariances[problem]
        for start in range(starts.shape[1]):
            enter(starts[problem, start], search)
            for step in range(n_steps + 1):
                value, by_share = assess(terms, weights[problem], try_point(columns, at, search), at)
                if n_steps == 0:
                    values[problem, start] = value
                    break
                find_gradient(rows, covariances, by_share, step == 0, at, search)
                if not advance(search, value, step == 0, TOLERANCE):
                    break
            if n_steps > 0:
                values[problem, start] = leave(search, starts[problem, start])


@fast_kernel
def try_point(columns: np.ndarray, at: Reception, search: Search) -> float:
    """Find the rates of the trial point, and return the share of the budget that it spends."""
    scale, share = scale_of(search, TRIAL)
    receive(columns, streams_in(search, TRIAL), scale, at)
    find_rates(at)
    return share


@fast_kernel
def enter(streams: np.ndarray, search: Search) -> None:
    """Make a precoder the trial point."""
    parts, trial = streams.reshape(-1).view(np.float64), search.vectors[TRIAL]
    share = 0.0
    for i in range(len(parts)):
        share += parts[i] ** 2
    for i in range(len(parts)):
        trial[i] = parts[i] / math.sqrt(share)
    trial[-1] = 0.0 if share > _FULL_POWER else math.sqrt(-math.log(share))


@fast_kernel
def leave(search: Search, streams: np.ndarray) -> float:
    """Write the precoder of the best point, and return its value."""
    parts, point = streams.reshape(-1).view(np.float64), search.vectors[POINT]
    scale, _ = scale_of(search, POINT)
    for i in range(len(parts)):
        parts[i] = scale * point[i]
    return search.climb[0]["value"]


@fast_kernel
def scale_of(search: Search, row: int) -> tuple[float, float]:
    """What turns a point's streams into its precoder, and the share of the budget which that spends."""
    point, norm = search.vectors[row], 0.0
    for i in range(n_stream_parts(search)):
        norm += point[i] ** 2
    share = math.exp(-min(point[-1] ** 2, 100.0))
    return math.sqrt(share / norm), share


@fast_kernel
def find_gradient(
    rows: np.ndarray, covariances: np.ndarray, by_share: float, first: bool, at: Reception, search: Search
) -> None:
    """Given the trial point's `slopes`, find its gradient by the streams and by their power.

    At the `first` point of a climb it also guesses the curvature.
    """
    trial, gradient = search.vectors[TRIAL], search.vectors[TRIAL_GRADIENT]
    scale, share = scale_of(search, TRIAL)
    if first:
        guess_curvature(covariances, at.total, at.disturbance, share, search.factors)
        slopes, mean_slope = at.slopes.reshape(-1), 1e-30
        for i in range(len(slopes)):
            mean_slope += abs(slopes[i]) / len(slopes)
        search.climb[0]["scale"] = 1 / (2 * BITS_PER_NAT * mean_slope)
    pull_back(rows, at, streams_in(search, TRIAL_GRADIENT))
    outward = 0.0
    for i in range(n_stream_parts(search)):
        outward += gradient[i] * scale * trial[i]
    for i in range(n_stream_parts(search)):
        gradient[i] = scale * (gradient[i] - outward * scale * trial[i] / share)
    gradient[-1] = -trial[-1] * (outward + 2 * share * by_share)
