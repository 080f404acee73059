"""Offers: the few layouts of levels among which a planner chooses."""

import numpy as np

from rsma_gym.numerics.kernels import kernel

_UNLIKELY = 0.1  # a tile is unlikely to be seen if it has less than this part of an even share
_PRICES = 22
_CHEAPEST = 20.0  # the lowest price of a Mbit is 1 over this many times the segment's largest size
# An offer counts this much of the variation penalty, since raising a tile also lifts the quality that the others are
# measured from. The count stays below 1, so that a higher level is never worth less.
_FLATTENING, _MOST_FLATTENING = 0.8, 0.8


def flat_offers(weights: np.ndarray, n_levels: int) -> np.ndarray:
    """Levels (lanes, offers, tiles): each level on all tiles that may be seen, and again on the likely ones only."""
    levels, shares = np.arange(n_levels)[:, None], weights[:, None] * weights.shape[1]
    return np.concatenate([levels * (shares > 0), levels * (shares > _UNLIKELY)], axis=1)


def priced_offers(weights: np.ndarray, sizes: np.ndarray, utility: np.ndarray, variation_penalty: float) -> np.ndarray:
    """Levels (lanes, prices, tiles) with the most quality less variation and price, at falling prices per bit."""
    offers = np.zeros((len(weights), _PRICES, weights.shape[1]), np.int64)
    _lay_out(weights, sizes, utility, min(_FLATTENING * variation_penalty, _MOST_FLATTENING), offers)
    return offers


@kernel
def best_level(worth: np.ndarray, weight: float, sizes: np.ndarray, price: float) -> int:
    """The lowest of a tile's levels with the most weight·worth − price·size."""
    best, chosen = -np.inf, 0
    for level in range(len(sizes)):
        value = weight * worth[level] - price * sizes[level]
        if value > best:
            best, chosen = value, level
    return chosen


@kernel
def _lay_out(
    weights: np.ndarray, sizes: np.ndarray, utility: np.ndarray, flattening: float, offers: np.ndarray
) -> None:
    """A level is worth u − flattening·|u − q|. The quality q is the last layout's, so each price is laid out twice."""
    n_tiles, n_levels = utility.shape[1:]
    worth = np.empty(n_levels)
    for lane in range(len(offers)):
        smallest, largest, quality = sizes[lane, :, 0].sum(), sizes[lane, :, -1].sum(), 0.0
        for offer in range(_PRICES):
            price = 1 / (smallest * (_CHEAPEST * largest / smallest) ** (offer / (_PRICES - 1)))
            for _ in range(2):
                last_quality, quality = quality, 0.0
                for tile in range(n_tiles):
                    for level in range(n_levels):
                        own = utility[lane, tile, level]
                        worth[level] = own - flattening * abs(own - last_quality)
                    chosen = best_level(worth, weights[lane, tile], sizes[lane, tile], price)
                    offers[lane, offer, tile] = chosen
                    quality += weights[lane, tile] * utility[lane, tile, chosen]
