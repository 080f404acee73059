"""A batch of problems, cut into blocks and put in the units and the space that the optimisers work in."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rsma_gym.core import checks
from rsma_gym.numerics.threads import one_thread
from rsma_gym.radio.belief import Belief
from rsma_gym.radio.optimizer.samples import FRESH_PER_FITTED, Errors

_BLOCK_BYTES = 2**22  # about what stays in a processor's cache
_COPIES_OF_BATCH = 6  # its means and its precoders, as given, as scaled, and on the way out
COMPLEX_BYTES = 16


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


def _problem_bytes(n_users: int, rank: int, n_samples: int, n_precoders: int) -> int:
    """What one problem of a block takes: each sample in its layouts, what its users receive, and the precoders."""
    n_drawn = max((1 + FRESH_PER_FITTED) * n_samples, 1)
    return COMPLEX_BYTES * (n_users + 1) * (n_drawn * (4 * rank + n_users + 4) + n_precoders * rank)


def check_memory(shape: tuple[int, int, int], n_samples: int, n_precoders: int, other_bytes: int = 0) -> None:
    """Refuse problems (B, K, L) that would not fit. Call this before drawing their errors, which is slow.

    `n_samples` is 0 for exact channels, and `n_precoders` is the most that the search of one problem holds at once.
    """
    n_problems, n_users, n_antennas = shape
    rank = min(n_users, n_antennas)
    kept = n_problems * (n_users + 1) * ((1 + FRESH_PER_FITTED) * n_samples * rank + _COPIES_OF_BATCH * n_antennas)
    n_bytes = COMPLEX_BYTES * kept + _problem_bytes(n_users, rank, n_samples, n_precoders) + other_bytes
    remedy = "lower n_samples, n_steps, the users, the antennas or the size of the batch"
    checks.fits_in_memory(f"optimising for {n_users} users and {n_antennas} antennas", n_bytes + _BLOCK_BYTES, remedy)


@one_thread()
def solve_in_blocks(
    solve: Callable[[Block], np.ndarray],
    n_precoders: int,
    belief: Belief,
    errors: Errors | None,
    max_power: float,
    weights: np.ndarray | None = None,
) -> np.ndarray:
    """Precoders (B, L, K+1), from a function that gives a block's streams (B, K+1, rank), and holds `n_precoders`.

    Power outside the span of the users' means would reach them only by chance. So with more antennas than users,
    and errors of that lower rank, a block holds each channel's coordinates in the span.
    """
    n_problems, n_users, n_antennas = belief.means.shape
    means, variances = math.sqrt(max_power) * belief.means, max_power * belief.variances
    weights = np.ones((n_problems, n_users)) if weights is None else weights
    n_samples, rank = 0 if errors is None else errors.fitted.shape[2], min(n_users, n_antennas)
    size = max(_BLOCK_BYTES // _problem_bytes(n_users, rank, n_samples, n_precoders), 1)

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
