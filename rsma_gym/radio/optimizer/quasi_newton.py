"""The BFGS method with a weak Wolfe line search, which also copes with the kinks that a minimum over users makes.

It is told each value and gradient and answers with the next point to try, so a kernel and plain Python can both drive
it. A point is flat and real: the streams, of any norm; then any other variables, such as a surface's phases; and last a
number t that spends the share exp(−t²) of the budget.
"""

from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.optimizer.hermitian import factorize, solve

_LEAST_RISE, _MOST_SLOPE_LEFT = 1e-4, 0.9  # the two Wolfe conditions
_POWER_CURVATURE = 10.0  # of the value in t, roughly, per unit of slope by the rates
_SHORTEST_STEP = 1e-9

CLIMB = np.dtype(
    [
        ("value", float),  # at the present point
        ("slope", float),  # along the direction, there
        ("step", float),
        ("too_short", float),  # the longest step that was, or 0
        ("too_long", float),  # the shortest step that was, or 0
        ("scale", float),  # of the first inverse Hessian
        ("n_pairs", np.int64),
    ]
)
POINT, GRADIENT, TRIAL, TRIAL_GRADIENT, DIRECTION = range(5)


class Search(NamedTuple):
    """The state of one climb. The inverse Hessian is held as its first guess and every step since."""

    climb: np.ndarray
    """One record of type `CLIMB`."""
    vectors: np.ndarray
    """(5, n): the rows that `POINT` and the others name."""
    factors: np.ndarray
    """(K+1, L, L): for each stream, the Cholesky factor of the first guess at minus the Hessian."""
    bends: np.ndarray
    """The diagonal of that guess for the other variables and for t."""
    moves: np.ndarray
    """(most steps, n)"""
    turns: np.ndarray
    """(most steps, n): how far the gradient fell over each move."""
    products: np.ndarray
    """(2, most steps): one over each move times its turn, and scratch."""

    @classmethod
    def sized(cls, n_users: int, n_antennas: int, n_steps: int, n_others: int = 0) -> "Search":
        """Room for a climb of `n_steps` steps, with `n_others` variables beside the streams and their power."""
        size = 2 * (n_users + 1) * n_antennas + n_others + 1
        return cls(
            climb=np.zeros(1, CLIMB),
            vectors=np.zeros((5, size)),
            factors=np.zeros((n_users + 1, n_antennas, n_antennas), complex),
            bends=np.full(n_others + 1, _POWER_CURVATURE),
            moves=np.zeros((n_steps, size)),
            turns=np.zeros((n_steps, size)),
            products=np.zeros((2, n_steps)),
        )


@fast_kernel
def n_stream_parts(search: Search) -> int:
    """How many of a point's numbers are the real and imaginary parts of its streams."""
    return search.vectors.shape[1] - len(search.bends)


@fast_kernel
def streams_in(search: Search, row: int) -> np.ndarray:
    """A complex view (K+1, L) of a row of `vectors`."""
    return search.vectors[row, : n_stream_parts(search)].view(np.complex128).reshape(search.factors.shape[:2])


@fast_kernel
def guess_curvature(
    covariances: np.ndarray, total: np.ndarray, disturbance: np.ndarray, share: float, factors: np.ndarray
) -> None:
    """Write the first guess at the streams' curvature to `factors`.

    A stream bends the value through each user's mean hᴴh, over the power that it adds to there. Without this guess,
    a null that must be held to 60 dB would take thousands of steps to learn.
    """
    n_users, n_antennas, _ = covariances.shape
    n_samples = len(total) // n_users
    for stream in range(n_users + 1):
        for i in range(n_antennas):
            for j in range(i + 1):
                factors[stream, i, j] = 1.0 if i == j else 0.0
    for user in range(n_users):
        mean_total = mean_disturbance = 0.0
        for link in range(user * n_samples, (user + 1) * n_samples):
            mean_total += total[link] / n_samples
            mean_disturbance += disturbance[link] / n_samples
        for stream in range(1, n_users + 1):
            weight = share / (mean_total if stream == user + 1 else mean_disturbance)
            for i in range(n_antennas):
                for j in range(i + 1):
                    factors[stream, i, j] += weight * covariances[user, i, j]
    for stream in range(n_users + 1):
        factorize(factors, stream)


@fast_kernel
def advance(search: Search, value: float, first: bool, tolerance: float) -> bool:
    """Take in the value and gradient at the trial point, and set the next one. Returns False when none is worth it."""
    climb, vectors = search.climb[0], search.vectors
    size = vectors.shape[1]
    slope = 0.0
    for i in range(size):
        slope += vectors[TRIAL_GRADIENT, i] * vectors[DIRECTION, i]
    if not first and value <= climb["value"] + _LEAST_RISE * climb["step"] * climb["slope"]:
        climb["too_long"] = climb["step"]
    elif not first and slope > _MOST_SLOPE_LEFT * climb["slope"]:
        climb["too_short"] = climb["step"]
    else:
        if first:
            climb["n_pairs"] = 0
        else:
            for i in range(size):
                search.moves[climb["n_pairs"], i] = climb["step"] * vectors[DIRECTION, i]
                search.turns[climb["n_pairs"], i] = vectors[GRADIENT, i] - vectors[TRIAL_GRADIENT, i]
            search.products[0, climb["n_pairs"]] = 1 / (climb["step"] * (climb["slope"] - slope))
            climb["n_pairs"] += 1
        for i in range(size):
            vectors[POINT, i] = vectors[TRIAL, i]
            vectors[GRADIENT, i] = vectors[TRIAL_GRADIENT, i]
        climb["value"], climb["slope"] = value, _aim(search)
        climb["step"], climb["too_short"], climb["too_long"] = 0.5, 0.0, 0.0
        if climb["slope"] <= tolerance * abs(value):
            return False
    bracketed = climb["too_long"] > 0
    climb["step"] = (climb["too_short"] + climb["too_long"]) / 2 if bracketed else 2 * climb["step"]
    for i in range(size):
        vectors[TRIAL, i] = vectors[POINT, i] + climb["step"] * vectors[DIRECTION, i]
    return not bracketed or climb["too_long"] - climb["too_short"] > _SHORTEST_STEP


@fast_kernel
def _aim(search: Search) -> float:
    """Set the direction to the inverse Hessian times the gradient, by the two-loop recursion. Returns its slope."""
    climb, moves, turns, products = search.climb[0], search.moves, search.turns, search.products
    gradient, direction = search.vectors[GRADIENT], search.vectors[DIRECTION]
    size = len(direction)
    for i in range(size):
        direction[i] = gradient[i]
    for pair in range(climb["n_pairs"] - 1, -1, -1):
        along = 0.0
        for i in range(size):
            along += moves[pair, i] * direction[i]
        products[1, pair] = along = along * products[0, pair]
        for i in range(size):
            direction[i] -= along * turns[pair, i]
    streams = streams_in(search, DIRECTION)
    for stream in range(len(streams)):
        solve(search.factors, stream, streams, stream)
    others = direction[n_stream_parts(search) :]
    for i in range(len(others)):
        others[i] /= search.bends[i]
    for i in range(size):
        direction[i] *= climb["scale"]
    for pair in range(climb["n_pairs"]):
        along = 0.0
        for i in range(size):
            along += turns[pair, i] * direction[i]
        along = products[1, pair] - along * products[0, pair]
        for i in range(size):
            direction[i] += along * moves[pair, i]
    slope = 0.0
    for i in range(size):
        slope += gradient[i] * direction[i]
    return slope
