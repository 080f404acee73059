"""The mean gain that each column has shown each user, and how far that departs from a model's."""

import numpy as np

from rsma_agents.precoding.covariance import tuning
from rsma_agents.precoding.covariance.columns import Columns
from rsma_agents.precoding.covariance.spectra import TINY, Evidence, Spectra
from rsma_agents.precoding.covariance.variation import Variation

_FORGOTTEN = 1e-3  # of a sample; a count below this is set to zero, since subnormal numbers are slow


class Averages:
    """`sums` (n, K+1, K) of the unit gains of some `precoders` (n,), over `counts` (n, K) slots."""

    def __init__(self, precoders: np.ndarray, sums: np.ndarray, counts: np.ndarray) -> None:
        self.precoders, self.sums, self.counts = precoders, sums, counts

    @classmethod
    def of_samples(cls, precoders: np.ndarray, gains: np.ndarray) -> "Averages":
        """From the unit gains (m, K+1, K) of `precoders` (m,), which may repeat."""
        distinct, counts = np.unique(precoders, return_counts=True)
        sums = np.add.reduceat(gains[precoders.argsort(kind="stable")], counts.cumsum() - counts)
        return cls(distinct, sums, np.tile(counts[:, None].astype(np.float32), gains.shape[2]))

    def fade(self, kept: np.ndarray) -> None:
        """Multiply the weight of each user's samples by `kept` (K,)."""
        self.sums *= kept
        self.counts *= kept
        forgotten = self.counts < _FORGOTTEN
        self.counts[forgotten] = self.sums.swapaxes(1, 2)[forgotten] = 0

    def add(self, other: "Averages") -> None:
        """Take in the samples of `other`. These averages must be those of the whole codebook."""
        self.sums[other.precoders] += other.sums
        self.counts[other.precoders] += other.counts

    def most_sensed(self, size: int) -> "Averages":
        """The part of at most `size` precoders."""
        totals = self.counts.sum(axis=1)
        places = np.argsort(-totals)[: min(size, np.count_nonzero(totals))]
        return Averages(self.precoders[places], self.sums[places], self.counts[places])

    def evidence(self, columns: Columns, spectra: Spectra, variation: Variation) -> Evidence:
        """The mean gains of the active columns."""
        active = columns.active[self.precoders]
        counts = self.counts[np.nonzero(active)[0]]
        gains = self.sums[active] / (counts + TINY)
        return Evidence(spectra.patterns[self.precoders][active], gains.T, variation.worth(counts).T)


def doubt(evidence: Evidence, spectra: np.ndarray, significance: float) -> np.ndarray:
    """The relative variance (K,) by which the mean gains miss those of `spectra`, beyond what fading explains.

    It is lowered by `significance` standard errors, but not below zero.
    """
    # The cube root of a mean of n exponentials is nearly normal, with mean 1 − 1/(9n) and variance 1/(9n).
    counts = evidence.worth.clip(1)
    misses = 9 * counts * (np.cbrt(evidence.ratios(spectra)) - 1 + 1 / (9 * counts)) ** 2 - 1
    weights = evidence.worth / (1 + tuning.MODEL_ERROR * evidence.worth) ** 2
    excess = (weights * misses).sum(axis=1) - significance * np.sqrt(2 * (weights**2).sum(axis=1))
    return np.maximum(excess, 0) / ((weights * counts).sum(axis=1) + TINY)
