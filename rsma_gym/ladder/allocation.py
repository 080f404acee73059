"""Spending bits on tiles: the rules that agents and RL wrappers share."""

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.numerics.kernels import kernel


def harmonic_mean(throughput_mbps: np.ndarray) -> np.ndarray:
    """Over the last axis, leaving out the zeros that stand for no download. It is 0 before the first one."""
    measured = throughput_mbps > 0
    total = np.divide(1, throughput_mbps, out=np.zeros(throughput_mbps.shape), where=measured).sum(axis=-1)
    return measured.sum(axis=-1) / np.where(total > 0, total, 1)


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
    _upgrade(values.reshape(shape), sizes.reshape(shape), budgets.reshape(-1), levels)
    return levels.reshape(*lead, -1)


@kernel
def _upgrade(values: np.ndarray, sizes: np.ndarray, budgets: np.ndarray, levels: np.ndarray) -> None:
    """Each tile offers its best upgrade. The offers are the leaves of a tournament tree, whose root is the best."""
    n_tiles = levels.shape[1]
    gains, targets, winners = np.empty(n_tiles), np.empty(n_tiles, np.int64), np.zeros(2 * n_tiles, np.int64)
    for lane in range(len(levels)):
        left = budgets[lane]
        for tile in range(n_tiles):
            left -= sizes[lane, tile, 0]
            gains[tile], targets[tile], winners[n_tiles + tile] = np.inf, 0, tile  # no offer yet, so it is asked first
        for node in range(n_tiles - 1, 0, -1):
            winners[node] = winners[2 * node]
        while gains[winners[1]] > 0:
            tile = winners[1]
            extra = sizes[lane, tile, targets[tile]] - sizes[lane, tile, levels[lane, tile]]
            if extra <= max(left, 0.0):
                levels[lane, tile], left = targets[tile], left - extra
            gains[tile], targets[tile] = _best_upgrade(values[lane, tile], sizes[lane, tile], levels[lane, tile], left)
            node = (n_tiles + tile) // 2
            while node:
                first, second = winners[2 * node], winners[2 * node + 1]
                winners[node] = first if gains[first] >= gains[second] else second
                node //= 2


@kernel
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
