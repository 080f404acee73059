"""What every user receives on every sample, and how that changes with the precoder.

The sample is the last axis of each array, so that every loop vectorises. Two matrix products do the work over the
antennas, on real and imaginary parts that are kept apart.
"""

from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.decoding import IDEAL, Decoding, coded_rate, coded_slope, has_short_codes
from rsma_gym.radio.logarithm import BITS_PER_NAT, log2


class Reception(NamedTuple):
    """Scratch arrays for one precoder on S samples. Powers include the noise."""

    weights: np.ndarray
    """(2(K+1), 2L): the precoder as a real matrix."""
    amplitudes: np.ndarray
    """(2(K+1), K·S): the real and the imaginary part of each stream at each user."""
    total: np.ndarray
    """(K·S,): the power of the private streams, which disturbs the common stream."""
    disturbance: np.ndarray
    """(K·S,): the same without the user's own stream, and with what is left of the common one."""
    common_sinr: np.ndarray
    """(K·S,)"""
    weakest: np.ndarray
    """(S,): the user who limits the common rate."""
    rates: np.ndarray
    """(K+1, S): the common rate and the private rates, in bit/s/Hz."""
    slopes: np.ndarray
    """(K+1, S): the derivative of a sample's value by each of its rates."""
    spare: np.ndarray
    """(3, K·S)"""
    coding_slopes: np.ndarray
    """(K+1, S): under short codes, the derivative of each rate by its capacity."""
    decoding: Decoding

    @classmethod
    def sized(cls, n_users: int, n_samples: int, n_antennas: int, decoding: Decoding = IDEAL) -> "Reception":
        n_streams, n_links = n_users + 1, n_users * n_samples
        return cls(
            weights=np.zeros((2 * n_streams, 2 * n_antennas)),
            amplitudes=np.zeros((2 * n_streams, n_links)),
            total=np.zeros(n_links),
            disturbance=np.zeros(n_links),
            common_sinr=np.zeros(n_links),
            weakest=np.zeros(n_samples, np.int64),
            rates=np.zeros((n_streams, n_samples)),
            slopes=np.zeros((n_streams, n_samples)),
            spare=np.zeros((3, n_links)),
            coding_slopes=np.zeros((n_streams, n_samples)),
            decoding=decoding,
        )


@fast_kernel
def receive(columns: np.ndarray, streams: np.ndarray, scale: float, at: Reception) -> None:
    """Fill in the amplitudes and powers of the precoder `scale`·`streams`, on the channels `columns` (2L, K·S)."""
    weights, amplitudes, total, disturbance = at.weights, at.amplitudes, at.total, at.disturbance
    n_streams, n_samples = at.rates.shape
    for stream in range(n_streams):
        for i in range(streams.shape[1]):
            real, imag = scale * streams[stream, i].real, scale * streams[stream, i].imag
            weights[2 * stream, 2 * i], weights[2 * stream, 2 * i + 1] = real, -imag
            weights[2 * stream + 1, 2 * i], weights[2 * stream + 1, 2 * i + 1] = imag, real
    np.dot(weights, columns, amplitudes)

    for link in range(len(total)):
        total[link] = 1.0
    for stream in range(1, n_streams):
        for link in range(len(total)):
            total[link] += amplitudes[2 * stream, link] ** 2 + amplitudes[2 * stream + 1, link] ** 2
    for stream in range(1, n_streams):
        for link in links_of(stream - 1, n_samples):
            own = amplitudes[2 * stream, link] ** 2 + amplitudes[2 * stream + 1, link] ** 2
            disturbance[link] = max(total[link] - own, 1.0)
    common_sinr = at.common_sinr
    for link in range(len(total)):
        common_sinr[link] = (amplitudes[0, link] ** 2 + amplitudes[1, link] ** 2) / total[link]
    if at.decoding.sic_error > 0:
        for link in range(len(total)):
            disturbance[link] += at.decoding.sic_error * common_sinr[link] * total[link]


@fast_kernel
def _after_removal(total: float, common_sinr: float, sic_error: float) -> float:
    """All the power that a user receives once it has removed the common stream."""
    return total * (1 + sic_error * common_sinr)


@fast_kernel
def links_of(user: int, n_samples: int) -> range:
    """A user's places on the axis K·S. They are unsigned, since a check for negative indices would not vectorise."""
    return range(np.uint64(user * n_samples), np.uint64((user + 1) * n_samples))


@fast_kernel
def find_rates(at: Reception) -> None:
    """Fill in `rates` and `weakest`."""
    rates, weakest, common_sinr, total, disturbance = at.rates, at.weakest, at.common_sinr, at.total, at.disturbance
    n_streams, n_samples = rates.shape
    decoding = at.decoding
    for sample in range(n_samples):
        rates[0, sample], weakest[sample] = 1 + common_sinr[sample], 0
    for user in range(n_streams - 1):
        first = np.uint64(user * n_samples)
        for sample in range(np.uint64(n_samples)):
            ratio, least = 1 + common_sinr[first + sample], rates[0, sample]
            weakest[sample] = user if ratio < least else weakest[sample]
            rates[0, sample] = min(ratio, least)
            received = _after_removal(total[first + sample], common_sinr[first + sample], decoding.sic_error)
            rates[user + 1, sample] = received / disturbance[first + sample]
    flat = rates.reshape(-1)
    if has_short_codes(decoding):
        coding_slopes = at.coding_slopes.reshape(-1)
        for i in range(len(flat)):
            sinr = flat[i] - 1
            flat[i] = coded_rate(log2(flat[i]), sinr, decoding)
            coding_slopes[i] = coded_slope(sinr, decoding) if flat[i] > 0 else 0.0
    else:
        for i in range(len(flat)):
            flat[i] = log2(flat[i])


@fast_kernel
def pull_back(rows: np.ndarray, at: Reception, gradient: np.ndarray) -> None:
    """From `slopes`, write the gradient (K+1, L) of the samples' mean value by the precoder.

    `rows` (K·S, 2L) are the channels. This overwrites `amplitudes`, `weights` and `slopes`.
    """
    amplitudes, total, disturbance, slopes, spare = at.amplitudes, at.total, at.disturbance, at.slopes, at.spare
    common_sinr, weakest, weights = at.common_sinr, at.weakest, at.weights
    n_streams, n_samples = slopes.shape
    sic_error = at.decoding.sic_error
    if has_short_codes(at.decoding):
        for stream in range(n_streams):
            for sample in range(n_samples):
                slopes[stream, sample] *= at.coding_slopes[stream, sample]
    # The derivative of the value by the power that a user gets from the common stream, its own, and any other.
    common, own, other = 0, 1, 2
    for user in range(n_streams - 1):
        first = np.uint64(user * n_samples)
        for sample in range(np.uint64(n_samples)):
            link = first + sample
            slope = slopes[0, sample] * (weakest[sample] == user)
            spare[common, link] = slope / (total[link] * (1 + common_sinr[link]))
        for sample in range(np.uint64(n_samples)):
            link = first + sample
            received = _after_removal(total[link], common_sinr[link], sic_error)
            spare[own, link] = slopes[user + 1, sample] / received - spare[common, link] * common_sinr[link]
        for sample in range(np.uint64(n_samples)):
            link = first + sample
            spare[other, link] = spare[own, link] - slopes[user + 1, sample] / disturbance[link]
    if sic_error > 0:  # what is left of the common stream disturbs a private one as any other does
        for each in range(len(total)):
            spare[common, each] += sic_error * (spare[other, each] + spare[common, each] * common_sinr[each])
    for row in range(2 * n_streams):
        for user in range(n_streams - 1):
            role = common if row < 2 else own if row // 2 == user + 1 else other
            for place in links_of(user, n_samples):
                amplitudes[row, place] *= spare[role, place]
    np.dot(amplitudes, rows, weights)

    scale = 2 * BITS_PER_NAT / n_samples
    for stream in range(n_streams):
        for i in range(gradient.shape[1]):
            real = weights[2 * stream, 2 * i] + weights[2 * stream + 1, 2 * i + 1]
            imag = weights[2 * stream + 1, 2 * i] - weights[2 * stream, 2 * i + 1]
            gradient[stream, i] = complex(scale * real, scale * imag)
