"""Following each user as one cluster of rays that may drift: a Bayesian filter over a grid of hypotheses."""

import numpy as np

from rsma_agents.precoding.covariance import sizes, tuning
from rsma_agents.precoding.covariance.spectra import TINY, Evidence, Spectra, bell, small_exp

_JUMP = 1e-9  # added to every probability, so that a lost user is found again


class ClusterFilter:
    """`belief` (K, drifts, widths, centres) is the probability of each hypothesis about each user."""

    def __init__(self, spectra: Spectra, n_users: int) -> None:
        self._spectra = spectra
        shape = (n_users, len(tuning.DRIFTS), len(sizes.WIDTHS), len(spectra.steps))
        self.belief = np.broadcast_to(tuning.DRIFT_PRIOR[:, None, None] / (shape[2] * shape[3]), shape).copy()

    def advance(self, n_slots: int) -> None:
        """Let the clusters drift."""
        moving = self.belief[:, 1:]
        moving[...] = moving @ bell(self._spectra.steps, np.sqrt(n_slots * tuning.DRIFTS[1:, None, None]))
        moving += (1 - (1 - tuning.SURPRISE) ** n_slots) * (moving.mean(axis=(1, 2), keepdims=True) - moving)
        self.belief += _JUMP

    def observe(self, evidence: Evidence) -> None:
        """Weigh each hypothesis by the likelihood of exponential gains, at the overall level that suits it best."""
        patterns, gains, worth = evidence
        worth = worth / (1 + tuning.MODEL_ERROR * worth)
        means = patterns @ self._spectra.clusters.T + TINY
        levels = (worth * gains) @ (1 / means) + TINY
        cost = worth @ np.log(means) + worth.sum(axis=1, keepdims=True) * np.log(levels)
        self.belief *= small_exp(cost.min(axis=1, keepdims=True) - cost).reshape(len(gains), 1, len(sizes.WIDTHS), -1)
        self.belief /= self.belief.sum(axis=(1, 2, 3), keepdims=True)

    @property
    def spectra(self) -> np.ndarray:
        """Each user's expected spectrum (K, D), of unit sum."""
        return self.belief.sum(axis=1).reshape(len(self.belief), -1) @ self._spectra.clusters

    @property
    def flat(self) -> np.ndarray:
        """Whether each user (K,) more likely than not prefers no direction."""
        return self.belief[:, :, -1].sum(axis=(1, 2)) > 0.5

    @property
    def drift(self) -> np.ndarray:
        """Each user's most likely drift (K,), or zeros if it is more likely that all stand still than that all move."""
        chances = self.belief.sum(axis=(2, 3))
        moving = np.log(chances[:, 1:].sum(axis=1) / chances[:, 0]).sum() > 0
        return moving * tuning.DRIFTS[1 + chances[:, 1:].argmax(axis=1)]
