"""An objective's mean over the samples, with its derivatives by the rates and by the power."""

from typing import Literal, NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel, formula
from rsma_gym.radio.logarithm import BITS_PER_NAT, log2
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer.reception import Reception
from rsma_gym.radio.sharing import ENERGY_EFFICIENCY, MAX_MIN, PROPORTIONAL, SUM_RATE, Claims, split_common

# Who gets the common rate: the weakest users pool it, or one owns it, as under weights or NOMA.
Sharing = Literal["pooled", "owned"]
_SAME_RATE = 1e-10  # in bit/s/Hz; rates that are closer differ only by rounding


class Terms(NamedTuple):
    """A named objective as kernels take it. `budget` and `circuit_power` are in the objective's unit of power."""

    kind: int
    min_rate: float
    shortfall_penalty: float
    circuit_power: float
    budget: float
    pooled: bool
    min_rates: np.ndarray
    """Each user's, where the users differ in those or have weights beside them. Otherwise it is empty."""
    weighted: bool

    @classmethod
    def of(cls, objective: Objective, budget: float, sharing: Sharing | None) -> "Terms":
        """Without `sharing`, the common rate is owned in the plain sum-rate and pooled otherwise."""
        claims = objective.claims
        min_rate = float(np.max(objective.min_rate)) * objective.penalised
        min_rates = claims.min_rates if objective.penalised else np.empty(0)
        pooled = not objective.is_sum_rate if sharing is None else sharing == "pooled"
        penalty, circuit_power = float(objective.shortfall_penalty), float(objective.circuit_power)
        weighted = bool(objective.user_weights)
        return cls(claims.kind, min_rate, penalty, circuit_power, float(budget), pooled, min_rates, weighted)


@fast_kernel
def assess(terms: Terms, weights: np.ndarray, share: float, at: Reception) -> tuple[float, float]:
    """Fill in `slopes`, and return the mean value and its derivative by `share`, the part of the budget spent.

    `weights` (K+1,) are the streams' in the plain sum-rate. Every other objective is a sum of one function of each
    user's rate, which is the larger of its private rate and the level to which the common rate lifts the weakest. So
    the slope by a private rate is that function's at the user's rate, and the slope by the common rate is that at
    the level.
    """
    if len(terms.min_rates):
        return _assess_claims(terms, weights, share, at.rates, at.slopes)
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


@formula
def _assess_claims(
    terms: Terms, weights: np.ndarray, share: float, rates: np.ndarray, slopes: np.ndarray
) -> tuple[float, float]:
    """`assess` where the users' claims on the common rate differ, so that each sample needs a split of its own.

    The slope by the common rate is the most that a further bit is worth to any user. That is also the slope by the
    private rate of a user who gets a share, since a private bit frees a common one. Any other user keeps its bit.
    """
    n_users, n_samples = len(rates) - 1, rates.shape[1]
    user_weights, penalty = weights[1:], terms.shortfall_penalty
    claims = Claims(terms.kind, penalty, terms.min_rates, user_weights[: n_users * terms.weighted])
    spent = terms.budget * share + terms.circuit_power if terms.kind == ENERGY_EFFICIENCY else 1.0
    split, worth = np.empty(n_users), np.empty(n_users)
    value, shortfall = 0.0, 0.0
    for sample in range(n_samples):
        for user in range(n_users):
            split[user] = rates[user + 1, sample]
        split_common(claims, rates[0, sample], split)
        price = 0.0
        for user in range(n_users):
            lack = max(terms.min_rates[user] - split[user], 0.0)
            shortfall, worth[user] = shortfall + lack, penalty * (lack > _SAME_RATE)
            if terms.kind == PROPORTIONAL:
                value += log2(1 + split[user]) / BITS_PER_NAT
                worth[user] += 1 / (1 + split[user])
            elif terms.kind != MAX_MIN:
                value += user_weights[user] * split[user] / spent
                worth[user] += user_weights[user] / spent
            price = max(price, worth[user])
        if terms.kind == MAX_MIN:
            least, price = _price_least_rate(rates, sample, split, worth, price)
            value += least
        slopes[0, sample] = price
        for user in range(n_users):
            has_share = split[user] > rates[user + 1, sample] + _SAME_RATE
            slopes[user + 1, sample] = price if has_share else worth[user]
    by_share = -value * terms.budget / spent if terms.kind == ENERGY_EFFICIENCY else 0.0
    return (value - penalty * shortfall) / n_samples, by_share / n_samples


@formula
def _price_least_rate(
    rates: np.ndarray, sample: int, split: np.ndarray, worth: np.ndarray, price: float
) -> tuple[float, float]:
    """For max-min: add the least rate's slope to each user's `worth`, and return that rate with the new `price`.

    A further common bit may be spread over all users at the least rate. Their slopes by that rate add up to 1, and
    what those with a share do not account for belongs to those without.
    """
    least = split[0]
    for user in range(len(split)):
        least = min(least, split[user])
    n_least, n_shared, worth_of_least, worth_of_shared = 0, 0, 0.0, 0.0
    for user in range(len(split)):
        if split[user] < least + _SAME_RATE:
            n_least, worth_of_least = n_least + 1, worth_of_least + worth[user]
            if split[user] > rates[user + 1, sample] + _SAME_RATE:
                n_shared, worth_of_shared = n_shared + 1, worth_of_shared + worth[user]
    price = max(price, (1 + worth_of_least) / n_least)
    rest = max(1 - (n_shared * price - worth_of_shared), 0.0) / max(n_least - n_shared, 1)
    for user in range(len(split)):
        worth[user] += rest * (split[user] < least + _SAME_RATE)
    return least, price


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
