"""Correcting a covariance where the gains contradict it, with no assumption about the array.

Covariances and gains are scaled to be near 1. `gains` (K, M) are means of `counts` (K, M) samples on `probes` (M, L).
"""

import numpy as np
from scipy import special

from rsma_agents.precoding.covariance.columns import mean_gains

_SWEPT_SHARES = np.array([0, 0.03, 0.06, 0.12, 0.25, 0.5, 0.75, 0.9, 0.97])
_SWEPT_COST = 2.0  # in log-likelihood, of any share but 0
_SIGNIFICANCE = 1.5  # in standard errors
_MOST_PROBES = 300
_ITERATIONS = 5
_STEP = 1.5
_FLOOR = 1e-5


def with_swept(
    covariance: np.ndarray, swept: np.ndarray, probes: np.ndarray, gains: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Blend in as much of hhᴴ, for the known draw `swept` (K, L), as the later gains support."""
    unit = swept / np.sqrt((abs(swept) ** 2).mean(axis=1, keepdims=True) + 1e-300)
    shares = _SWEPT_SHARES[:, None, None]
    means = (1 - shares) * mean_gains(covariance, probes) + shares * abs(unit.conj() @ probes.T) ** 2
    level = (counts * gains / means).sum(axis=2) / counts.sum(axis=1) + _FLOOR
    cost = (counts * np.log(means * level[..., None])).sum(axis=2) + _SWEPT_COST * (shares[..., 0] > 0)
    best = cost.argmin(axis=0)
    share, scale = shares[best], level[best, np.arange(len(best)), None, None]
    return scale * ((1 - share) * covariance + share * unit[:, :, None] * unit[:, None].conj())


def corrected(covariance: np.ndarray, probes: np.ndarray, gains: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Move each covariance (K, L, L) toward the gains, if they miss it by more than fading explains."""
    kept = np.argsort(-counts.sum(axis=0), kind="stable")[:_MOST_PROBES]
    probes, counts = probes[kept], counts[:, kept]
    # The logarithm of a mean of exponentials has this bias and this variance.
    targets = np.log(gains[:, kept] + _FLOOR) - special.digamma(counts) + np.log(counts)
    noise = special.zeta(2, counts)
    misfit = targets - np.log(mean_gains(covariance.astype(np.complex64), probes).clip(_FLOOR))
    weights = 1 / (noise + 0.3) ** 2
    excess = (weights * (misfit**2 - noise)).sum(axis=1)
    error = 2 * np.linalg.norm(weights * noise, axis=1)
    variance = (excess - _SIGNIFICANCE * error) / weights.sum(axis=1)
    covariance = covariance.copy()
    for user in np.flatnonzero(variance > 0):
        covariance[user] = _regress(covariance[user], probes, targets[user], noise[user], variance[user])
    return covariance


def _regress(
    covariance: np.ndarray, probes: np.ndarray, targets: np.ndarray, noise: np.ndarray, variance: float
) -> np.ndarray:
    """Gaussian-process regression of the log mean gains, by Jacobi steps on a factor, so that R stays valid.

    The kernel of two probes is `variance` times the correlation of their gains under R.
    """
    factor = np.linalg.cholesky(covariance).astype(np.complex64)
    identity = np.eye(len(factor), dtype=np.complex64)
    precision, pulled = (1 / noise).astype(np.float32), np.zeros(len(probes))
    for _ in range(_ITERATIONS):
        rows = probes.conj() @ factor
        means = (abs(rows) ** 2).sum(axis=1)
        rows /= np.sqrt(means)[:, None]
        columns = rows.conj().T
        # Similar probes pull together, so each takes only its share of a step.
        crowding = ((rows @ ((columns * precision) @ rows)) * columns.T).sum(axis=1).real
        slopes = precision * (targets - np.log(means)).clip(-2, 2) - pulled / variance
        pulls = _STEP * slopes / (crowding + 1 / variance)
        pulled += pulls
        root = identity + (columns * (pulls / 4).astype(np.float32)) @ rows
        factor = factor @ root @ root
    precise = factor.astype(complex)
    return precise @ precise.conj().T + _FLOOR * identity
