"""A batch of problems, cut into blocks and put in the units and the space that the optimisers work in."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rsma_gym.core import checks
from rsma_gym.numerics.threads import one_thread
from rsma_gym.radio.beams import LEAST_RIDGE, squared
from rsma_gym.radio.belief import Belief, Forecast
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
    """(B, K): the error's, as a mean over the directions."""
    weights: np.ndarray
    """(B, K): the users' in the sum-rate."""
    errors: Errors | None
    """None where the means are the channels themselves."""
    roots: np.ndarray | None = None
    """Complex (B, K, rank, rank): what gives white errors their covariance. None where they stay white."""

    def channels(self, fresh: bool = False) -> np.ndarray:
        """Samples (B, K, S, rank): those to fit to, or the fresh ones."""
        if self.errors is None:
            return self.means[:, :, None]
        white = self.errors.fresh if fresh else self.errors.fitted
        channels = np.sqrt(self.variances)[..., None, None] * white if self.roots is None else white @ self.roots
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
    belief: Belief | Forecast,
    errors: Errors | None,
    max_power: float,
    weights: np.ndarray,
) -> np.ndarray:
    """Precoders (B, L, K+1), from a function that gives a block's streams (B, K+1, rank), and holds `n_precoders`.

    With more antennas than users, a block holds each channel's coordinates in the space that `_search_space` gives.
    """
    n_problems, n_users, n_antennas = belief.means.shape
    means, variances = math.sqrt(max_power) * belief.means, max_power * belief.variances
    n_samples, rank = 0 if errors is None else errors.fitted.shape[2], min(n_users, n_antennas)
    size = max(_BLOCK_BYTES // _problem_bytes(n_users, rank, n_samples, n_precoders), 1)

    streams = np.empty((n_problems, n_users + 1, n_antennas), complex)
    for first in range(0, n_problems, size):
        part = slice(first, first + size)
        drawn = None if errors is None else Errors(errors.fitted[part], errors.fresh[part])
        modes = math.sqrt(max_power) * belief.modes[part] if isinstance(belief, Forecast) else None
        if rank == n_antennas:
            streams[part] = solve(_block(means[part], variances[part], modes, weights[part], drawn))
        else:
            basis = _search_space(means[part], variances[part], modes)
            modes = None if modes is None else modes @ basis[:, None]
            streams[part] = solve(_block(means[part] @ basis, variances[part], modes, weights[part], drawn)) @ basis.mT
    return math.sqrt(max_power) * streams.swapaxes(1, 2)


def _block(
    means: np.ndarray, variances: np.ndarray, modes: np.ndarray | None, weights: np.ndarray, errors: Errors | None
) -> Block:
    if modes is None or errors is None:
        return Block(means, variances, weights, errors)
    rank = means.shape[2]
    white = np.sqrt(variances)[..., None, None] * np.eye(rank)
    roots = np.asarray(np.linalg.qr(np.concatenate([white, modes], axis=2), mode="r"))
    return Block(means, squared(roots).sum(axis=(2, 3)) / rank, weights, errors, roots)


def _search_space(means: np.ndarray, variances: np.ndarray, modes: np.ndarray | None) -> np.ndarray:
    """An orthonormal basis (B, L, K) of the beams that regularised zero-forcing can form.

    Under white errors that is the span of the users' means, since power outside it would reach them only by chance.
    Otherwise the beams also turn away from the modes of the errors.
    """
    beams = means.conj().mT
    if modes is not None:
        rows = modes.reshape(len(modes), -1, means.shape[2])
        ridge = np.maximum((1 + variances).sum(axis=1), LEAST_RIDGE * squared(rows).sum(axis=(1, 2)))[:, None, None]
        if rows.shape[1] < rows.shape[2]:
            gram = rows @ rows.conj().mT + ridge * np.eye(rows.shape[1])
            beams = beams - rows.conj().mT @ np.linalg.solve(gram, rows @ beams)
        else:
            beams = np.linalg.solve(rows.conj().mT @ rows + ridge * np.eye(rows.shape[2]), beams)
    return np.linalg.qr(beams).Q
