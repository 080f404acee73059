"""The convex problem inside each WMMSE iteration, solved through its dual with no convex solver.

Each rate has a concave lower bound, offset + 2 Re(fᴴp) − Σ qᴴΨq, where p is the stream that is decoded and q runs over
p and the streams that disturb it. The noise counts as the precoder's squared norm, which removes the power limit. What
is left is the least of the users' common bounds. Given multipliers λ on the simplex for those, the best precoder solves
two linear systems, and Newton's method finds λ.
"""

from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.optimizer.hermitian import factorize, solve, whiten

COMMON, PRIVATE = 0, 1
_GAP = 0.02  # the duality gap that is accepted, as a share of the most that the iteration can gain
_MOST_NEWTON_STEPS = 20
_TINY = 1e-100  # keeps the system of a stream that is off solvable


class Subproblem(NamedTuple):
    """The bounds, whose first axis is `COMMON` or `PRIVATE` and whose second is the user, and the dual's scratch."""

    quadratics: np.ndarray
    """Complex (2, K, L, L): Ψ."""
    linears: np.ndarray
    """Complex (2, K, L): f."""
    offsets: np.ndarray
    """(2, K)"""
    noises: np.ndarray
    """(2, K): the part of Ψ, a multiple of the identity, that stands for the noise. It counts every stream's norm."""
    factors: np.ndarray
    """Complex (2, L, L): of the system for the common stream, and of that for the private ones."""
    pulls: np.ndarray
    """Complex (K·(K+1), L): half the gradient of each user's common bound by each stream."""
    hessian: np.ndarray
    """(K, K): of the dual."""
    duals: np.ndarray
    """(3, K): λ, the best λ so far, and the common bounds, which are the dual's gradient."""

    @classmethod
    def sized(cls, n_users: int, n_antennas: int) -> "Subproblem":
        return cls(
            quadratics=np.zeros((2, n_users, n_antennas, n_antennas), complex),
            linears=np.zeros((2, n_users, n_antennas), complex),
            offsets=np.zeros((2, n_users)),
            noises=np.zeros((2, n_users)),
            factors=np.zeros((2, n_antennas, n_antennas), complex),
            pulls=np.zeros((n_users * (n_users + 1), n_antennas), complex),
            hessian=np.zeros((n_users, n_users)),
            duals=np.zeros((3, n_users)),
        )


MULTIPLIERS, BEST_MULTIPLIERS, BOUNDS = range(3)


@fast_kernel
def maximize_bounds(sub: Subproblem, weights: np.ndarray, present: float, streams: np.ndarray) -> None:
    """Write the best `streams`, of any norm, starting from the last λ. `present` is the value that the bounds touch."""
    duals, n_users = sub.duals, len(weights) - 1
    lowest = 1e300
    for _ in range(_MOST_NEWTON_STEPS):
        dual = _respond(sub, weights, streams)
        _common_bounds(sub, streams)
        mean, least = 0.0, duals[BOUNDS, 0]
        for user in range(n_users):
            mean += duals[MULTIPLIERS, user] * duals[BOUNDS, user]
            least = min(least, duals[BOUNDS, user])
        if weights[0] * (mean - least) <= _GAP * max(dual - present, 1e-9):
            return
        if dual > lowest:  # Newton's step was too long
            for user in range(n_users):
                duals[MULTIPLIERS, user] = (duals[MULTIPLIERS, user] + duals[BEST_MULTIPLIERS, user]) / 2
            continue
        lowest = dual
        for user in range(n_users):
            duals[BEST_MULTIPLIERS, user] = duals[MULTIPLIERS, user]
        _find_hessian(sub, weights[0])
        _descend_on_simplex(sub.hessian, duals)


@fast_kernel
def _respond(sub: Subproblem, weights: np.ndarray, streams: np.ndarray) -> float:
    """Write the streams that are best for λ, and return the dual's value."""
    quadratics, linears, factors = sub.quadratics, sub.linears, sub.factors
    _, n_users, n_antennas = linears.shape
    for i in range(n_antennas):
        streams[0, i] = 0
        for j in range(i + 1):
            factors[COMMON, i, j] = factors[PRIVATE, i, j] = _TINY if i == j else 0.0
    dual = 0.0
    for user in range(n_users):
        common, private = weights[0] * sub.duals[MULTIPLIERS, user], weights[user + 1]
        dual += common * sub.offsets[COMMON, user] + private * sub.offsets[PRIVATE, user]
        for i in range(n_antennas):
            streams[0, i] += common * linears[COMMON, user, i]
            streams[user + 1, i] = private * linears[PRIVATE, user, i]
            factors[COMMON, i, i] += private * sub.noises[PRIVATE, user]
            for j in range(i + 1):
                term = common * quadratics[COMMON, user, i, j]
                factors[COMMON, i, j] += term
                factors[PRIVATE, i, j] += term + private * quadratics[PRIVATE, user, i, j]
    for system in range(2):
        factorize(factors, system)
    for stream in range(n_users + 1):
        dual += solve(factors, min(stream, PRIVATE), streams, stream)
    return dual


@fast_kernel
def _common_bounds(sub: Subproblem, streams: np.ndarray) -> None:
    """Fill in each user's common bound at `streams`, and `pulls`."""
    quadratics, linears, pulls = sub.quadratics, sub.linears, sub.pulls
    n_streams, n_antennas = streams.shape
    for user in range(n_streams - 1):
        bound = sub.offsets[COMMON, user]
        for stream in range(n_streams):
            for i in range(n_antennas):
                pull = linear = linears[COMMON, user, i] if stream == 0 else 0j
                for j in range(n_antennas):
                    pull -= quadratics[COMMON, user, i, j] * streams[stream, j]
                pulls[user * n_streams + stream, i] = pull
                bound += ((linear + pull).conjugate() * streams[stream, i]).real
        sub.duals[BOUNDS, user] = bound


@fast_kernel
def _find_hessian(sub: Subproblem, common_weight: float) -> None:
    """Entry (k, m) is 2 Re Σ dₖᴴ A⁻¹ dₘ over the streams, with d their pulls and A their system. Overwrites `pulls`."""
    pulls, hessian = sub.pulls, sub.hessian
    n_users = len(hessian)
    for row in range(len(pulls)):
        whiten(sub.factors, min(row % (n_users + 1), PRIVATE), pulls, row)
    parts = pulls.view(np.float64).reshape(n_users, -1)
    for user in range(n_users):
        for other in range(user + 1):
            product = 0.0
            for i in range(parts.shape[1]):
                product += parts[user, i] * parts[other, i]
            hessian[user, other] = hessian[other, user] = 2 * common_weight * product


@fast_kernel
def _descend_on_simplex(hessian: np.ndarray, duals: np.ndarray) -> None:
    """Minimise the dual's quadratic model by moving weight from the best-off user to the worst-off, repeatedly."""
    n_users = len(hessian)
    first_spread = 0.0
    for _ in range(10 * n_users):
        giver, taker, most = 0, 0, -1e300
        for user in range(n_users):
            if duals[MULTIPLIERS, user] > 0 and duals[BOUNDS, user] > most:
                giver, most = user, duals[BOUNDS, user]
            if duals[BOUNDS, user] < duals[BOUNDS, taker]:
                taker = user
        spread = most - duals[BOUNDS, taker]
        first_spread = max(first_spread, spread)
        if spread <= _GAP * first_spread:
            return
        curvature = hessian[giver, giver] + hessian[taker, taker] - 2 * hessian[giver, taker]
        moved = min(duals[MULTIPLIERS, giver], spread / max(curvature, _TINY))
        duals[MULTIPLIERS, giver] -= moved
        duals[MULTIPLIERS, taker] += moved
        for user in range(n_users):
            duals[BOUNDS, user] += moved * (hessian[user, taker] - hessian[user, giver])
