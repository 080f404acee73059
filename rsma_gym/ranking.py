"""Picking the best few of many, with ties broken by the seed and never by the index."""

import numpy as np

from rsma_gym.kernels import kernel
from rsma_gym.randomness import uniform


@kernel
def top_n(scores: np.ndarray, handles: np.ndarray, lane: int, out: np.ndarray) -> None:
    """Write the indices of the `out.size` largest of `scores` to `out`, largest first."""
    n = out.size
    tied = False
    for i in range(n):
        _insert(scores, out, i, i)
    floor = scores[out[n - 1]]
    for i in range(n, scores.size):
        score = scores[np.uint64(i)]  # an unsigned index spares the test for a negative one
        if score < floor:
            continue
        if score > floor:
            _insert(scores, out, n - 1, i)
            tied = scores[out[n - 1]] == floor
            floor = scores[out[n - 1]]
        else:
            tied = True
    if tied:
        _draw_among_ties(scores, floor, handles, lane, out)


@kernel
def _insert(scores: np.ndarray, ranking: np.ndarray, place: int, index: int) -> None:
    while place > 0 and scores[ranking[place - 1]] < scores[index]:
        ranking[place] = ranking[place - 1]
        place -= 1
    ranking[place] = index


@kernel
def _draw_among_ties(scores: np.ndarray, floor: float, handles: np.ndarray, lane: int, out: np.ndarray) -> None:
    """Refill the places of `out` that score `floor` by reservoir sampling."""
    first = 0
    while scores[out[first]] > floor:
        first += 1
    seen = 0
    for i in range(scores.size):
        if scores[i] == floor:
            place = seen if first + seen < out.size else int(uniform(handles, lane) * (seen + 1))
            if first + place < out.size:
                out[first + place] = i
            seen += 1


@kernel
def top_n_rows(lanes: np.ndarray, scores: np.ndarray, handles: np.ndarray, out: np.ndarray) -> None:
    """`top_n` for each of `lanes`: `scores` is (lanes, J) and `out` (lanes, N)."""
    for lane in lanes:
        top_n(scores[lane], handles, lane, out[lane])
