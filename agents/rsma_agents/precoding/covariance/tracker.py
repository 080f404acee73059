"""Following slow fading from slot to slot, on gains without phases."""

import math
from typing import NamedTuple

import numpy as np

from rsma_agents.precoding.covariance import sizes
from rsma_agents.precoding.covariance.model import Model
from rsma_agents.precoding.covariance.normals import Normals
from rsma_agents.precoding.covariance.spectra import TINY
from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.rates import planes

_FRESH_DRAWS = 6 * sizes.ERRORS  # a stock, of which each slot takes a random stretch
_ROUNDING = 1e-3  # noise assumed in each measurement, relative to a slot's change, so that float32 suffices


class Forecast(NamedTuple):
    """The coming slot's channel: its `mean` (K, L), and the share (K,) of its power that is `unknown`.

    `scattered` (K, draws, L) are draws of its scattered part, and `fresh` are draws that know nothing of it.
    """

    mean: np.ndarray
    unknown: np.ndarray
    scattered: np.ndarray
    fresh: np.ndarray


class _Belief(NamedTuple):
    """As planes: the mean (K, 2, L), the columns of its error covariance (K, L, 2, L), and errors (K, draws, 2, L).

    The errors are cheaper to carry along than to draw anew in each slot.
    """

    mean: np.ndarray
    covariance: np.ndarray
    errors: np.ndarray


class _Prior(NamedTuple):
    """As planes: the `steady` part (K, 2, L), and the scattered part's `covariance` and `fresh` draws."""

    steady: np.ndarray
    covariance: np.ndarray
    fresh: np.ndarray


class _Reports(NamedTuple):
    """One slot's `amplitudes` (K, M) on `probes` (M, 2, L), the variances of their `noise`, and each user's `order`."""

    probes: np.ndarray
    amplitudes: np.ndarray
    noise: np.ndarray
    order: np.ndarray


class Tracker:
    """A Kalman filter per user. An amplitude puts aᴴh on a circle, and a Gaussian with those moments is kept."""

    def __init__(self, model: Model, normals: Normals, rng: np.random.Generator) -> None:
        self._normals, self._rng = normals, rng
        self._take(model)
        steady, covariance, fresh = self._prior
        self._belief = _Belief(steady.copy(), covariance.copy(), fresh[:, : sizes.ERRORS].copy())

    def recall(self, channels: np.ndarray, age: int) -> None:
        """Start from the `channels` (K, L), each known up to a phase, of `age` slots before the latest."""
        mean, covariance, errors = self._belief
        mean[...], covariance[...], errors[...] = _planes(_turned(channels, self._steady)), 0, 0
        self._advance(self._correlation**age)

    def adopt(self, model: Model) -> None:
        """Go on under a new model."""
        mean = self._belief.mean
        mean[...] = _planes(_turned(_complex(mean), model.steady))
        self._take(model)

    def forecast(self) -> Forecast:
        """Move on one slot."""
        self._advance(self._correlation)
        n_users, n_antennas = self._steady.shape
        mean, unknown = np.empty_like(self._steady), np.empty(n_users, np.float32)
        scattered = np.empty((n_users, sizes.ERRORS, n_antennas), np.complex64)
        _forecast(self._belief, self._prior.steady, mean, unknown, scattered)
        return Forecast(mean, unknown / self._level, scattered, self._fresh[:, -sizes.ERRORS :])

    def observe(self, probes: np.ndarray, gains: np.ndarray) -> None:
        """Take in the slot's unit gains (K, M) on `probes` (M, L)."""
        normals = self._normals.draw(*gains.shape, sizes.ERRORS)
        gains = np.ascontiguousarray(gains, np.float32)
        noise = self._rounding + gains * (self._report_noise / 2)
        # Strong gains first: their phases are the best known, and they sharpen the others'.
        _observe(_Reports(_planes(probes), np.sqrt(gains), noise, np.argsort(-gains, axis=1)), normals, self._belief)

    def _take(self, model: Model) -> None:
        n_users, n_directions = model.spectra.shape
        self._steady, self._level = model.steady, model.spectra.sum(axis=1)
        self._correlation, self._report_noise = model.variation.correlation, model.variation.report_noise
        # The 0.01 keeps some noise on a channel that does not change.
        self._rounding = (_ROUNDING * self._level * (1.01 - self._correlation**2))[:, None]
        self._fresh = model.scattered(self._normals.draw(n_users, _FRESH_DRAWS, n_directions))
        self._prior = _Prior(_planes(model.steady), _planes(model.scatter().swapaxes(1, 2)), _planes(self._fresh))

    def _advance(self, kept: np.ndarray) -> None:
        """Keep the share `kept` (K,) of the scattered part's amplitude, and renew the rest."""
        # The last of the fresh draws are kept apart for the forecast.
        first = int(self._rng.random() * (_FRESH_DRAWS - 2 * sizes.ERRORS))
        _advance(self._belief, self._prior, kept, first)


def _planes(vectors: np.ndarray) -> np.ndarray:
    return planes(vectors, np.float32)


def _complex(parts: np.ndarray) -> np.ndarray:
    return parts[..., 0, :] + 1j * parts[..., 1, :]


def _turned(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`vectors` (K, L) with the phases that bring them closest to `targets`."""
    return vectors * np.exp(1j * np.angle((vectors.conj() * targets).sum(axis=1, keepdims=True)))


@fast_kernel
def _advance(belief: _Belief, prior: _Prior, kept: np.ndarray, first: int) -> None:
    one = np.float32(1)
    for user in range(len(kept)):
        renewed, errors = one - kept[user] * kept[user], belief.errors[user]
        _blend(kept[user], belief.mean[user], one - kept[user], prior.steady[user])
        _blend(one - renewed, belief.covariance[user], renewed, prior.covariance[user])
        _blend(kept[user], errors, np.sqrt(renewed), prior.fresh[user, first : first + len(errors)])


@fast_kernel
def _blend(kept: np.float32, target: np.ndarray, added: np.float32, source: np.ndarray) -> None:
    flat_target, flat_source = target.reshape(-1), source.reshape(-1)
    for i in range(flat_target.size):
        flat_target[i] = kept * flat_target[i] + added * flat_source[i]


@fast_kernel
def _forecast(belief: _Belief, steady: np.ndarray, means: np.ndarray, variances: np.ndarray, draws: np.ndarray) -> None:
    """Fill in the `means`, the errors' `variances` per antenna, and `draws` of the scattered part."""
    mean, covariance, errors = belief
    n_users, n_errors, _, n_antennas = errors.shape
    for user in range(n_users):
        variances[user] = 0
        for i in range(n_antennas):
            means[user, i] = complex(mean[user, 0, i], mean[user, 1, i])
            variances[user] += covariance[user, i, 0, i] / n_antennas
        for draw in range(n_errors):
            for i in range(n_antennas):
                x = errors[user, draw, 0, i] + (mean[user, 0, i] - steady[user, 0, i])
                y = errors[user, draw, 1, i] + (mean[user, 1, i] - steady[user, 1, i])
                draws[user, draw, i] = complex(x, y)


@fast_kernel
def _observe(reports: _Reports, normals: np.ndarray, belief: _Belief) -> None:
    mean, covariance, errors = belief
    n_antennas = mean.shape[2]
    gain = np.empty((2, n_antennas), np.float32)  # the Kalman gain
    for user in range(len(mean)):
        for turn in range(len(reports.probes)):
            index = reports.order[user, turn]
            probe, amplitude, noise = reports.probes[index], reports.amplitudes[user, index], reports.noise[user, index]
            for i in range(n_antennas):
                gain[0, i], gain[1, i] = _inner(covariance[user, i], probe)
            before = max(_inner(probe, gain)[0], 0.0) + noise
            for i in range(n_antennas):
                gain[0, i] /= before
                gain[1, i] /= before

            x, y = _inner(probe, mean[user])
            size = math.hypot(x, y)
            # A mean that has faded may be subnormal, and its inverse infinite.
            cosine, sine = (x / size, y / size) if size > TINY else (1.0, 0.0)
            # The phase is von Mises, and its mean resultant I₁/I₀ is approximated. No gain shows the channel's
            # overall phase, so the first measurement may fix it; that also lets a lost track start again.
            concentration = 2.0 * amplitude * size / before
            root = math.sqrt(concentration**2 + 2.25 - 2 * concentration / (concentration + 2))
            resultant = concentration / (0.5 + root) if turn else 1.0
            after = amplitude**2 * (1 - resultant**2)

            step = amplitude * resultant - size
            _add_multiple(step * cosine, step * sine, gain, mean[user])
            change = after - before
            for i in range(n_antennas):
                _add_multiple(change * gain[0, i], -change * gain[1, i], gain, covariance[user, i])
            spread = math.sqrt((after + noise) / 2)
            for draw in range(errors.shape[1]):
                x, y = _inner(probe, errors[user, draw])
                normal = normals[user, index, draw]
                _add_multiple(spread * normal.real - x, spread * normal.imag - y, gain, errors[user, draw])


@fast_kernel
def _inner(a: np.ndarray, b: np.ndarray) -> tuple[np.float32, np.float32]:
    """The real and imaginary parts of aᴴb."""
    real = imag = np.float32(0)
    for i in range(a.shape[1]):
        real += a[0, i] * b[0, i] + a[1, i] * b[1, i]
        imag += a[0, i] * b[1, i] - a[1, i] * b[0, i]
    return real, imag


@fast_kernel
def _add_multiple(real: float, imag: float, source: np.ndarray, target: np.ndarray) -> None:
    x, y = np.float32(real), np.float32(imag)
    for i in range(source.shape[1]):
        target[0, i] += x * source[0, i] - y * source[1, i]
    for i in range(source.shape[1]):
        target[1, i] += x * source[1, i] + y * source[0, i]
