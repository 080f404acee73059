"""How each user's channel varies in time, read from pairs of gains of one column in different slots.

The contrast |g − g′| / (g + g′) of such a pair does not depend on the column's mean gain, so this needs no
covariance. Its mean is q / (1 + q) with q = √(1 − c²), where c is the correlation of the two channels. That
is ½ for independent slots, and more only if the channel's overall level varies too.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.precoding import PrecodingProblem

# Pairs are sorted by age, in slots. The rest are the values that are tried.
_AGES = 2.0 ** (np.arange(18) / 2)
_CORRELATIONS = np.concatenate([[1 - 1e-5], 1 - np.geomspace(1e-4, 0.25, 36), np.linspace(0.7, 0.3, 5), [0]])
_STEADY_SHARES = np.array([0, 0.3, 0.45, 0.6, 0.7, 0.8, 0.9, 0.95])
_SHADOWINGS = np.linspace(0, 3, 16)

_ANCHOR_SLOTS = 8  # after so many, an anchor is renewed, so that one odd gain does not colour all old pairs
_MOST_PAIRS = 300  # pairs of one age overlap, and the model is approximate, so more do not count for more
_EFFECT_COST = 3.0  # in log-likelihood, of each effect that is not zero
_POOLING = 0.3  # the weight of the other users' evidence


class Variation(NamedTuple):
    """How the gains vary about their means. The arrays are float32 (K,)."""

    correlation: np.ndarray
    """From one slot to the next, of the part of the channel that changes."""
    steady: np.ndarray
    """The share of the power that never changes, as a line of sight does not."""
    shadowing: float
    """The standard deviation of the natural logarithm of the overall level, from slot to slot, for every user."""
    report_noise: float
    """The variance that feedback adds to the natural logarithm of a gain."""

    def worth(self, counts: np.ndarray) -> np.ndarray:
        """How many independent exponential gains the mean of `counts` (..., K) successive reports is worth."""
        repeated = self.correlation**2
        independent = np.minimum(counts, 1 + np.maximum(counts - 1, 0) * (1 - repeated) / (1 + repeated))
        # A report's variance, relative to an exponential's. The level of a shadowed slot is known only roughly.
        fading = (2 - self.steady**2) * math.exp(self.report_noise) - 1
        return independent / (fading * (1 + self.shadowing**2))


class _Pairs(NamedTuple):
    """Each precoder's anchor and latest `gains` (J, 2, K+1, K) and their `slots` (J, 2), and the contrasts' `sums` and
    `counts` (K, ages)."""

    gains: np.ndarray
    slots: np.ndarray
    sums: np.ndarray
    counts: np.ndarray


class Contrasts:
    """Mean contrasts by age. Each gain is paired with the latest of its column, and with an older anchor."""

    def __init__(self, problem: PrecodingProblem) -> None:
        n_precoders, n_users = problem.n_precoders, problem.n_users
        gains, by_age = np.zeros((n_precoders, 2, n_users + 1, n_users), np.float32), (n_users, len(_AGES))
        self._pairs = _Pairs(gains, np.full((n_precoders, 2), -1), np.zeros(by_age), np.zeros(by_age))
        # Rounding adds an error that is uniform over a step.
        variance_db = problem.feedback_noise_db**2 + problem.feedback_step_db**2 / 12
        self._report_noise = variance_db * (math.log(10) / 10) ** 2
        self._tried = np.array(np.meshgrid(_CORRELATIONS, _STEADY_SHARES)).reshape(2, -1)
        correlation, steady = self._tried[..., None]
        self._expected = _contrasts_of_memory(correlation, steady, self._report_noise)

    def add(self, slots: np.ndarray, precoders: np.ndarray, gains: np.ndarray) -> None:
        """Take in the gains (m, K+1, K) of `precoders` (m,) in `slots` (m,), in order of time and without repeats."""
        _pair(slots, precoders, np.ascontiguousarray(gains, np.float32), self._pairs)

    def variation(self) -> Variation:
        """The variation that fits the contrasts best. Each effect stays zero without evidence."""
        sums, counts = self._pairs.sums, self._pairs.counts
        cost = _misfit(sums[:, None], counts[:, None], self._expected).sum(axis=2)
        cost += _EFFECT_COST * (self._tried > 0).sum(axis=0)
        cost += 0.5 * (self._tried[1] > 0)  # a frozen channel fits either way, and only a correlation is tracked
        cost -= cost.min(axis=1, keepdims=True)
        cost += _POOLING * np.minimum(cost, 10).sum(axis=0)
        correlation, steady = self._tried[:, cost.argmin(axis=1)].astype(np.float32)

        # Only successive slots show shadowing. Older pairs also differ because their user has moved.
        by_noise = np.interp(math.sqrt(self._report_noise), _SHADOWINGS, _SHADOWED_CONTRASTS)
        total, count = sums[:, 0].sum(), counts[:, 0].sum()
        shadowing = 0.0
        if total > by_noise * count and _misfit(total, count, by_noise) > _EFFECT_COST:
            shadowing = math.sqrt(np.interp(total / count, _SHADOWED_CONTRASTS, _SHADOWINGS) ** 2 - self._report_noise)
        return Variation(correlation, steady, shadowing, self._report_noise)


def _misfit(sums: np.ndarray, counts: np.ndarray, expected: np.ndarray | float) -> np.ndarray:
    """Minus the log-likelihood of mean contrasts, which are taken to be normal about `expected`."""
    means = sums / np.maximum(counts, 1)
    deviation = 0.3 * (means + expected) + 0.02  # of one contrast: 0.29 at a mean of ½, and less at lower means
    # A quarter, not a half: the columns of one slot are far from independent.
    return counts / (1 + counts / _MOST_PAIRS) * ((means - expected) / deviation) ** 2 / 4


def _contrasts_of_memory(correlation: np.ndarray, steady: np.ndarray, report_noise: float) -> np.ndarray:
    """The mean contrasts (..., ages) of channels with this memory."""
    # Two reports of one gain have a mean contrast of √(noise/π), which stands for a correlation below 1.
    floor = min(math.sqrt(report_noise / math.pi), 0.5)
    likeness = (1 - (floor / (1 - floor)) ** 2) * (steady + (1 - steady) * correlation**_AGES) ** 2
    q = np.sqrt(1 - likeness)
    return q / (1 + q)


def _contrasts_of_shadowing() -> np.ndarray:
    """Between independent slots the signed contrast is uniform, and shadowing shifts its inverse tanh."""
    uniform = np.arctanh(np.linspace(-0.995, 0.995, 200))
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    shifts = _SHADOWINGS[:, None] * nodes / np.sqrt(2)
    return abs(np.tanh(uniform + shifts[..., None])).mean(axis=2) @ weights / weights.sum()


_SHADOWED_CONTRASTS = _contrasts_of_shadowing()


@kernel
def _pair(times: np.ndarray, precoders: np.ndarray, gains: np.ndarray, pairs: _Pairs) -> None:
    kept, slots, sums, counts = pairs
    for sample in range(len(precoders)):
        j, slot = precoders[sample], times[sample]
        anchor, latest = slots[j, 0], slots[j, 1]
        for which in range(2):
            paired = anchor >= 0 and (which == 0 or latest != anchor)
            replaced = which == 1 or anchor < 0 or slot - anchor >= _ANCHOR_SLOTS
            age = min(int(2 * math.log2(slot - slots[j, which]) + 0.5), sums.shape[1] - 1)
            for stream in range(gains.shape[1]):
                for user in range(gains.shape[2]):
                    new, old = gains[sample, stream, user], kept[j, which, stream, user]
                    if paired and new + old > 0:
                        sums[user, age] += abs(new - old) / (new + old)
                        counts[user, age] += 1
                    if replaced:
                        kept[j, which, stream, user] = new
            if replaced:
                slots[j, which] = slot
