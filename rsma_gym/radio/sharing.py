"""How the users share the common rate where they differ in their weights or in their minimum rates.

Where they do not differ, raising the weakest to one level is best for every named objective, and `share_common` does
that faster. Each function here is a formula: `rates` is an array (K,) in a kernel, or a list of K tensors.
"""

import math
from typing import NamedTuple

from rsma_gym.numerics.kernels import formula
from rsma_gym.radio.tensors import Array, maximum, minimum

SUM_RATE, MAX_MIN, PROPORTIONAL, ENERGY_EFFICIENCY = range(4)
"""The named objectives, as kernels know them."""

_UNREACHED = 1e9  # in bit/s/Hz
_HALVINGS = 46


class Claims(NamedTuple):
    """What decides the best split of the common rate."""

    kind: int
    """The objective. Any but `MAX_MIN` and `PROPORTIONAL` is taken to grow with the sum of the rates."""
    penalty: float
    """μ, the cost of each bit/s/Hz that a user lacks."""
    min_rates: Array
    """(K,)"""
    weights: Array
    """(K,), or empty if the users have none."""


@formula
def split_common(claims: Claims, common: Array, rates: Array) -> None:
    """Add to each of the private `rates` its share of the common rate, so that the objective is highest."""
    if len(claims.weights):
        _split_by_weight(claims, common, rates)
    elif claims.kind == PROPORTIONAL:
        _split_by_price(claims, common, rates)
    else:
        left = common
        if claims.kind == MAX_MIN:
            left = _raise_lowest(claims, left, rates, False, _worthwhile_level(claims, rates))
        left = _raise_lowest(claims, left, rates, True, 0.0)
        _raise_lowest(claims, left, rates, False, _UNREACHED)


@formula
def _raise_lowest(claims: Claims, amount: Array, rates: Array, from_min_rates: bool, ceiling: Array) -> Array:
    """Spend `amount` on raising the lowest users to one level, which is at most `ceiling`, and return what is left.

    With `from_min_rates`, a user's height is its rate less its minimum rate.
    """
    datum = 1.0 if from_min_rates else 0.0
    # The level is the least mean height that `amount` gives any group of the lowest users.
    level = ceiling
    for highest in range(len(rates)):
        top, total, count = rates[highest] - datum * claims.min_rates[highest], amount, 0
        for user in range(len(rates)):
            height = rates[user] - datum * claims.min_rates[user]
            total, count = total + (height <= top) * height, count + (height <= top)
        level = minimum(level, total / count)
    left = amount
    for user in range(len(rates)):
        raised = maximum(rates[user], level + datum * claims.min_rates[user])
        left, rates[user] = left - (raised - rates[user]), raised
    return maximum(left, 0.0)


@formula
def _worthwhile_level(claims: Claims, rates: Array) -> Array:
    """For max-min: the level up to which raising the least rate gains more than making up a shortfall would.

    Raising it by 1 gains 1, and spends 1 on each user at that level who lacks nothing. So it pays while fewer than
    1/μ such users are at the level.
    """
    level = _UNREACHED
    for candidate in range(len(rates)):
        height, count = maximum(rates[candidate], claims.min_rates[candidate]), 0
        for user in range(len(rates)):
            count = count + (maximum(rates[user], claims.min_rates[user]) <= height)
        level = minimum(level, height + _UNREACHED * (count * claims.penalty < 1))
    return level


@formula
def _split_by_weight(claims: Claims, common: Array, rates: Array) -> None:
    """Make up the shortfalls that are worth more than the heaviest user's rate, the heavier users' first.

    The first of the heaviest users gets the rest.
    """
    weights, left = claims.weights, common
    user = heaviest = _next_by_weight(weights, math.inf, -1)
    while user >= 0 and weights[user] + claims.penalty > weights[heaviest]:
        raised = minimum(rates[user] + left, maximum(rates[user], claims.min_rates[user]))
        left, rates[user] = maximum(left - (raised - rates[user]), 0.0), raised
        user = _next_by_weight(weights, weights[user], user)
    rates[heaviest] = rates[heaviest] + left


@formula
def _next_by_weight(weights: Array, last_weight: float, last_user: int) -> int:
    """The user who follows the last one in the order of falling weight, or −1. Equals keep their own order."""
    found = -1
    for user in range(len(weights)):
        follows = weights[user] < last_weight or (weights[user] == last_weight and user > last_user)
        if follows and (found < 0 or weights[user] > weights[found]):
            found = user
    return found


@formula
def _split_by_price(claims: Claims, common: Array, rates: Array) -> None:
    """For Σ ln(1 + r): find by halving the price of a bit at which the users together want just the common rate."""
    price, step = 0.0 * common, 1.0
    for _ in range(_HALVINGS):
        wanted = 0.0
        for user in range(len(rates)):
            wanted = wanted + maximum(_rate_at(claims, price + step, user) - rates[user], 0.0)
        price, step = price + step * (wanted > common), step / 2
    # The users who are still buying make up the last digits. This step also carries the gradient of a tensor.
    left, n_buying = common, 0
    for user in range(len(rates)):
        left = left - maximum(_rate_at(claims, price, user) - rates[user], 0.0)
        n_buying = n_buying + _is_buying(claims, price, rates, user)
    share = left / (n_buying + (n_buying == 0))
    for user in range(len(rates)):
        bought = maximum(_rate_at(claims, price, user), rates[user])
        rates[user] = bought + share * _is_buying(claims, price, rates, user)


@formula
def _rate_at(claims: Claims, price: Array, user: int) -> Array:
    """The rate r up to which a further bit is worth `price` to a user: it is worth 1 / (1 + r), and μ more if short."""
    # Any μ from 1 up puts every shortfall first, so 1 stands for them all, and prices stay below 2.
    if_short = 1 / maximum(price - min(claims.penalty, 1.0), 1 / _UNREACHED) - 1
    return maximum(1 / price - 1, minimum(if_short, claims.min_rates[user]))


@formula
def _is_buying(claims: Claims, price: Array, rates: Array, user: int) -> Array:
    """Whether a small change of the price would change the user's rate."""
    rate = _rate_at(claims, price, user)
    return (rate > rates[user]) & (rate != claims.min_rates[user])
