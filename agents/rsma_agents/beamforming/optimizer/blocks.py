"""A batch of problems, cut into blocks and put in the units and the space that the optimisers work in."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rsma_agents.beamforming.optimizer.samples import Errors
from rsma_gym.beamforming.problem import Belief
from rsma_gym.core import checks
from rsma_gym.numerics.threads import one_thread

_BLOCK_BYTES = 2**22  # about what stays in a processor's cache
_PRECODERS_PER_RANK = 128  # roughly the most that a problem holds at once, as candidates or as steps of a climb


@dataclass(frozen=True)
class Block:
    """B problems with a noise power and a budget of 1."""

    means: np.ndarray
    """Complex (B, K, rank)."""
    variances: np.ndarray
    """(B, K)"""
    weights: np.ndarray
    """(B, K): the users' in the sum-rate."""
    errors: Errors | None
    """None where the means are the channels themselves."""

    def channels(self, fresh: bool = False) -> np.ndarray:
        """Samples (B, K, S, rank): those to fit to, or the fresh ones."""
        if self.errors is None:
            return self.means[:, :, None]
        channels = np.sqrt(self.variances)[..., None, None] * (self.errors.fresh if fresh else self.errors.fitted)
        channels += self.means[:, :, None]
        return channels


@one_thread()
def solve_in_blocks(
    solve: Callable[[Block], np.ndarray],
    belief: Belief,
    errors: Errors | None,
    max_power: float,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Precoders (B, L, K+1), from a function that gives a block's streams (B, K+1, rank).

    Power outside the span of the users' means would reach them only by chance. So with more antennas than users,
    and errors of that lower rank, a block holds each channel's coordinates in the span.
    """
    n_problems, n_users, n_antennas = belief.means.shape
    means, variances = math.sqrt(max_power) * belief.means, max_power * belief.variances
    weights = np.ones((n_problems, n_users)) if weights is None else weights
    n_samples, rank = (1, min(n_users, n_antennas)) if errors is None else errors.fresh.shape[2:]
    n_bytes = 16 * (n_users + 1) * (n_samples * (3 * rank + n_users) + _PRECODERS_PER_RANK * rank**2)
    checks.fits_in_memory(f"optimising for {n_users} users", n_bytes, "lower n_users, n_antennas or n_samples")
    size = max(_BLOCK_BYTES // n_bytes, 1)

    streams = np.empty((n_problems, n_users + 1, n_antennas), complex)
    for first in range(0, n_problems, size):
        part = slice(first, first + size)
        drawn = None if errors is None else Errors(errors.fitted[part], errors.fresh[part])
        if rank == n_antennas:
            streams[part] = solve(Block(means[part], variances[part], weights[part], drawn))
        else:
            basis = np.linalg.qr(means[part].conj().swapaxes(1, 2)).Q
            streams[part] = solve(Block(means[part] @ basis, variances[part], weights[part], drawn)) @ basis.mT
    return math.sqrt(max_power) * streams.swapaxes(1, 2)
