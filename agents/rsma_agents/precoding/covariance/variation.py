"""How each user's channel varies in time, read from pairs of gains of one column in different slots.

The contrast |g − g′| / (g + g′) of such a pair does not depend on the column's mean gain, so this needs no
covariance. Its mean is q / (1 + q) with q = √(1 − c²), where c is the correlation of the two channels. That
is ½ for independent slots, and more only if the channel's overall level varies too.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import kernel

_AGES = 2.0 ** (np.arange(24) / 2)
_CORRELATIONS = np.concatenate([1 - np.geomspace(1e-5, 0.25, 24), np.linspace(0.7, 0.3, 5), [0]])
_STEADY_SHARES = np.array([0, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.95])
_SHADOWINGS = np.linspace(0.4, 3, 14)
_MOST_PAIRS = 300  # pairs of one age overlap, and the model is approximate, so more do not count for more
_EFFECT_COST = 3.0  # in log-likelihood, of each effect that is not zero
_POOLING = 0.3  # the weight of the other users' evidence


class Variation(NamedTuple):
    """Each (K,): the `steady` share of the power that never changes, the slot-to-slot `correlation` of the
    rest, and the standard deviation `shadowing` of the natural logarithm of the overall level."""

    correlation: np.ndarray
    steady: np.ndarray
    shadowing: np.ndarray


class Contrasts:
    """Mean contrasts by age. Each gain is paired with the first and with the latest of its column."""

    def __init__(self, n_precoders: int, n_users: int) -> None:
        self._gains = np.zeros((n_precoders, 2, n_users, n_users + 1), np.float32)
        self._slots = np.full((n_precoders, 2), -1)
        self._sums = np.zeros((n_users, len(_AGES)))
        self._counts = np.zeros((n_users, len(_AGES)))

    def add(self, slot: int, precoders: np.ndarray, gains: np.ndarray) -> None:
        """Take in the gains (n, K, K+1) of distinct precoders."""
        _pair(slot, precoders, gains, self._gains, self._slots, self._sums, self._counts)

    def variation(self) -> Variation:
        candidates, expected = _candidates()
        means = (self._sums / np.maximum(self._counts, 1))[:, None]
        weights = (self._counts / (1 + self._counts / _MOST_PAIRS))[:, None]
        spread = 0.3 * (means + expected) + 0.02
        # A quarter, not a half: the columns of one slot are far from independent.
        cost = (weights * ((means - expected) / spread) ** 2).sum(axis=2) / 4
        cost += _EFFECT_COST * (candidates > 0).sum(axis=0)
        cost += 0.5 * (candidates[1] > 0)  # a frozen channel fits either way, and only a correlation is tracked
        cost -= cost.min(axis=1, keepdims=True)
        cost += _POOLING * np.minimum(cost, 10).sum(axis=0)
        return Variation(*candidates[:, cost.argmin(axis=1)])


@cache
def _candidates() -> tuple[np.ndarray, np.ndarray]:
    """The fields of `Variation` (3, C) that are tried, and the mean contrasts (C, ages) that they give."""
    correlation, steady = (grid.reshape(-1, 1) for grid in np.meshgrid(_CORRELATIONS, _STEADY_SHARES))
    q = np.sqrt(1 - (steady + (1 - steady) * correlation**_AGES) ** 2)
    # Between independent slots the signed contrast is uniform, and shadowing shifts its inverse tanh.
    uniform = np.arctanh(np.linspace(-0.995, 0.995, 200))
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    shifts = _SHADOWINGS[:, None] * nodes / np.sqrt(2)
    shadowed = abs(np.tanh(uniform + shifts[..., None])).mean(axis=2) @ weights / weights.sum()
    candidates = np.zeros((3, len(q) + len(shadowed)))
    candidates[:2, : len(q)], candidates[2, len(q) :] = np.hstack([correlation, steady]).T, _SHADOWINGS
    return candidates, np.vstack([q / (1 + q), np.tile(shadowed[:, None], len(_AGES))])


@kernel
def _pair(
    slot: int,
    precoders: np.ndarray,
    gains: np.ndarray,
    kept: np.ndarray,
    slots: np.ndarray,
    sums: np.ndarray,
    counts: np.ndarray,
) -> None:
    for place in range(len(precoders)):
        j = precoders[place]
        first, latest = slots[j, 0], slots[j, 1]
        for which in range(2):
            paired = first >= 0 and (which == 0 or latest != first)
            replaced = which == 1 or first < 0
            age = min(int(2 * np.log2(slot - slots[j, which]) + 0.5), sums.shape[1] - 1)
            for user in range(gains.shape[1]):
                for stream in range(gains.shape[2]):
                    new, old = gains[place, user, stream], kept[j, which, user, stream]
                    if paired and new + old > 0:
                        sums[user, age] += abs(new - old) / (new + old)
                        counts[user, age] += 1
                    if replaced:
                        kept[j, which, user, stream] = new
            if replaced:
                slots[j, which] = slot
