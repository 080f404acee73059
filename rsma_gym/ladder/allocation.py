"""Spending bits on tiles: the rules that agents and RL wrappers share."""

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.numerics.kernels import formula, kernel
from rsma_gym.numerics.tournament import FINAL, play_all, rescore


def harmonic_mean(throughput_mbps: np.ndarray) -> np.ndarray:
    """Over the last axis, leaving out the zeros that stand for no download. It is 0 before the first one."""
    histories = np.array(throughput_mbps, np.float64, order="C")
    means = np.empty(histories.shape[:-1])
    _fill_harmonic_means(histories.reshape(means.size, histories.shape[-1]), means.reshape(-1))
    return means[()]


@kernel
def _fill_harmonic_means(histories: np.ndarray, means: np.ndarray) -> None:
    for lane in range(len(means)):
        means[lane] = harmonic_mean_of(histories[lane])


@formula
def harmonic_mean_of(history: np.ndarray) -> float:
    """`harmonic_mean` for kernels, of one lane's throughputs."""
    n_measured, total = 0, 0.0
    for throughput in history:
        if throughput > 0:
            n_measured, total = n_measured + 1, total + 1 / throughput
    return n_measured / total if total > 0 else 0.0


def knapsack(weights: ArrayLike, sizes_mbit: ArrayLike, utility: ArrayLike, budget_mbit: ArrayLike) -> np.ndarray:
    """The action with the most expected quality, Σ weight·utility(level), whose size is within the budget.

    It is greedy: from the lowest levels, which it takes whatever the budget, it keeps making the upgrade with the
    most gain per bit that still fits. The arguments may have leading axes, such as lanes, which the result keeps.

    Args:
        weights: (rows, columns), how much of the view each tile is expected to hold.
        sizes_mbit: (rows, columns, levels), as observed.
        utility: (levels,), or each tile's own in the shape of `sizes_mbit`.
        budget_mbit: The most that the segment may take.
    """
    sizes = np.array(sizes_mbit, np.float64, order="C")
    by_tile = np.shape(utility) == sizes.shape
    by_level = np.shape(utility)[-1:] == sizes.shape[-1:] and np.ndim(utility) <= sizes.ndim - 2
    if sizes.ndim < 3 or np.shape(weights) != sizes.shape[:-1] or not (by_tile or by_level):
        raise InputError(
            f"weights, sizes_mbit and utility have shapes {np.shape(weights)}, {sizes.shape} and {np.shape(utility)}; "
            "expected (rows, columns), (rows, columns, levels) and either (levels,) or the sizes' shape"
        )
    *lead, n_rows, n_columns, n_levels = sizes.shape
    values, budgets = np.empty_like(sizes), np.empty(lead)
    values[...] = np.asarray(weights)[..., None] * np.expand_dims(utility, () if by_tile else (-3, -2))
    budgets[...] = budget_mbit
    shape = (-1, n_rows * n_columns, n_levels)
    levels = np.zeros((budgets.size, n_rows * n_columns), np.int64)
    upgrade(values.reshape(shape), sizes.reshape(shape), budgets.reshape(-1), levels)
    return levels.reshape(*lead, -1)


@kernel
def upgrade(values: np.ndarray, sizes: np.ndarray, budgets: np.ndarray, levels: np.ndarray) -> None:
    """The search of `knapsack`, on `values` and `sizes` (lanes, tiles, levels). It raises `levels`, which start at 0.

    Each tile offers its best upgrade, and a tournament finds the offer with the most gain per bit.
    """
    n_tiles = levels.shape[1]
    gains, winners, targets = np.empty(2 * n_tiles), np.empty(2 * n_tiles, np.int64), np.empty(n_tiles, np.int64)
    for lane in range(len(levels)):
        left = budgets[lane]
        for tile in range(n_tiles):
            left -= sizes[lane, tile, 0]
            gains[n_tiles + tile], targets[tile] = np.inf, 0  # no offer yet, so it is asked first
        play_all(gains, winners)
        while gains[FINAL] > 0:
            tile = winners[FINAL]
            extra = sizes[lane, tile, targets[tile]] - sizes[lane, tile, levels[lane, tile]]
            if extra <= max(left, 0.0):
                levels[lane, tile], left = targets[tile], left - extra
            gain, targets[tile] = _best_upgrade(values[lane, tile], sizes[lane, tile], levels[lane, tile], left)
            rescore(gains, winners, tile, gain)


@formula
def _best_upgrade(values: np.ndarray, sizes: np.ndarray, level: int, left: float) -> tuple[float, int]:
    """The most gain per bit among one tile's higher levels that fit, and that level. A smaller size is free."""
    best, target = 0.0, level
    for higher in range(level + 1, len(values)):
        gain, extra = values[higher] - values[level], sizes[higher] - sizes[level]
        if gain > 0 and extra <= max(left, 0.0):
            per_bit = gain / extra if extra > 0 else np.inf
            if per_bit > best:
                best, target = per_bit, higher
    return best, target
