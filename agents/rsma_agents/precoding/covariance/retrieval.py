"""Phase retrieval: the channels of one slot, from the gains of the whole codebook in that slot."""

import numpy as np

from rsma_agents.precoding.covariance import sizes
from rsma_agents.precoding.covariance.columns import Columns

_RELAXATION = 0.9  # at 1 the reflections wander under noise, and toward ½ they stall
_MAX_ROUNDS = _STEPS_PER_ROUND = 10  # the fit is checked once a round; noisy reports use up every round
_TOLERANCE = 0.01  # of the mean amplitude; a slot's fading soon undoes a closer fit


class Retrieval:
    """Relaxed averaged alternating reflections, between what a channel can give and the measured amplitudes.

    Plain alternating projections stall on a codebook of beams.
    """

    def __init__(self, columns: Columns) -> None:
        self._precoders, self._streams = columns.spread(sizes.RETRIEVAL_PROBES * columns.probes.shape[2])
        probes = columns.probes[self._precoders, self._streams]
        values, vectors = np.linalg.eigh((probes.T @ probes.conj()).astype(complex))
        seen = values > 1e-5 * values[-1]
        self._to_channel = (vectors[:, seen] / np.sqrt(values[seen])).astype(np.complex64)
        self._basis = probes.conj() @ self._to_channel

    def recover(self, gains: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Channels (K, L), each up to a phase, that give the unit gains (J, K+1, K)."""
        measured = np.sqrt(gains[self._precoders, self._streams].T)
        scale = measured.mean(axis=1, keepdims=True)
        amplitudes = np.ascontiguousarray(measured / np.where(scale > 0, scale, 1), np.float32)
        point = (amplitudes * np.exp(2j * np.pi * rng.random(amplitudes.shape))).astype(np.complex64)
        for _ in range(_MAX_ROUNDS):
            for _ in range(_STEPS_PER_ROUND):
                fitted = _with_amplitudes(point, amplitudes)
                reflected = self._coordinates(2 * fitted - point) @ self._basis.T
                point = _RELAXATION * (point + reflected) + (1 - 2 * _RELAXATION) * fitted
            coordinates = self._coordinates(_with_amplitudes(point, amplitudes))
            misfit = (abs(coordinates @ self._basis.T) - amplitudes) ** 2
            if misfit.mean(axis=1).max() < _TOLERANCE**2:
                break
        return scale * (coordinates @ self._to_channel.T)

    def _coordinates(self, values: np.ndarray) -> np.ndarray:
        return (values.conj() @ self._basis).conj()


def _with_amplitudes(values: np.ndarray, amplitudes: np.ndarray) -> np.ndarray:
    return values * (amplitudes / (abs(values) + np.float32(1e-12)))
