"""The base station's estimates of the channel: noisy, late, and shown with those before them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams, fill_normal
from rsma_gym.radio.belief import EstimateModel
from rsma_gym.radio.channels.base import Playback, from_planes

_DRAWS_AT_ONCE = 256  # a draw costs half as much among this many as among one small slot's


class _Records(NamedTuple):
    """Each has the lanes first."""

    channels: np.ndarray
    """(K, 2, L): the present slot."""
    factors: np.ndarray
    """(2, K): what an estimate multiplies the channel by, and each standard normal draw."""
    noise: np.ndarray
    """Standard normal draws for a whole number of slots."""
    waiting: np.ndarray
    """(delay, K·L·2): a ring of the estimates that have not arrived."""
    n_measured: np.ndarray
    shown: np.ndarray


def estimate_factors(errors: np.ndarray, mean_gains: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What an estimate multiplies the channel by, and what it multiplies each real standard normal draw by."""
    return 1 - errors, np.sqrt(errors * (1 - errors) / 2) * np.sqrt(mean_gains)


class Estimator:
    """Ĥ = (1 − σ²)·H + √(σ²(1 − σ²)·g)·Z, where Z is CN(0, 1) and g is the user's mean gain."""

    def __init__(self, model: EstimateModel, playback: Playback) -> None:
        n_lanes, n_users, _, n_antennas = playback.planes.shape
        self._model, self._playback = model, playback
        # A `GainSpread` seeds the estimates' streams and takes their first draws. The noise goes on from there.
        is_shared = playback.purpose is Purpose.ESTIMATE
        self._streams = playback.streams if is_shared else Streams(n_lanes, Purpose.ESTIMATE)
        self.shown = np.zeros((n_lanes, model.history, n_users, n_antennas, 2), np.float32)
        self.shown_gains = np.zeros((n_lanes, n_users), np.float32)
        size = n_users * n_antennas * 2
        self._records = _Records(
            channels=playback.planes,
            factors=np.zeros((n_lanes, 2, n_users)),
            noise=np.zeros((n_lanes, size * math.ceil(_DRAWS_AT_ONCE / size)), np.float32),
            waiting=np.zeros((n_lanes, model.csi_delay, size), np.float32),
            n_measured=np.zeros(n_lanes, np.int64),
            shown=self.shown,
        )
        self._measure = Specialised(_measure)

    def lead_in(self, lanes: np.ndarray, seeds: Sequence[int | None], n_steps: int | None) -> np.ndarray:
        """Start the channels, and play them until the first estimates arrive. Returns the steps that they allow."""
        self._playback.start(lanes, seeds, n_steps)
        steps = self._playback.steps[lanes]
        self.start(lanes, seeds)
        for _ in range(self._playback.cell.lead_in):
            self._playback.advance(lanes)
            self.measure(lanes)
        return steps

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """Measure the first slot, which the playback has just started."""
        if self._streams is not self._playback.streams:
            self._streams.seed(lanes, seeds)
        self.shown_gains[lanes] = gains = self._playback.mean_gains[lanes]
        factors, errors = self._records.factors, self._model.csi_errors_at(self.shown_gains[lanes])
        factors[lanes, 0], factors[lanes, 1] = estimate_factors(errors, gains)
        self._records.n_measured[lanes] = 0
        self.measure(lanes)

    def measure(self, lanes: np.ndarray) -> None:
        """Estimate the present slot, and show the estimate that arrives now."""
        self._measure.call(self._streams.handles, lanes, self._records)

    def true_channels(self) -> np.ndarray:
        """What it estimates: the present slot's channels (lanes, K, L)."""
        return from_planes(self._playback.planes)


@kernel
def _measure(handles: np.ndarray, lanes: np.ndarray, records: _Records) -> None:
    channels, factors, noise, waiting, n_measured, estimates = records
    n_lanes, n_users, _, n_antennas = channels.shape
    delay, size = waiting.shape[1:]
    draws, shown = noise.reshape(n_lanes, -1, n_users, n_antennas, 2), estimates.reshape(n_lanes, -1)
    newest = shown.shape[1] - size
    for lane in lanes:
        for i in range(newest):
            shown[lane, i] = shown[lane, np.uint64(i + size)]
        turn = n_measured[lane] % draws.shape[1]
        if turn == 0:
            fill_normal(handles, lane, noise[lane])
        for user in range(n_users):
            kept, added = factors[lane, 0, user], factors[lane, 1, user]
            for i in range(n_antennas):
                for part in range(2):
                    entry = kept * channels[lane, user, part, i] + added * draws[lane, turn, user, i, part]
                    estimates[lane, -1, user, i, part] = entry
        if delay:
            turn = n_measured[lane] % delay
            for i in range(size):
                place = np.uint64(newest + i)
                shown[lane, place], waiting[lane, turn, i] = waiting[lane, turn, i], shown[lane, place]
        n_measured[lane] += 1
