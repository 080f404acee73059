"""Beam directions in closed form, shared by the baselines, the optimisers' starts and the `powers` wrapper.

Estimates are complex (..., K, L) with y = Hx, and beams are unit rows (..., K, L), one for each user.
"""

import math
from collections.abc import Sequence

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.tensors import Array

_COMMON_BEAM_TURNS = 30
LEAST_RIDGE = 1e-14  # of the total gain; a smaller one is lost to rounding, and users who are alike become singular


def matched_beams(estimates: np.ndarray) -> np.ndarray:
    """The beams hₖᴴ / ‖hₖ‖, each of which is the strongest for its user."""
    return _unit_rows(estimates.conj())


def single_user_streams(estimates: np.ndarray) -> np.ndarray:
    """The matched beam of the user whose estimate is the strongest, and zeros for the others."""
    served = np.arange(estimates.shape[-2]) == squared(estimates).sum(axis=-1).argmax(axis=-1)[..., None]
    return served[..., None] * matched_beams(estimates)


def with_no_common(private: np.ndarray) -> np.ndarray:
    """All streams (..., K+1, L), of which the first, the common one, is off."""
    return np.concatenate([np.zeros_like(private[..., :1, :]), private], axis=-2)


def rzf_beams(estimates: np.ndarray, regularization: np.ndarray) -> np.ndarray:
    """Regularised zero-forcing: the columns of Hᴴ(HHᴴ + rI)⁻¹, each scaled to unit norm.

    `regularization` (...) is r. With n users, a power P and error variances eₖ, r = n/P + Σ eₖ gives the least mean
    squared error.
    """
    n_users, n_antennas = estimates.shape[-2:]
    adjoint = estimates.conj().swapaxes(-1, -2)
    least = LEAST_RIDGE * squared(estimates).sum(axis=(-2, -1))
    ridge = np.maximum(regularization, least)[..., None, None] * np.eye(min(n_users, n_antennas))
    if n_users <= n_antennas:
        return _unit_rows(np.linalg.solve(estimates @ adjoint + ridge, estimates).conj())
    return _unit_rows(np.linalg.solve(adjoint @ estimates + ridge, adjoint).swapaxes(-1, -2))


def private_beams(estimates: np.ndarray, error_variances: np.ndarray, power: float) -> np.ndarray:
    """Regularised zero-forcing for all users, whose errors have the variances (..., K)."""
    return rzf_beams(estimates, (1 / power + error_variances).sum(axis=-1))


def common_beams(estimates: np.ndarray, error_variances: np.ndarray) -> np.ndarray:
    """For estimates (B, K, L) with error variances (B, K), a beam (B, L) that leans toward the weakest user."""
    beams = np.zeros((len(estimates), estimates.shape[2]), complex)
    _lean(np.array(estimates, complex, order="C"), np.array(error_variances, float, order="C"), beams)
    return _unit_rows(beams)


def split_beams(estimates: np.ndarray, error_variances: np.ndarray, power: float) -> np.ndarray:
    """The beams (B, K+1, L) of `rs-rzf`: the common one, then the private ones."""
    beams = common_beams(estimates, error_variances)[:, None], private_beams(estimates, error_variances, power)
    return np.concatenate(beams, axis=1)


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


def _unit_rows(rows: np.ndarray) -> np.ndarray:
    """A zero row tells of no direction, so it becomes the first antenna alone."""
    norms = np.sqrt(squared(rows).sum(axis=-1))
    blank = norms == 0
    units = rows / (norms + blank)[..., None]
    units[..., 0] += blank
    return units


@kernel
def _lean(estimates: np.ndarray, error_variances: np.ndarray, beams: np.ndarray) -> None:
    """Add each user's matched beam in phase with the sum so far, then ever less of the weakest user's."""
    n_problems, n_users, n_antennas = estimates.shape
    for problem in range(n_problems):
        channel, beam = estimates[problem], beams[problem]
        beam_power = 0.0
        for turn in range(n_users + _COMMON_BEAM_TURNS):
            user, least, received = 0, math.inf, 0j
            for candidate in range(n_users) if turn >= n_users else range(turn, turn + 1):
                amplitude = 0j
                for i in range(n_antennas):
                    amplitude += channel[candidate, i] * beam[i]
                gain = amplitude.real**2 + amplitude.imag**2 + error_variances[problem, candidate] * beam_power
                if gain < least:
                    user, least, received = candidate, gain, amplitude
            strength = 0.0
            for i in range(n_antennas):
                strength += channel[user, i].real ** 2 + channel[user, i].imag ** 2
            if strength == 0:
                continue
            size = 1.0 if turn < n_users else math.sqrt(beam_power) / (turn - n_users + 3)
            step = (received / abs(received) if received != 0 else 1 + 0j) * (size / math.sqrt(strength))
            beam_power = 0.0
            for i in range(n_antennas):
                beam[i] += step * channel[user, i].conjugate()
                beam_power += beam[i].real ** 2 + beam[i].imag ** 2
