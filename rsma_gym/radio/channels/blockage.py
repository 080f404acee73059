"""Blockage on top of any channel."""

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, uniform
from rsma_gym.radio.channels.base import Channel, Layer, LayerPlayback


class Blocked(Layer):
    """Each user is clear or blocked, by a Markov chain of its own that starts in its steady state.

    A clear user is blocked in the next slot with `chance`, and a blocked one is cleared with 1 / `mean_slots`.
    """

    def __init__(self, clear: Channel, chance: float, mean_slots: float, loss_db: float) -> None:
        super().__init__(clear)
        self.onset, self.persistence = chance, 1 - 1 / mean_slots
        self.blocked_share = chance / (chance + 1 / mean_slots)
        self.amplitude = 10 ** (-loss_db / 20)

    def play(self, n_lanes: int) -> "BlockedPlayback":
        return BlockedPlayback(self, n_lanes)

    def correlation(self, delay: int) -> float:
        share, drop = self.blocked_share, 1 - self.amplitude
        mean, variance = 1 - share * drop, share * (1 - share) * drop**2
        memory = (self.persistence - self.onset) ** delay
        return self.beneath.correlation(delay) * (mean**2 + variance * memory) / (mean**2 + variance)


class BlockedPlayback(LayerPlayback):
    """Plays a `Blocked`."""

    def __init__(self, channel: Blocked, n_lanes: int) -> None:
        super().__init__(channel, n_lanes, Purpose.BLOCKAGE)
        self._channel = channel
        self._blocked = np.zeros((n_lanes, channel.n_users), bool)

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        self._draw(lanes, self._channel.blocked_share, self._channel.blocked_share)

    def advance(self, lanes: np.ndarray) -> None:
        self.beneath.advance(lanes)
        self._draw(lanes, self._channel.onset, self._channel.persistence)

    def _draw(self, lanes: np.ndarray, onset: float, persistence: float) -> None:
        handles, amplitude = self.streams.handles, self._channel.amplitude
        _block(handles, lanes, onset, persistence, amplitude, self._blocked, self.beneath.planes, self.planes)


@kernel
def _block(
    handles: np.ndarray,
    lanes: np.ndarray,
    onset: float,
    persistence: float,
    amplitude: float,
    blocked: np.ndarray,
    clear: np.ndarray,
    out: np.ndarray,
) -> None:
    for lane in lanes:
        for user in range(blocked.shape[1]):
            blocked[lane, user] = uniform(handles, lane) < (persistence if blocked[lane, user] else onset)
            factor = amplitude if blocked[lane, user] else 1.0
            for part in range(2):
                for i in range(out.shape[3]):
                    out[lane, user, part, i] = factor * clear[lane, user, part, i]
