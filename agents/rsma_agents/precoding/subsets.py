"""Planning from sampled outcomes: the mix of subsets with the best expected value within a budget.

A subset is N indices; a repeat makes it a smaller one. Power is counted as `excess`, a precoder's power minus the
budget. A mean of powers that all equal the budget could be rounded above it, but a mean of zeros cannot.
"""

from typing import NamedTuple

import numpy as np

from rsma_agents.precoding.outcomes import Outcomes
from rsma_gym.numerics.kernels import fast_kernel

EMPTY = -1
"""A place in a subset that is still to be filled."""

_BELOW_ANY_VALUE = np.finfo(np.float32).min
_MOST_PASSES = 20  # rounding could make swaps go round in a circle
_HULL_TOLERANCE = 1e-4  # of the rise in value along an edge


class Option(NamedTuple):
    """A subset, with the expected value and excess power of the precoder that the env picks from it."""

    subset: np.ndarray
    value: float
    excess: float


class Mix(NamedTuple):
    """Play `dear` for `share` of the slots and `cheap` for the rest. `price` is the value that one more W buys."""

    cheap: Option
    dear: Option
    share: float
    price: float


def blend(cheap: Option, dear: Option) -> Mix:
    """The mix of two options that spends the budget, as far as they allow."""
    gap = dear.excess - cheap.excess
    if gap <= 0:
        return Mix(cheap, cheap, 0.0, 0.0)
    return Mix(cheap, dear, min(max(-cheap.excess / gap, 0.0), 1.0), (dear.value - cheap.value) / gap)


def assess(outcomes: Outcomes, excess: np.ndarray, subset: np.ndarray) -> Option:
    """What `subset` earns and spends on average."""
    by_power = subset[np.argsort(excess[subset])]  # the env gives a tie to the cheaper
    picked = by_power[outcomes.seen[by_power].argmax(axis=0)]
    earned = outcomes.earned[picked, np.arange(len(picked))]
    return Option(subset, float(earned.mean(dtype=float)), float(excess[picked].mean()))


def best_subset(outcomes: Outcomes, excess: np.ndarray, price: float, start: np.ndarray) -> np.ndarray:
    """A local optimum of expected value − price·power, by swaps from `start`. `EMPTY` places are filled greedily."""
    return _search(outcomes, excess, price, start)[0]


def best_mix(outcomes: Outcomes, excess: np.ndarray, n_sensed: int) -> Mix:
    """Walk the upper concave hull of (power, value) to the edge that crosses the budget."""
    empty = np.full(n_sensed, EMPTY)
    dear = assess(outcomes, excess, best_subset(outcomes, excess, 0.0, empty))
    if dear.excess <= 0:
        return blend(dear, dear)
    within = np.flatnonzero(excess <= 0)
    cheap = assess(outcomes, excess, within[best_subset(outcomes.of(within), excess[within], 0.0, empty)])
    while dear.value > cheap.value:
        price = blend(cheap, dear).price
        subsets = [best_subset(outcomes, excess, price, start) for start in (empty, cheap.subset, dear.subset)]
        options = [assess(outcomes, excess, subset) for subset in subsets]
        found = max(options, key=lambda option: option.value - price * option.excess)
        above_edge = found.value - cheap.value - price * (found.excess - cheap.excess)
        if above_edge <= _HULL_TOLERANCE * (dear.value - cheap.value):
            return blend(cheap, dear)
        cheap, dear = (found, dear) if found.excess <= 0 else (cheap, found)
    return blend(cheap, cheap)


def shortlist(outcomes: Outcomes, excess: np.ndarray, prices: np.ndarray, n_sensed: int, size: int) -> np.ndarray:
    """The `size` precoders worth a closer look: the best for each place of the best subset, at each of `prices`."""
    empty = np.full(n_sensed, EMPTY)
    return leaders(np.concatenate([_search(outcomes, excess, price, empty)[1] for price in prices]), size)


def leaders(scores: np.ndarray, size: int) -> np.ndarray:
    """`size` distinct columns of `scores`: the best of every row, then the second best of every row, and so on."""
    by_rank = np.argsort(-scores, axis=1)[:, :size].T.ravel()
    return np.array(list(dict.fromkeys(by_rank.tolist()))[:size])


def _search(outcomes: Outcomes, excess: np.ndarray, price: float, start: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The best subset, and the net value (places, precoders) that it would have with each precoder in each place."""
    subset, values = start.copy(), np.empty((len(start), len(excess)), np.float32)
    _swap(outcomes.seen, outcomes.earned, (price * excess).astype(np.float32), subset, values)
    return subset, values


@fast_kernel
def _swap(seen: np.ndarray, earned: np.ndarray, costs: np.ndarray, subset: np.ndarray, values: np.ndarray) -> None:
    """Give each place in turn its best precoder, until none changes."""
    n_places, n_draws = len(subset), seen.shape[1]
    # In each draw, the highest value seen in the other places, and what that precoder earns less its cost.
    bar, net = np.empty(n_draws, np.float32), np.empty(n_draws, np.float32)
    settled = 0
    for turn in range(_MOST_PASSES * n_places):
        place = turn % n_places
        for draw in range(n_draws):
            bar[draw], net[draw] = _BELOW_ANY_VALUE, 0
        for other in range(n_places):
            j = subset[other]
            if other != place and j != EMPTY:
                for draw in range(n_draws):
                    if seen[j, draw] > bar[draw]:
                        bar[draw], net[draw] = seen[j, draw], earned[j, draw] - costs[j]
        for j in range(len(costs)):
            total, cost = np.float32(0), costs[j]
            for draw in range(n_draws):
                if_picked, otherwise = earned[j, draw] - cost, net[draw]
                total += if_picked if seen[j, draw] > bar[draw] else otherwise
            values[place, j] = total / n_draws
        best = max(subset[place], 0)
        for j in range(len(costs)):
            if values[place, j] > values[place, best]:
                best = j
        settled = settled + 1 if best == subset[place] else 1
        subset[place] = best
        if settled == n_places:
            return
