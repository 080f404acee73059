"""An objective's mean over the samples, with its derivatives by the rates and by the power."""

from typing import Literal, NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.logarithm import BITS_PER_NAT, log2
from rsma_gym.radio.objectives import ENERGY_EFFICIENCY, MAX_MIN, NAMES, PROPORTIONAL, SUM_RATE, Objective
from rsma_gym.radio.optimizer.reception import Reception

# Who gets the common rate: the weakest users pool it, or one owns it, as under weights or NOMA.
Sharing = Literal["pooled", "owned"]


class Terms(NamedTuple):
    """A named objective as kernels take it. `budget` and `circuit_power` are in the objective's unit of power."""

    kind: int
    min_rate: float
    shortfall_penalty: float
    circuit_power: float
    budget: float
    pooled: bool

    @classmethod
    def of(cls, objective: Objective, budget: float, sharing: Sharing | None) -> "Terms":
        """Without `sharing`, the common rate is owned in the plain sum-rate and pooled otherwise."""
        min_rate = objective.min_rate * objective.penalised
        pooled = not objective.is_sum_rate if sharing is None else sharing == "pooled"
        penalty, circuit_power = float(objective.shortfall_penalty), float(objective.circuit_power)
        return cls(NAMES.index(objective.name), float(min_rate), penalty, circuit_power, float(budget), pooled)


@fast_kernel
def assess(terms: Terms, weights: np.ndarray, share: float, at: Reception) -> tuple[float, float]:
    """Fill in `slopes`, and return the mean value and its derivative by `share`, the part of the budget spent.

    `weights` (K+1,) are the streams' in the plain sum-rate. Every other objective is a sum of one function of each
    user's rate, which is the larger of its private rate and the level to which the common rate lifts the weakest. So
    the slope by a private rate is that function's at the user's rate, and the slope by the common rate is that at
    the level.
    """
    rates, slopes, spare = at.rates, at.slopes, at.spare
    n_streams, n_samples = rates.shape
    value = 0.0
    is_sum_rate = terms.kind == SUM_RATE and terms.min_rate == 0
    if is_sum_rate and not terms.pooled:
        for stream in range(n_streams):
            for sample in range(n_samples):
                slopes[stream, sample] = weights[stream]
                value += weights[stream] * rates[stream, sample]
        return value / n_samples, 0.0
    if not terms.pooled:
        return _least_of_two(rates, slopes), 0.0

    level, n_lifted = spare[0], spare[1]
    _fill_level(rates, level, n_lifted, spare[2])
    if is_sum_rate:
        return _pooled_sum(weights, rates, level, n_lifted, slopes), 0.0
    spent = terms.budget * share + terms.circuit_power if terms.kind == ENERGY_EFFICIENCY else 1.0
    shortfall = 0.0
    for stream in range(n_streams):
        is_user = 1.0 if stream else 0.0
        for sample in range(n_samples):
            rates[stream, sample] = max(is_user * rates[stream, sample], level[sample])
        if terms.kind == MAX_MIN:
            for sample in range(n_samples):
                slopes[stream, sample] = (rates[stream, sample] <= level[sample]) / n_lifted[sample]
                value += (1 - is_user) * level[sample]
        elif terms.kind == PROPORTIONAL:
            for sample in range(n_samples):
                slopes[stream, sample] = 1 / (1 + rates[stream, sample])
                value += is_user * log2(1 + rates[stream, sample]) / BITS_PER_NAT
        else:
            for sample in range(n_samples):
                slopes[stream, sample] = 1 / spent
                value += is_user * rates[stream, sample] / spent
        if terms.min_rate > 0:
            for sample in range(n_samples):
                slopes[stream, sample] += terms.shortfall_penalty * (rates[stream, sample] < terms.min_rate)
                shortfall += is_user * max(terms.min_rate - rates[stream, sample], 0.0)
    by_share = -value * terms.budget / spent if terms.kind == ENERGY_EFFICIENCY else 0.0
    return (value - terms.shortfall_penalty * shortfall) / n_samples, by_share / n_samples


@fast_kernel
def _least_of_two(rates: np.ndarray, slopes: np.ndarray) -> float:
    """Max-min under NOMA, where one of two users has the common rate alone and no private rate."""
    value, n_samples = 0.0, rates.shape[1]
    for sample in range(n_samples):
        common, private = rates[0, sample], rates[1, sample] + rates[2, sample]
        slopes[0, sample] = common < private
        slopes[1, sample] = slopes[2, sample] = common >= private
        value += min(common, private)
    return value / n_samples


@fast_kernel
def _pooled_sum(
    weights: np.ndarray, rates: np.ndarray, level: np.ndarray, n_lifted: np.ndarray, slopes: np.ndarray
) -> float:
    """A weighted sum of the users' rates, in which whatever is pooled has the mean weight of those who share it."""
    n_streams, n_samples = rates.shape
    value = 0.0
    for sample in range(n_samples):
        slopes[0, sample] = 0.0
    for stream in range(1, n_streams):
        for sample in range(n_samples):
            slopes[0, sample] += weights[stream] * (rates[stream, sample] <= level[sample]) / n_lifted[sample]
            value += weights[stream] * max(rates[stream, sample], level[sample])
    for stream in range(1, n_streams):
        for sample in range(n_samples):
            slopes[stream, sample] = slopes[0, sample] if rates[stream, sample] <= level[sample] else weights[stream]
    return value / n_samples


@fast_kernel
def _fill_level(rates: np.ndarray, level: np.ndarray, n_lifted: np.ndarray, pooled: np.ndarray) -> None:
    """Water-filling on all samples at once: pool the users at or below the level, lower it to their mean, repeat."""
    n_streams, n_samples = rates.shape
    for sample in range(n_samples):
        level[sample] = rates[1, sample]
    for stream in range(2, n_streams):
        for sample in range(n_samples):
            level[sample] = min(level[sample], rates[stream, sample])
    for sample in range(n_samples):
        level[sample] += rates[0, sample]
    for _ in range(n_streams):
        for sample in range(n_samples):
            pooled[sample], n_lifted[sample] = rates[0, sample], 0.0
        for stream in range(1, n_streams):
            for sample in range(n_samples):
                lifted = 1.0 if rates[stream, sample] <= level[sample] else 0.0
                pooled[sample] += lifted * rates[stream, sample]
                n_lifted[sample] += lifted
        n_lowered = 0
        for sample in range(n_samples):
            # The margin keeps users with equal rates in the pool, whichever way their mean is rounded.
            mean = pooled[sample] / n_lifted[sample] * (1 + 1e-14)
            n_lowered += mean < level[sample]
            level[sample] = min(mean, level[sample])
        if n_lowered == 0:
            return
