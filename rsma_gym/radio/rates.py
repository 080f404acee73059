"""Effective gains, and the rates of one-layer rate splitting.

A channel H is (K, L) with y = Hx. A precoder is (L, K+1), common column first. Gains are (K, K+1): user by
stream, divided by the noise power. Kernels take complex arrays as `planes`. The public functions also take
tensors, and then return tensors that carry gradients.
"""

import math
from types import ModuleType

import numpy as np
from numpy.typing import DTypeLike

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.kernels import fast_kernel, formula, kernel
from rsma_gym.radio.beams import squared
from rsma_gym.radio.decoding import IDEAL, Decoding, coded_rate, has_short_codes
from rsma_gym.radio.tensors import Array, as_tensors, has_tensor


def planes(vectors: np.ndarray, dtype: DTypeLike) -> np.ndarray:
    """Complex (..., L) as real (..., 2, L), the layout that vectorises along the antennas."""
    out = np.empty((*vectors.shape[:-1], 2, vectors.shape[-1]), dtype)
    out[..., 0, :], out[..., 1, :] = vectors.real, vectors.imag
    return out


@fast_kernel
def sense(channels: np.ndarray, lane: int, codebook: np.ndarray, index: int, gains: np.ndarray) -> None:
    """Write |Hp|² to `gains` (K, K+1), for `channels[lane]` (K, 2, L) and `codebook[index]` (K+1, 2, L)."""
    last = channels.shape[1] - 1
    for stream in range(codebook.shape[1]):
        # Four users at a time, so that each loaded weight serves four sums. Spare places repeat the last user.
        for a in range(0, last + 1, 4):
            b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
            ar = ai = br = bi = cr = ci = dr = di = channels.dtype.type(0)
            for i in range(channels.shape[3]):
                x, y = codebook[index, stream, 0, i], codebook[index, stream, 1, i]
                ar, ai = _add_product(ar, ai, channels[lane, a, 0, i], channels[lane, a, 1, i], x, y)
                br, bi = _add_product(br, bi, channels[lane, b, 0, i], channels[lane, b, 1, i], x, y)
                cr, ci = _add_product(cr, ci, channels[lane, c, 0, i], channels[lane, c, 1, i], x, y)
                dr, di = _add_product(dr, di, channels[lane, d, 0, i], channels[lane, d, 1, i], x, y)
            gains[a, stream] = ar * ar + ai * ai
            gains[b, stream] = br * br + bi * bi
            gains[c, stream] = cr * cr + ci * ci
            gains[d, stream] = dr * dr + di * di


@fast_kernel
def _add_product(real: float, imag: float, u: float, v: float, x: float, y: float) -> tuple[float, float]:
    return real + u * x - v * y, imag + u * y + v * x


@formula
def user_sinrs(common: Array, own: Array, disturbance: Array, sic_error: float) -> tuple[Array, Array]:
    """A user's SINR on the common stream and on its own. `disturbance` is the noise and the other private streams."""
    return common / (disturbance + own), own / (disturbance + sic_error * common if sic_error else disturbance)


@kernel
def sinrs_of_user(gains: np.ndarray, user: int, sic_error: float) -> tuple[float, float]:
    """One user's SINR on the common stream and on its own, from the gains (K, K+1)."""
    # Summed directly: total minus own would lose the interferers beside a strong gain.
    disturbance = 1.0
    for other in range(gains.shape[0]):
        disturbance += gains[user, other + 1] if other != user else 0.0
    return user_sinrs(gains[user, 0], gains[user, user + 1], disturbance, sic_error)


@kernel
def sinrs(gains: np.ndarray, rate_splitting: bool, out: np.ndarray, sic_error: float = 0.0) -> None:
    """Write the weakest common SINR, then each private SINR, to `out` (K+1,). `stream_rates` has the equations."""
    common = np.inf
    for user in range(gains.shape[0]):
        decodable, out[user + 1] = sinrs_of_user(gains, user, sic_error)
        common = min(common, decodable)
    out[0] = common if rate_splitting else 0.0


@kernel
def total_rate(ratios: np.ndarray) -> float:
    """Σ log₂(1 + SINR), as the logarithm of a product, since logarithms are the cost."""
    total, product = 0.0, 1.0
    for i in range(ratios.size):
        product *= 1.0 + ratios[i]
        if product > 1e150:
            total, product = total + math.log2(product), 1.0
    return total + math.log2(product)


@kernel
def sweep(
    channels: np.ndarray, lanes: np.ndarray, codebook: np.ndarray, splitting: bool, gains: np.ndarray, rates: np.ndarray
) -> None:
    """Sense every precoder on `channels[lanes]`, into `rates` (B, J) and `gains` (B, J, K, K+1).

    `gains` may instead be (1, 1, K, K+1), when only the rates are wanted.
    """
    ratios = np.empty(codebook.shape[1])
    for first in range(0, len(codebook), 32):  # a block of precoders stays in cache for all lanes
        for lane in lanes:
            for index in range(first, min(first + 32, len(codebook))):
                sensed = gains[min(lane, gains.shape[0] - 1), min(index, gains.shape[1] - 1)]
                sense(channels, lane, codebook, index, sensed)
                sinrs(sensed, splitting, ratios)
                rates[lane, index] = total_rate(ratios)


@kernel
def _sinr_rows(gains: np.ndarray, rate_splitting: bool, sic_error: float, out: np.ndarray) -> None:
    for row in range(len(gains)):
        sinrs(gains[row], rate_splitting, out[row], sic_error)


def stream_rates(gains: Array, rate_splitting: bool = True, decoding: Decoding = IDEAL) -> tuple[Array, Array]:
    """The common rate (...) and the private rates (..., K), in bit/s/Hz, of gains (..., K, K+1).

    With g[k, 0] user k's gain on the common stream and g[k, i] its gain on user i's private stream, the common rate
    is minₖ log₂(1 + g[k, 0] / (1 + Σᵢ g[k, i])), and user k's private rate is log₂(1 + g[k, k] / (1 + Σᵢ≠ₖ g[k, i])).
    Without `rate_splitting` the common rate is 0. `decoding` lowers the rates for receivers that are not ideal, and
    a problem has it as `objective.decoding`.
    """
    is_tensor = has_tensor(gains)
    gains = gains if is_tensor else np.asarray(gains)
    if gains.ndim < 2 or gains.shape[-1] != gains.shape[-2] + 1:
        raise InputError(f"gains of shape {gains.shape} are not allowed; give (..., K, K+1), user by stream")
    if is_tensor:
        xp, (gains,) = as_tensors(gains)
        common, private = rates_by_user(gains, decoding)
        return xp.min(common, axis=-1) * bool(rate_splitting), private
    rows = np.array(gains.reshape(-1, *gains.shape[-2:]), np.float64, order="C")
    ratios = np.empty((len(rows), gains.shape[-1]))
    _sinr_rows(rows, bool(rate_splitting), float(decoding.sic_error), ratios)
    rates = _rate(np, ratios, decoding).reshape(*gains.shape[:-2], gains.shape[-1])
    return rates[..., 0], rates[..., 1:]


def rates_by_user(gains: Array, decoding: Decoding) -> tuple[Array, Array]:
    """The rates (..., K) at which each user could decode the common stream, and then its own."""
    xp, (gains, is_own) = as_tensors(gains, np.eye(gains.shape[-2]))
    own, others = (xp.sum(gains[..., 1:] * chosen, axis=-1) for chosen in (is_own, 1 - is_own))
    common, private = user_sinrs(gains[..., 0], own, 1 + others, decoding.sic_error)
    return _rate(xp, common, decoding), _rate(xp, private, decoding)


def _rate(xp: ModuleType, sinr: Array, decoding: Decoding) -> Array:
    capacity = xp.log2(1 + sinr)
    return coded_rate(capacity, sinr, decoding) if has_short_codes(decoding) else capacity


def sum_rates(gains: Array, rate_splitting: bool = True) -> Array:
    """The sum-rate (...), in bit/s/Hz, of gains (..., K, K+1)."""
    common, private = stream_rates(gains, rate_splitting)
    return common + private.sum(-1)


def effective_gains(channels: Array, codebook: Array, noise_power: float = 1.0) -> Array:
    """The gains (B, J, K, K+1) of channels (B, K, L) under precoders (J, L, K+1)."""
    if has_tensor(channels, codebook):
        _, (channels, codebook) = as_tensors(channels, codebook, complex_valued=True)
        _check_fit(channels, codebook)
        return squared(channels[:, None] @ codebook) / checks.positive("noise_power", noise_power)
    return _sweep_arrays(channels, codebook, noise_power, True, keep_gains=True)[0]


def codebook_rates(channels: Array, codebook: Array, noise_power: float = 1.0, rate_splitting: bool = True) -> Array:
    """The sum-rates (B, J) of channels (B, K, L) under precoders (J, L, K+1).

    For NumPy arrays the gains are not stored. complex64 channels are computed in single precision, which is twice as
    fast; all others in double.
    """
    if has_tensor(channels, codebook):
        return sum_rates(effective_gains(channels, codebook, noise_power), rate_splitting)
    return _sweep_arrays(channels, codebook, noise_power, rate_splitting, keep_gains=False)[1]


def _check_fit(channels: Array, codebook: Array) -> None:
    if channels.ndim != 3 or codebook.shape[1:] != (channels.shape[2], channels.shape[1] + 1):
        raise InputError(
            f"channels {channels.shape} and precoders {codebook.shape} do not fit; give (B, K, L) and (J, L, K+1)"
        )


def _sweep_arrays(
    channels: np.ndarray, codebook: np.ndarray, noise_power: float, rate_splitting: bool, keep_gains: bool
) -> tuple[np.ndarray, np.ndarray]:
    channels, codebook = np.asarray(channels), np.asarray(codebook)
    _check_fit(channels, codebook)
    dtype = np.float32 if channels.dtype == np.complex64 else np.float64
    scaled = planes(channels / math.sqrt(checks.positive("noise_power", noise_power)), dtype)
    rates = np.empty((len(channels), len(codebook)))
    n_users = channels.shape[1]
    gains = np.empty((*(rates.shape if keep_gains else (1, 1)), n_users, n_users + 1), dtype)
    columns = planes(codebook.swapaxes(1, 2), dtype)
    sweep(scaled, np.arange(len(channels)), columns, bool(rate_splitting), gains, rates)
    return gains, rates
