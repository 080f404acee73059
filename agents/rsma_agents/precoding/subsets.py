"""Planning from sampled rates: the mix of subsets with the best expected best-of-N rate within a budget.

`rates` is always float32 (precoders, draws). A subset is N indices; a repeat makes it a smaller one.
"""

from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel

_NO_RATE = np.float32(-1)


class Option(NamedTuple):
    """A subset, with its expected best rate and the expected power of the precoder that gives it."""

    subset: np.ndarray
    rate: float
    power: float


class Plan(NamedTuple):
    """Play `dear` for `share` of the slots and `cheap` for the rest. `price` is the rate that one more W buys."""

    cheap: Option
    dear: Option
    share: float
    price: float

    @property
    def rate(self) -> float:
        return self.cheap.rate + self.share * (self.dear.rate - self.cheap.rate)


def mix(cheap: Option, dear: Option, budget: float) -> Plan:
    """The blend of two options that spends the budget, as far as they allow."""
    gap = dear.power - cheap.power
    if gap <= 0:
        return Plan(cheap, cheap, 0.0, 0.0)
    return Plan(cheap, dear, min(max((budget - cheap.power) / gap, 0.0), 1.0), (dear.rate - cheap.rate) / gap)


def assess(rates: np.ndarray, powers: np.ndarray, subset: np.ndarray) -> Option:
    by_power = subset[np.argsort(powers[subset])]  # the env gives a tie to the cheaper
    chosen = rates[by_power]
    return Option(subset, float(chosen.max(axis=0).mean()), float(powers[by_power[chosen.argmax(axis=0)]].mean()))


def best_subset(rates: np.ndarray, powers: np.ndarray, price: float, starts: list[np.ndarray]) -> Option:
    """A local optimum of expected rate − price·power, by swaps from each start. A −1 is a place to fill."""
    costs = (price * powers).astype(np.float32)
    options = [assess(rates, powers, improve(rates, costs, start.copy())) for start in starts]
    return max(options, key=lambda option: option.rate - price * option.power)


def plan(rates: np.ndarray, powers: np.ndarray, n_sensed: int, budget: float) -> Plan:
    """Walk the upper concave hull of (power, rate) to the edge that crosses the budget."""
    empty = np.full(n_sensed, -1)
    dear = best_subset(rates, powers, 0.0, [empty])
    if dear.power <= budget:
        return mix(dear, dear, budget)
    lowest = np.flatnonzero(powers == powers.min())
    among_lowest = best_subset(rates[lowest], powers[lowest], 0.0, [empty])
    cheap = among_lowest._replace(subset=lowest[among_lowest.subset])
    for _ in range(30):
        price = max(mix(cheap, dear, budget).price, 0.0)
        found = best_subset(rates, powers, price, [empty, cheap.subset, dear.subset])
        if found.rate - cheap.rate - price * (found.power - cheap.power) <= 1e-5 * dear.rate:
            break
        cheap, dear = (found, dear) if found.power <= budget else (cheap, found)
    return mix(cheap, dear, budget) if dear.rate > cheap.rate else mix(cheap, cheap, budget)


def shortlist(rates: np.ndarray, powers: np.ndarray, rough: Plan, size: int) -> np.ndarray:
    """The `size` precoders worth a closer look: the best stand-ins for a member of `rough`, at nearby prices."""
    standing = np.full(len(rates), len(rates))
    values = np.empty(len(rates), np.float32)
    for factor in (0.6, 1.0, 1.6):
        costs = (factor * rough.price * powers).astype(np.float32)
        for subset in (rough.cheap.subset, rough.dear.subset):
            for place in range(min(len(subset), 4)):
                _values_in_place(rates, costs, subset, len(subset) - 1 - place, values)
                standing = np.minimum(standing, np.argsort(np.argsort(-values)))
    standing[[*rough.cheap.subset, *rough.dear.subset, powers.argmin()]] = -1
    return np.argsort(standing, kind="stable")[: max(size, (standing < 0).sum())]


@fast_kernel
def _values_in_place(rates: np.ndarray, costs: np.ndarray, subset: np.ndarray, place: int, out: np.ndarray) -> None:
    """The mean of rate − cost that the subset would give with each precoder at `place`."""
    n_draws = rates.shape[1]
    best, net = np.empty(n_draws, np.float32), np.empty(n_draws, np.float32)
    for draw in range(n_draws):
        best[draw], net[draw] = _NO_RATE, 0
    for other in range(len(subset)):
        j = subset[other]
        if other != place and j >= 0:
            for draw in range(n_draws):
                if rates[j, draw] > best[draw]:
                    best[draw], net[draw] = rates[j, draw], rates[j, draw] - costs[j]
    for j in range(len(rates)):
        total, cost = np.float32(0), costs[j]
        for draw in range(n_draws):
            rate, otherwise = rates[j, draw], net[draw]
            total += rate - cost if rate > best[draw] else otherwise
        out[j] = total / n_draws


@fast_kernel
def improve(rates: np.ndarray, costs: np.ndarray, subset: np.ndarray) -> np.ndarray:
    """Give each place in turn its best precoder, until none changes. From empty places that is greedy choice."""
    values = np.empty(len(rates), np.float32)
    settled = 0
    for turn in range(20 * len(subset)):
        place = turn % len(subset)
        _values_in_place(rates, costs, subset, place, values)
        best = max(subset[place], 0)
        for j in range(len(values)):
            if values[j] > values[best]:
                best = j
        settled = settled + 1 if best == subset[place] else 1
        subset[place] = best
        if settled == len(subset):
            break
    return subset
