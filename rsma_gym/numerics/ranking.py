"""Picking the best few of many, with ties broken by the seed and never by the index."""

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.numerics.randomness import uniform

LOWEST = -np.finfo(float).max
"""A score that ranks last. A value may be negative, under a penalty or a user's own objective."""


@kernel
def top_n(scores: np.ndarray, handles: np.ndarray, lane: int, out: np.ndarray) -> None:
    """Write the indices of the `out.size` largest of the finite `scores` to `out`, largest first.

    Their scores are overwritten. For a few, passes that vectorise beat one pass that branches.
    """
    for place in range(out.size):
        best, n_tied, index = _peak(scores)
        if n_tied > 1:
            skipped = int(uniform(handles, lane) * n_tied)
            for index in range(scores.size):
                skipped -= scores[index] == best
                if skipped < 0:
                    break
        out[place], scores[index] = index, LOWEST


@fast_kernel
def _peak(scores: np.ndarray) -> tuple[float, int, int]:
    """The largest score, how many have it, and its index if one does."""
    best = LOWEST
    for i in range(scores.size):
        best = scores[i] if scores[i] > best else best
    n_tied = index = 0
    for i in range(scores.size):
        n_tied += scores[i] == best
        index += i if scores[i] == best else 0
    return best, n_tied, index


@kernel
def top_n_rows(lanes: np.ndarray, scores: np.ndarray, handles: np.ndarray, out: np.ndarray) -> None:
    """`top_n` for each of `lanes`: `scores` is (lanes, J) and `out` (lanes, N)."""
    for lane in lanes:
        top_n(scores[lane], handles, lane, out[lane])
