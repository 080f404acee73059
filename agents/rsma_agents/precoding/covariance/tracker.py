"""Following slow fading from slot to slot, on gains without phases."""

import math
from typing import NamedTuple

import numpy as np

from rsma_agents.precoding.covariance.model import Model
from rsma_agents.precoding.covariance.normals import Normals
from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.rates import planes

_ENSEMBLE = 40  # draws of the forecast's error; they are paid for in every slot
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
        errors = self._fresh_planes[:, :_ENSEMBLE]
        self._belief = _Belief(self._steady_planes.copy(), self._scatter.copy(), errors.copy())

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
        mean, errors = _complex(self._belief.mean), self._belief.errors
        unknown = np.einsum("kii->k", self._belief.covariance[:, :, 0]) / (mean.shape[1] * self._level)
        scattered = _complex(errors) + (mean - self._steady)[:, None]
        return Forecast(mean, unknown, scattered, self._fresh[:, -_ENSEMBLE:])

    def observe(self, probes: np.ndarray, gains: np.ndarray) -> None:
        """Take in the slot's unit gains (K, M) on `probes` (M, L)."""
        normals = self._normals.draw(*gains.shape, _ENSEMBLE)
        gains = np.ascontiguousarray(gains, np.float32)
        rounding = _ROUNDING * self._level * (1.01 - self._correlation**2)
        noise = rounding[:, None] + gains * (self._report_noise / 2)
        # Strong gains first: their phases are the best known, and they sharpen the others'.
        _observe(_Reports(_planes(probes), np.sqrt(gains), noise, np.argsort(-gains, axis=1)), normals, self._belief)

    def _take(self, model: Model) -> None:
        n_users, n_directions = model.spectra.shape
        self._steady, self._steady_planes = model.steady, _planes(model.steady)
        self._scatter = _planes(model.scatter().swapaxes(1, 2))
        self._correlation, self._report_noise = model.variation.correlation, model.variation.report_noise
        self._level = model.spectra.sum(axis=1)
        # Each slot renews the errors with a random stretch of these draws. The last stretch is kept apart.
        self._fresh = model.scattered(self._normals.draw(n_users, 6 * _ENSEMBLE, n_directions))
        self._fresh_planes = _planes(self._fresh)

    def _advance(self, kept: np.ndarray) -> None:
        """Keep the share `kept` (K,) of the scattered part's amplitude, and renew the rest."""
        mean, covariance, errors = self._belief
        first = int(self._rng.random() * (self._fresh.shape[1] - 2 * _ENSEMBLE))
        mean += (1 - kept[:, None, None]) * (self._steady_planes - mean)
        kept = kept[:, None, None, None]
        renewed = 1 - kept**2
        covariance += renewed * (self._scatter - covariance)
        errors *= kept
        errors += np.sqrt(renewed) * self._fresh_planes[:, first : first + _ENSEMBLE]


def _planes(vectors: np.ndarray) -> np.ndarray:
    return planes(vectors, np.float32)


def _complex(parts: np.ndarray) -> np.ndarray:
    return parts[..., 0, :] + 1j * parts[..., 1, :]


def _turned(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`vectors` (K, L) with the phases that bring them closest to `targets`."""
    return vectors * np.exp(1j * np.angle((vectors.conj() * targets).sum(axis=1, keepdims=True)))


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
            cosine, sine = (x / size, y / size) if size > 0 else (1.0, 0.0)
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
