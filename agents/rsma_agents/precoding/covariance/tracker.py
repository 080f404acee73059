"""Following a slowly changing channel from slot to slot, on gains without phases."""

import math

import numpy as np

from rsma_agents.precoding.covariance.model import Model
from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.numerics.randomness import Streams, fill_normal
from rsma_gym.radio.rates import planes

_ENSEMBLE = 40
_NOISE = 1e-3  # assumed in each measurement, relative to a slot's change, so that float32 suffices


class Tracker:
    """A Kalman filter per user. An amplitude puts aᴴh on a circle; the Gaussian with that posterior's moments is kept.

    All state is planes: the mean (K, 2, L), the columns of its error covariance (K, L, 2, L), and an ensemble
    of errors (draws, K, 2, L), which is cheaper to carry along than to draw anew in each slot.
    """

    def __init__(
        self, model: Model, scattered: np.ndarray, known: np.ndarray | None, age: int, streams: Streams, lane: int
    ) -> None:
        """Start from the channels `known` (K, L), if any, of `age` slots before the latest."""
        self._streams, self._lane = streams, lane
        kept = (model.correlation**age * (known is not None))[:, None]
        known = model.steady if known is None else _turned(known, model.steady)
        unknown = 1 - kept[..., None] ** 2
        self._mean = planes(model.steady + kept * (known - model.steady), np.float32)
        self._covariance = planes(unknown * model.scatter.swapaxes(1, 2), np.float32)
        self._errors = (np.sqrt(unknown) * scattered[:_ENSEMBLE]).astype(np.float32)
        self.adopt(model, scattered)

    def adopt(self, model: Model, scattered: np.ndarray) -> None:
        """Go on under a new model. Its draws `scattered` serve as the ensemble's innovations."""
        self._steady = planes(_turned(model.steady, self._mean[:, 0] + 1j * self._mean[:, 1]), np.float32)
        self._scatter = planes(model.scatter.swapaxes(1, 2), np.float32)
        self._correlation = model.correlation.astype(np.float32)
        self._innovations = scattered
        level = np.diagonal(model.scatter, axis1=1, axis2=2).real.mean(axis=1)
        self._noise = (_NOISE * level * (1.01 - model.correlation**2)).astype(np.float32)

    def forecast(self) -> tuple[np.ndarray, np.ndarray]:
        """Move on one slot, and return the mean and the ensemble of errors."""
        first = int(self._streams.generators[self._lane].random() * (len(self._innovations) - _ENSEMBLE))
        innovations = self._innovations[first : first + _ENSEMBLE]
        _advance(
            self._correlation, self._steady, self._scatter, innovations, self._mean, self._covariance, self._errors
        )
        return self._mean, self._errors

    def observe(self, probes: np.ndarray, gains: np.ndarray) -> None:
        """Take in the slot's gains (K, M) on `probes` (M, L)."""
        normals = np.empty((*gains.shape, _ENSEMBLE, 2), np.float32)
        fill_normal(self._streams.handles, self._lane, normals.reshape(-1))
        amplitudes = np.sqrt(gains, dtype=np.float32, order="C")
        # Strong gains first: their phases are the best known, and they sharpen the others'.
        order = np.argsort(-amplitudes, axis=1)
        _observe(
            planes(probes, np.float32),
            amplitudes,
            order,
            normals,
            self._noise,
            self._mean,
            self._covariance,
            self._errors,
        )


def _turned(vectors: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """`vectors` (K, L) with the phases that bring them closest to `targets`."""
    return vectors * np.exp(1j * np.angle((vectors.conj() * targets).sum(axis=1, keepdims=True)))


@fast_kernel
def _advance(
    correlation: np.ndarray,
    steady: np.ndarray,
    scatter: np.ndarray,
    innovations: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
    errors: np.ndarray,
) -> None:
    one = np.float32(1)
    for user in range(len(correlation)):
        kept = correlation[user]
        renewed = one - kept * kept
        _blend(kept, mean[user], one - kept, steady[user])
        for column in range(covariance.shape[1]):
            _blend(kept * kept, covariance[user, column], renewed, scatter[user, column])
        for draw in range(len(errors)):
            _blend(kept, errors[draw, user], np.sqrt(renewed), innovations[draw, user])


@fast_kernel
def _observe(
    probes: np.ndarray,
    amplitudes: np.ndarray,
    order: np.ndarray,
    normals: np.ndarray,
    noise: np.ndarray,
    mean: np.ndarray,
    covariance: np.ndarray,
    errors: np.ndarray,
) -> None:
    n_antennas = mean.shape[2]
    gain = np.empty((2, n_antennas), np.float32)  # the Kalman gain
    for user in range(len(amplitudes)):
        for turn in range(amplitudes.shape[1]):
            index = order[user, turn]
            probe, amplitude = probes[index], amplitudes[user, index]
            for i in range(n_antennas):
                gain[0, i], gain[1, i] = _inner(covariance[user, i], probe)
            before = max(_inner(probe, gain)[0], 0.0) + noise[user]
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
            spread = math.sqrt((after + noise[user]) / 2)
            for draw in range(len(errors)):
                x, y = _inner(probe, errors[draw, user])
                real, imag = spread * normals[user, index, draw, 0], spread * normals[user, index, draw, 1]
                _add_multiple(real - x, imag - y, gain, errors[draw, user])


@fast_kernel
def _blend(kept: float, target: np.ndarray, added: float, source: np.ndarray) -> None:
    for part in range(2):
        for i in range(target.shape[1]):
            target[part, i] = kept * target[part, i] + added * source[part, i]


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
