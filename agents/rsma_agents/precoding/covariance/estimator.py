"""From one episode's gains to a model of the channel."""

import numpy as np

from rsma_agents.precoding.covariance import sizes, tuning
from rsma_agents.precoding.covariance.averages import Averages, doubt
from rsma_agents.precoding.covariance.cluster import ClusterFilter
from rsma_agents.precoding.covariance.columns import Columns
from rsma_agents.precoding.covariance.model import Model
from rsma_agents.precoding.covariance.spectra import TINY, Evidence, Spectra, fit, small_exp
from rsma_agents.precoding.covariance.variation import Contrasts
from rsma_gym.precoding import PrecodingProblem


class Estimator:
    """Follows each user's cluster, and departs from it as far as the mean gains contradict it.

    `slot` counts the slots taken in. Gains are held relative to each user's `_scale`, so that single precision serves.
    """

    def __init__(self, problem: PrecodingProblem, columns: Columns, spectra: Spectra, window: int) -> None:
        self._columns, self._spectra, self._window = columns, spectra, window
        n_precoders, n_users = problem.n_precoders, problem.n_users
        self.filter = ClusterFilter(spectra, n_users)
        self._contrasts = Contrasts(problem)
        self._variation = self._contrasts.variation()
        sums = np.zeros((n_precoders, n_users + 1, n_users), np.float32)
        self._averages = Averages(np.arange(n_precoders), sums, np.zeros((n_precoders, n_users), np.float32))
        # Until a gain arrives, the only guess at the scale is a channel of unit gain.
        self._scale = np.full(n_users, 1 / problem.noise_power, np.float32)
        self._sweep: tuple[np.ndarray, Evidence] | None = None
        self._sweep_weight = np.ones(n_users, np.float32)
        self._levels = np.zeros((0, n_users))
        self.slot = 0

    def add_sweep(self, gains: np.ndarray) -> None:
        """Take in the sweep's unit gains (J, K+1, K)."""
        self._contrasts.add(np.zeros(len(gains), int), np.arange(len(gains)), gains)
        evidence = self._spectra.of_sweep((gains / self._scale).astype(np.float32))
        self.filter.observe(evidence)
        levels = np.einsum("jsk->k", gains) / np.einsum("jsk->k", self._spectra.mean_gains(self.filter.spectra))
        self._scale = np.where(levels > 0, levels, self._scale).astype(np.float32)
        self._sweep = (gains / self._scale).astype(np.float32), evidence

    def add(self, n_slots: int, slots: np.ndarray, precoders: np.ndarray, gains: np.ndarray) -> None:
        """Take in the next `n_slots`: the unit gains (m, K+1, K) of `precoders` (m,), each sensed in one of `slots`."""
        self._contrasts.add(self.slot + 1 + slots, precoders, gains)
        self._variation = variation = self._contrasts.variation()
        self.slot += n_slots
        # Noise that has no bias in dB raises the mean.
        gains = (gains / self._scale / np.exp(variation.report_noise / 2)).astype(np.float32)
        if variation.shadowing:
            gains = self._without_shadowing(slots, precoders, gains)
        latest = Averages.of_samples(precoders, gains)
        self.filter.advance(n_slots)
        self.filter.observe(latest.evidence(self._columns, self._spectra, variation))
        kept = small_exp(-n_slots * (1 / self._window + self.filter.drift / tuning.STALE_DRIFT))
        self._sweep_weight = np.maximum(self._sweep_weight * kept, TINY)
        self._averages.fade(kept)
        self._averages.add(latest)

    def model(self) -> Model:
        """The model for the coming slots."""
        spectra, judges = self.filter.spectra, self._averages.most_sensed(sizes.JUDGES)
        evidence = judges.evidence(self._columns, self._spectra, self._variation)
        if not len(evidence.patterns):
            return Model(self._spectra.directions, spectra * self._scale[:, None], self._variation)
        levels = evidence.levels(spectra)
        spectra *= levels[:, None]
        tolerated = np.where(self.filter.drift > 0, tuning.MISS_WHILE_MOVING, 0)
        # A flat spectrum may be that of an array whose geometry is not the one assumed, and then no other fits.
        refitted = np.flatnonzero(~self.filter.flat & (doubt(evidence, spectra, tuning.TO_REFIT) > tolerated))
        if len(refitted):
            spectra[refitted] = self._refit(refitted, evidence.of(refitted), levels[refitted])
        doubts = doubt(evidence, spectra, tuning.TO_CORRECT)
        factors = self._corrections(spectra, doubts) if doubts.any() else None
        model = Model(self._spectra.directions, spectra * self._scale[:, None], self._variation, factors)
        if self._variation.steady.any():
            probes = self._columns.probes[judges.precoders][self._columns.active[judges.precoders]]
            model.hold_steady(probes, evidence)
        return model

    def _without_shadowing(self, slots: np.ndarray, precoders: np.ndarray, gains: np.ndarray) -> np.ndarray:
        """Otherwise a precoder would get the credit for the strong slots in which it happened to be sensed."""
        expected = self._spectra.mean_gains(self.filter.spectra, precoders)
        starts = np.flatnonzero(np.diff(slots, prepend=-1))
        ratios = np.add.reduceat((gains / (expected + TINY)).sum(axis=1), starts)
        n_active = np.add.reduceat(self._columns.active[precoders].sum(axis=1), starts)
        levels = np.log((ratios + TINY) / (n_active[:, None] + TINY))
        self._levels = np.concatenate([self._levels, levels])[-self._window :]
        variance = self._variation.shadowing**2
        shadows = (levels - np.median(self._levels, axis=0)) * variance / (variance + tuning.LEVEL_NOISE)
        return gains / np.exp(shadows, dtype=np.float32)[slots, None]

    def _refit(self, users: np.ndarray, evidence: Evidence, levels: np.ndarray) -> np.ndarray:
        """The spectra of `users` as sums of many clusters, fitted to the mean gains and to the sweep."""
        patterns, gains, worth = evidence
        gains = gains / levels[:, None]
        if self._sweep is not None:
            sweep = self._sweep[1].of(users)
            patterns, gains = np.vstack([patterns, sweep.patterns]), np.hstack([gains, sweep.gains])
            worth = np.hstack([worth, self._variation.worth(self._sweep_weight)[users, None] * sweep.worth])
        # Start from the cluster believed in, and from all widths about its centre, where a line of sight would be.
        belief, clusters = self.filter.belief[users].sum(axis=1), self._spectra.clusters
        near = (belief + belief.mean(axis=1, keepdims=True)).reshape(len(users), -1) / 2
        start = (1 - tuning.REFIT_ELSEWHERE) * near + tuning.REFIT_ELSEWHERE / len(clusters)
        return levels[:, None] * fit(Evidence(patterns, gains, worth), start, clusters)

    def _corrections(self, spectra: np.ndarray, doubts: np.ndarray) -> np.ndarray:
        """Factors (J, K+1, K) that move the mean gains of `spectra` toward each column's own, given `doubts` (K,)."""
        means = self._spectra.mean_gains(spectra)
        counts = self._averages.counts[:, None]
        worth = self._variation.worth(counts)
        seen = self._averages.sums / (means + TINY) * (worth / (counts + TINY))
        if self._sweep is not None:
            ratios = self._sweep[0] / (means + TINY)
            # One draw's level says little, so only its shape is taken. An exponential's median is ln 2 of its mean.
            level = np.median(ratios[self._columns.active], axis=0) / np.float32(np.log(2))
            sweep_worth = self._variation.worth(self._sweep_weight)
            seen, worth = seen + sweep_worth * ratios / (level + TINY), worth + sweep_worth
        return (1 + doubts * seen) / (1 + doubts * worth)
