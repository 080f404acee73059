"""Beam directions in closed form, shared by the baselines, the optimisers' starts and the `powers` wrapper.

Estimates are complex (..., K, L) with y = Hx, and beams are unit rows (..., K, L), one for each user.
"""

import math
from collections.abc import Sequence

import numpy as np

from rsma_gym.numerics.kernels import formula, kernel
from rsma_gym.radio.tensors import Array

_COMMON_BEAM_TURNS = 30
LEAST_RIDGE = 1e-14  # of the total gain; a smaller one is lost to rounding, and users who are alike become singular


def matched_beams(estimates: np.ndarray) -> np.ndarray:
    """The beams hₖᴴ / ‖hₖ‖, each of which is the strongest for its user."""
    beams = np.array(estimates.conj(), complex, order="C")
    _normalise_rows(beams.reshape(-1, beams.shape[-1]))
    return beams


def single_user_streams(estimates: np.ndarray) -> np.ndarray:
    """The matched beam of the user whose estimate is the strongest, and zeros for the others."""
    served = np.arange(estimates.shape[-2]) == squared(estimates).sum(axis=-1).argmax(axis=-1)[..., None]
    return served[..., None] * matched_beams(estimates)


def with_no_common(private: np.ndarray) -> np.ndarray:
    """All streams (..., K+1, L), of which the first, the common one, is off."""
    return np.concatenate([np.zeros_like(private[..., :1, :]), private], axis=-2)


def rzf_beams(estimates: np.ndarray, regularization: np.ndarray | float) -> np.ndarray:
    """Regularised zero-forcing: the columns of Hᴴ(HHᴴ + rI)⁻¹, each scaled to unit norm.

    `regularization` (...) is r, and broadcasts with the estimates' leading axes. With n users, a power P and error
    variances eₖ, r = n/P + Σ eₖ gives the least mean squared error.
    """
    batch = np.broadcast_shapes(estimates.shape[:-2], np.shape(regularization))
    channels, ridges = np.empty((*batch, *estimates.shape[-2:]), complex), np.empty(batch)
    channels[...], ridges[...] = estimates, regularization
    beams, shape = np.empty_like(channels), (-1, *channels.shape[-2:])
    _fill_rzf_beams(channels.reshape(shape), ridges.reshape(-1), beams.reshape(shape))
    return beams


def private_beams(estimates: np.ndarray, error_variances: np.ndarray, power: float) -> np.ndarray:
    """Regularised zero-forcing for all users, whose errors have the variances (..., K)."""
    return rzf_beams(estimates, _best_regularization(np.moveaxis(error_variances, -1, 0), power))


def common_beams(estimates: np.ndarray, error_variances: np.ndarray) -> np.ndarray:
    """For estimates (B, K, L) with error variances (B, K), a beam (B, L) that leans toward the weakest user."""
    beams = np.empty((len(estimates), estimates.shape[2]), complex)
    _fill_common_beams(np.array(estimates, complex, order="C"), np.array(error_variances, float, order="C"), beams)
    return beams


def split_beams(estimates: np.ndarray, error_variances: np.ndarray, power: float) -> np.ndarray:
    """The beams (B, K+1, L) of `rs-rzf`: the common one, then the private ones."""
    n_problems, n_users, n_antennas = estimates.shape
    beams = np.empty((n_problems, n_users + 1, n_antennas), complex)
    _fill_split_beams(np.ascontiguousarray(estimates), np.ascontiguousarray(error_variances), power, beams)
    return beams


def random_precoders(
    generators: Sequence[np.random.Generator], shape: tuple[int, int], power: float, rate_splitting: bool = True
) -> np.ndarray:
    """One precoder of the `shape` (L, K+1) from each generator: independent Gaussian entries, scaled to this power."""
    columns = np.array([rng.standard_normal((*shape, 2)) for rng in generators]).view(complex)[..., 0]
    columns[..., 0] *= rate_splitting
    return columns * np.sqrt(power / squared(columns).sum(axis=(1, 2), keepdims=True))


def squared(values: Array) -> Array:
    """|z|² of each complex entry."""
    return values.real**2 + values.imag**2


@kernel
def _normalise_rows(rows: np.ndarray) -> None:
    for row in range(len(rows)):
        _normalise(rows[row])


@kernel
def _fill_rzf_beams(estimates: np.ndarray, regularization: np.ndarray, beams: np.ndarray) -> None:
    system = _blank_system(estimates)
    for problem in range(len(beams)):
        _zero_force(estimates[problem], regularization[problem], system, beams[problem])


@kernel
def _fill_common_beams(estimates: np.ndarray, error_variances: np.ndarray, beams: np.ndarray) -> None:
    for problem in range(len(beams)):
        _lean(estimates[problem], error_variances[problem], beams[problem])


@kernel
def _fill_split_beams(estimates: np.ndarray, error_variances: np.ndarray, power: float, beams: np.ndarray) -> None:
    system = _blank_system(estimates)
    for problem in range(len(beams)):
        channel, variances = estimates[problem], error_variances[problem]
        _lean(channel, variances, beams[problem, 0])
        _zero_force(channel, _best_regularization(variances, power), system, beams[problem, 1:])


@formula
def _best_regularization(error_variances: np.ndarray, power: float) -> float:
    """K/P + Σ eₖ, which gives the least mean squared error. Outside kernels, any axes after the users' are kept."""
    total = 0.0
    for user in range(len(error_variances)):
        total += 1 / power + error_variances[user]
    return total


@formula
def _blank_system(estimates: np.ndarray) -> np.ndarray:
    """The room that `_zero_force` needs for any one of the estimates (B, K, L)."""
    _, n_users, n_antennas = estimates.shape
    return np.empty((min(n_users, n_antennas), n_users + n_antennas), np.complex128)


@formula
def _zero_force(channel: np.ndarray, regularization: float, system: np.ndarray, beams: np.ndarray) -> None:
    """Write the regularised zero-forcing `beams` (K, L) of one channel H.

    It solves (AAᴴ + rI)·X = A, where A is H or Hᵀ, whichever has fewer rows. The beams are the conjugate of X, or of
    Xᵀ. The `system` holds the matrix on the left, and beside it the one on the right.
    """
    n_users, n_antennas = channel.shape
    size, is_transposed = len(system), n_users > n_antennas
    gain = 0.0
    for user in range(n_users):
        for i in range(n_antennas):
            row, column = (i, user) if is_transposed else (user, i)
            system[row, size + column] = channel[user, i]
            gain += channel[user, i].real ** 2 + channel[user, i].imag ** 2
    _solve_with_ridge(system, max(regularization, LEAST_RIDGE * gain))
    for user in range(n_users):
        for i in range(n_antennas):
            row, column = (i, user) if is_transposed else (user, i)
            beams[user, i] = system[row, size + column].conjugate()
        _normalise(beams[user])


@formula
def _solve_with_ridge(system: np.ndarray, ridge: float) -> None:
    """Replace the A that follows the first square of `system` by (AAᴴ + ridge·I)⁻¹A.

    That matrix is Hermitian and positive definite. So Gaussian elimination needs no exchange of rows, and only the
    upper triangle.
    """
    size = len(system)
    for row in range(size):
        for other in range(row, size):
            first, second, product = system[row, size:], system[other, size:], 0j
            for i in range(len(first)):
                product += first[i] * second[i].conjugate()
            system[row, other] = product
        system[row, row] += ridge
    for pivot in range(size):
        scale = 1 / max(system[pivot, pivot].real, ridge)  # only rounding can take a pivot below the ridge
        for row in range(pivot + 1, size):
            _subtract(system[row, row:], system[pivot, row].conjugate() * scale, system[pivot, row:])
        rest = system[pivot, pivot:]
        for i in range(len(rest)):
            rest[i] *= scale
    for pivot in range(size - 1, 0, -1):
        for row in range(pivot):
            _subtract(system[row, size:], system[row, pivot], system[pivot, size:])


@formula
def _subtract(target: np.ndarray, factor: complex, source: np.ndarray) -> None:
    """Take `factor` times `source` off `target`."""
    for i in range(len(target)):
        target[i] -= factor * source[i]


@formula
def _squared_norm(row: np.ndarray) -> float:
    total = 0.0
    for i in range(len(row)):
        total += row[i].real ** 2 + row[i].imag ** 2
    return total


@formula
def _normalise(row: np.ndarray) -> None:
    """Scale a row to unit norm. A zero row tells of no direction, so it becomes the first antenna alone."""
    norm = math.sqrt(_squared_norm(row))
    if norm == 0:
        row[0] = norm = 1.0
    scale = 1 / norm
    for i in range(len(row)):
        row[i] *= scale


@formula
def _lean(channel: np.ndarray, error_variances: np.ndarray, beam: np.ndarray) -> None:
    """Write the common `beam` of one channel.

    It adds each user's matched beam in phase with the sum so far, then ever less of the weakest user's.
    """
    n_users, n_antennas = channel.shape
    for i in range(n_antennas):
        beam[i] = 0
    for turn in range(n_users + _COMMON_BEAM_TURNS):
        beam_power = _squared_norm(beam)
        user, least, received = 0, math.inf, 0j
        for candidate in range(n_users) if turn >= n_users else range(turn, turn + 1):
            amplitude = 0j
            for i in range(n_antennas):
                amplitude += channel[candidate, i] * beam[i]
            gain = amplitude.real**2 + amplitude.imag**2 + error_variances[candidate] * beam_power
            if gain < least:
                user, least, received = candidate, gain, amplitude
        strength = _squared_norm(channel[user])
        if strength == 0:
            continue
        size = 1.0 if turn < n_users else math.sqrt(beam_power) / (turn - n_users + 3)
        received_power = received.real**2 + received.imag**2
        if received_power == 0:  # any phase will do
            received, received_power = 1 + 0j, 1.0
        step = received * (size / math.sqrt(received_power * strength))
        for i in range(n_antennas):
            beam[i] += step * channel[user, i].conjugate()
    _normalise(beam)
