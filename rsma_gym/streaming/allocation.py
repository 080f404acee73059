"""Dividing one slot's band among tiles."""

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import checks
from rsma_gym.numerics.kernels import formula, kernel
from rsma_gym.numerics.tournament import FINAL, play_all, rescore
from rsma_gym.streaming.link_models import LinkModel
from rsma_gym.streaming.ratio_bins import LOWEST_POWER, N_BINS, bin_centres, ratio_bin

# Shares are shrunk by this, so that their float32 sum stays in budget. It is within the arrival tolerance.
HEADROOM = 1 - 4e-7

FREE, FORCED = range(2)
SHARE, CHANCE = range(2)

# The chances of arrival whose shares are tried, from 0.001 to 0.9999 and closest together near both ends.
_TRIED_CHANCES = 1 / (1 + np.exp(-np.linspace(-7, 9, 321)))
# The search for a price starts below the tables' lowest ratio. Its first stride is beyond their highest, and each
# later stride is the square root of the last, down to 0.07%.
_FIRST_RATIO, _FIRST_STRIDE, _N_STRIDES = 2.0 ** (LOWEST_POWER - 1), 2.0**64, 17
_ROUNDING = 1e-9


def response_table(link: LinkModel, budget: float) -> np.ndarray:
    """The share e that maximises ratio·ζ(e) − e, and its ζ, as (states, 2, bins of the ratio, 2).

    The ratio is a tile's worth over the price of the whole band, and ζ is the chance of arrival.
    FREE may send nothing. FORCED must send, and so reaches below the share that pays best per hertz, as far
    down as ζ stays concave.
    """
    ratios = bin_centres()
    table = np.zeros((len(link.transition), 2, N_BINS, 2))
    for state in range(len(table)):
        shares = np.unique(np.append(link.share_for(state, _TRIED_CHANCES), [0, budget]).clip(max=budget))
        chances = link.arrival_chance(state, shares)
        lowest = 1 + np.argmax(chances[1:] / shares[1:])
        slopes = np.diff(chances) / np.diff(shares)
        while (
            lowest > 1 and chances[lowest - 1] > 0 and (lowest == len(slopes) or slopes[lowest - 1] >= slopes[lowest])
        ):
            lowest -= 1
        gains = ratios[:, None] * chances - shares
        for mode, first in ((FREE, 0), (FORCED, lowest if chances.any() else 0)):
            best = first + gains[:, first:].argmax(axis=1)
            table[state, mode] = np.column_stack([shares[best], chances[best]])
    return table


@kernel
def split(worth: np.ndarray, responses: np.ndarray, budget: float, out: np.ndarray) -> None:
    """Write to `out` the shares that maximise Σ worth·ζ(share) within the budget, for one state's `responses`.

    All tiles have the same ζ, so the best split serves the k of most worth, each up to one marginal gain.
    The search for k starts from the tiles that would be served at that price of their own accord.
    """
    out[:] = 0
    least, most = responses[FORCED, 0, SHARE], responses[FORCED, -1, SHARE]
    if most == 0:
        return
    ranking, ranked = _most_worth(worth, int(min(budget / least + _ROUNDING, len(worth))))
    n_wanted = len(ranking)
    if n_wanted == 0:
        return
    boost = _fit(ranked, n_wanted, responses[FREE], budget)[0]
    willing = 1
    while willing < n_wanted and responses[FREE, ratio_bin(boost * ranked[willing]), SHARE] > 0:
        willing += 1

    best_count, best_boost, best_used, best_gain = 0, 0.0, 1.0, -1.0
    for count in range(willing, n_wanted + 1):
        boost, used, gain = _fit(ranked, count, responses[FORCED], budget)
        if gain <= best_gain:
            break
        best_count, best_boost, best_used, best_gain = count, boost, used, gain
    for place in range(best_count):
        share = responses[FORCED, ratio_bin(best_boost * ranked[place]), SHARE]
        out[ranking[place]] = min(share * budget / best_used, most) * HEADROOM


@formula
def _most_worth(worth: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` tiles that are worth anything, best first, and their worth. Equal ones keep their order."""
    n_players = 1
    while n_players < len(worth):
        n_players *= 2
    scores, winners = np.zeros(2 * n_players), np.empty(2 * n_players, np.int64)
    for tile in range(len(worth)):
        scores[n_players + tile] = worth[tile]
    play_all(scores, winners)
    tiles, ranked, n_found = np.empty(count, np.int64), np.empty(count), 0
    while n_found < count and scores[FINAL] > 0:
        tiles[n_found], ranked[n_found] = winners[FINAL], scores[FINAL]
        rescore(scores, winners, winners[FINAL], 0.0)
        n_found += 1
    return tiles[:n_found], ranked[:n_found]


@formula
def _fit(ranked: np.ndarray, count: int, responses: np.ndarray, budget: float) -> tuple[float, float, float]:
    """The highest `boost`, 1/price, at which the first `count` tiles fit the budget, and their use and gain."""
    boost, stride = _FIRST_RATIO / ranked[0], _FIRST_STRIDE
    fitted_used = fitted_gain = 0.0
    for attempt in range(1 + _N_STRIDES):
        trial = boost * stride if attempt else boost
        used = gain = 0.0
        for place in range(count):
            response = ratio_bin(trial * ranked[place])
            used += responses[response, SHARE]
            gain += responses[response, CHANCE] * ranked[place]
        if used <= budget * (1 + _ROUNDING):
            boost, fitted_used, fitted_gain = trial, used, gain
        stride = np.sqrt(stride) if attempt else stride
    return boost, fitted_used, fitted_gain


def serve_in_order(priority: np.ndarray, share: ArrayLike, budget: float = 1.0) -> np.ndarray:
    """Shares (lanes, ...) that give each tile `share` (lanes,) of the band, highest `priority` (lanes, ...) first,
    and the last what is left. Tiles whose priority is −inf get nothing.
    """
    budget = checks.number("budget", budget, 0, 1)
    flat = np.reshape(priority, (len(priority), -1))
    place = np.empty(flat.shape)
    np.put_along_axis(place, np.argsort(-flat, axis=1, kind="stable"), np.arange(flat.shape[1]), axis=1)
    each = np.minimum(share, budget).reshape(-1, 1)
    shares = np.minimum(np.maximum(budget - place * each, 0), each) * (flat > -np.inf)
    return (shares * HEADROOM).astype(np.float32).reshape(np.shape(priority))
