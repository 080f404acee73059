"""Angular spectra, and the mean gains that they give.

A spectrum s (D,) is the power that arrives from each direction, so that the channel's covariance is Σ_d s_d·v_d·v_dᴴ.
A probe a then has the mean unit gain Σ_d s_d·|v_dᴴa|², and |v_dᴴa|² is called its pattern.
"""

from typing import NamedTuple

import numpy as np

from rsma_agents.precoding.covariance import sizes, tuning
from rsma_agents.precoding.covariance.columns import Columns
from rsma_agents.precoding.covariance.directions import Directions

TINY = np.float32(1e-20)
"""Added to what may be zero and is divided by. Gains are scaled to be near 1 wherever it is used."""

_STEP, _MOMENTUM = 1.5, 0.8  # how `fit` moves the logarithms of the weights; it is stable for a step under 2


class Evidence(NamedTuple):
    """Mean unit `gains` (K, M) on probes with `patterns` (M, D), each `worth` (K, M) so many independent samples."""

    patterns: np.ndarray
    gains: np.ndarray
    worth: np.ndarray

    def of(self, users: np.ndarray) -> "Evidence":
        """The part that concerns some users."""
        return Evidence(self.patterns, self.gains[users], self.worth[users])

    def levels(self, spectra: np.ndarray) -> np.ndarray:
        """The factors (K,) that give `spectra` (K, D) the total of the gains, in which the strongest count most."""
        worth = self.worth + TINY
        return (worth * self.gains).sum(axis=1) / (worth * (spectra @ self.patterns.T)).sum(axis=1) + TINY

    def ratios(self, spectra: np.ndarray) -> np.ndarray:
        """The gains over those that `spectra` (K, D) would give."""
        return self.gains / (spectra @ self.patterns.T + TINY)


class Spectra:
    """The `patterns` (J, K+1, D) of a codebook, and the spectra of all `clusters` (widths × centres, D).

    A cluster is a Gaussian bell of unit sum. `steps` (C, C) are the distances between centres, with neighbours at 1.
    """

    def __init__(self, columns: Columns, directions: Directions) -> None:
        self.directions = directions
        self.patterns = np.abs(directions.analyse(columns.probes))
        self.patterns **= 2
        self._swept = columns.spread(sizes.MOST_COLUMNS)
        between = directions.distances[:, directions.centres]
        step = np.median(np.where(between > 0, between, np.inf).min(axis=1))
        self.steps = between / step
        bells = bell(directions.distances / step, sizes.WIDTHS[:, None, None])
        _, n_centres, n_directions = bells.shape
        self.clusters = (1 - tuning.SURPRISE) * bells.reshape(-1, n_directions) + tuning.SURPRISE / n_directions
        # The patterns of imagined narrow beams, one toward each centre. A bell of the second width is such a beam.
        self._scan = bells[1] * n_directions + tuning.SWEEP_FLOOR
        self._scan_worth = tuning.SWEEP_WORTH * min(columns.probes.shape[2] / n_centres, 1)

    def mean_gains(self, spectra: np.ndarray, precoders: np.ndarray | slice = slice(None)) -> np.ndarray:
        """The mean unit gains (n, K+1, K) of `precoders` under `spectra` (K, D)."""
        patterns = self.patterns[precoders]
        return (patterns.reshape(-1, patterns.shape[2]) @ spectra.T).reshape(*patterns.shape[:2], -1)

    def of_sweep(self, gains: np.ndarray) -> Evidence:
        """The sweep's unit gains (J, K+1, K) as the few independent gains that one draw is worth, with a mean near 1.

        They give that draw's own spectrum, which the imagined beams then read.
        """
        gains = gains[self._swept].T
        gains = gains / (gains.mean(axis=1, keepdims=True) + TINY)
        flat = np.tile(self.clusters[-1], (len(gains), 1))
        spectra = fit(Evidence(self.patterns[self._swept], gains, np.ones_like(gains)), flat)
        scanned = spectra @ self._scan.T / spectra.sum(axis=1, keepdims=True)
        return Evidence(self._scan, scanned, np.full_like(scanned, self._scan_worth))


def bell(distances: np.ndarray, widths: np.ndarray) -> np.ndarray:
    """Gaussian weights of unit sum along the last axis."""
    weights = small_exp(np.square(distances / widths) / -2)
    return weights / weights.sum(axis=-1, keepdims=True)


def small_exp(exponents: np.ndarray) -> np.ndarray:
    """exp, held above 1e-11, since subnormal numbers would slow every product that met them."""
    return np.exp(np.maximum(exponents, -25))


def fit(evidence: Evidence, weights: np.ndarray, parts: np.ndarray | None = None) -> np.ndarray:
    """The spectra (K, D) under which exponential gains are most like those seen, starting from `weights`.

    A spectrum is `weights` @ `parts`, or without `parts` the weights themselves. Each step multiplies a weight by a
    power of the ratio of the gains seen to the gains expected, on the probes that it feeds.
    """
    patterns, gains, worth = evidence
    logs, step = np.log(weights), np.zeros_like(weights)
    spectra = weights if parts is None else weights @ parts
    for _ in range(tuning.FIT_STEPS):
        inverse = 1 / (spectra @ patterns.T + TINY)
        pulls = np.concatenate([worth * inverse * gains * inverse, worth * inverse]) @ patterns
        seen, expected = np.log((pulls if parts is None else pulls @ parts.T) + TINY).reshape(2, *logs.shape)
        step = (_MOMENTUM * step + _STEP * (seen - expected)).clip(-1, 1)
        logs += step
        spectra = small_exp(logs) if parts is None else small_exp(logs) @ parts
    return spectra
