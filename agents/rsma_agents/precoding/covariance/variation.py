"""How each user's channel varies in time, read from pairs of gains of one column in different slots.

The contrast |g − g′| / (g + g′) of such a pair does not depend on the column's mean gain, so this needs no
covariance. Its mean is q / (1 + q) with q = √(1 − c²), where c is the correlation of the two channels. That
is ½ for independent slots, and more only if the channel's overall level varies too.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_agents.precoding.covariance import sizes, tuning
from rsma_gym.numerics.kernels import kernel
from rsma_gym.precoding import PrecodingProblem

_TIE_BREAK = 1.0  # in log-likelihood; a frozen channel is steady or correlated alike, and only the latter is tracked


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
        gains, by_age = np.zeros((n_precoders, 2, n_users + 1, n_users), np.float32), (n_users, len(sizes.AGES))
        self._pairs = _Pairs(gains, np.full((n_precoders, 2), -1), np.zeros(by_age), np.zeros(by_age))
        # Rounding adds an error that is uniform over a step.
        variance_db = problem.feedback_noise_db**2 + problem.feedback_step_db**2 / 12
        self._report_noise = variance_db * (math.log(10) / 10) ** 2
        self._tried = np.array(np.meshgrid(sizes.CORRELATIONS, sizes.STEADY_SHARES)).reshape(2, -1)
        correlation, steady = self._tried[..., None]
        self._expected = _contrasts_of_memory(correlation, steady, self._report_noise)

    def add(self, slots: np.ndarray, precoders: np.ndarray, gains: np.ndarray) -> None:
        """Take in the gains (m, K+1, K) of `precoders` (m,) in `slots` (m,), in order of time and without repeats."""
        _pair(slots, precoders, np.ascontiguousarray(gains, np.float32), self._pairs)

    def variation(self) -> Variation:
        """The variation that fits the contrasts best. Each effect stays zero without evidence."""
        sums, counts = self._pairs.sums, self._pairs.counts
        cost = _misfit(sums[:, None], counts[:, None], self._expected).sum(axis=2)
        cost += tuning.EFFECT_COST * (self._tried > 0).sum(axis=0)
        cost += _TIE_BREAK * (self._tried[1] > 0)
        cost -= cost.min(axis=1, keepdims=True)
        cost += tuning.POOLING * np.minimum(cost, tuning.MOST_POOLED).sum(axis=0)
        correlation, steady = self._tried[:, cost.argmin(axis=1)].astype(np.float32)

        # Only successive slots show shadowing. Older pairs also differ because their user has moved.
        by_noise = np.interp(math.sqrt(self._report_noise), sizes.SHADOWINGS, _SHADOWED_CONTRASTS)
        total, count = sums[:, 0].sum(), counts[:, 0].sum()
        shadowing = 0.0
        if total > by_noise * count and _misfit(total, count, by_noise) > tuning.EFFECT_COST:
            deviation = np.interp(total / count, _SHADOWED_CONTRASTS, sizes.SHADOWINGS)
            shadowing = math.sqrt(deviation**2 - self._report_noise)
        return Variation(correlation, steady, shadowing, self._report_noise)


def _misfit(sums: np.ndarray, counts: np.ndarray, expected: np.ndarray | float) -> np.ndarray:
    """Minus the log-likelihood of mean contrasts, which are taken to be normal about `expected`."""
    means = sums / np.maximum(counts, 1)
    deviation = 0.3 * (means + expected) + 0.02  # of one contrast: 0.29 at a mean of ½, and less at lower means
    worth = counts / (1 + counts / tuning.MOST_PAIRS)
    return worth * ((means - expected) / deviation) ** 2 / 2


def _contrasts_of_memory(correlation: np.ndarray, steady: np.ndarray, report_noise: float) -> np.ndarray:
    """The mean contrasts (..., ages) of channels with this memory."""
    # Two reports of one gain have a mean contrast of √(noise/π), which stands for a correlation below 1.
    floor = min(math.sqrt(report_noise / math.pi), 0.5)
    likeness = (1 - (floor / (1 - floor)) ** 2) * (steady + (1 - steady) * correlation**sizes.AGES) ** 2
    q = np.sqrt(1 - likeness)
    return q / (1 + q)


def _contrasts_of_shadowing() -> np.ndarray:
    """Between independent slots the signed contrast is uniform, and shadowing shifts its inverse tanh."""
    uniform = np.arctanh(np.linspace(-0.995, 0.995, 200))
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    shifts = sizes.SHADOWINGS[:, None] * nodes / np.sqrt(2)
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
            replaced = which == 1 or anchor < 0 or slot - anchor >= tuning.ANCHOR_SLOTS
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
