"""A loss on top of any channel, which each user keeps for an episode."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose
from rsma_gym.radio.channels.base import Channel, Playback
from rsma_gym.radio.forecast.covariance import Covariance
from rsma_gym.radio.forecast.kalman import FadingLaw


class Attenuated(Channel):
    """The channel `beneath`, with each user's gain multiplied by a factor that is drawn for each episode."""

    purpose: Purpose
    """Of the streams that `draw_factors` is given."""

    def __init__(self, beneath: Channel) -> None:
        super().__init__(beneath.cell)
        self.beneath = beneath
        self.horizon, self.files = beneath.horizon, beneath.files

    @abstractmethod
    def draw_factors(self, playback: Playback, lanes: np.ndarray) -> np.ndarray:
        """The factors (lanes, K) of the episodes that start in `lanes`."""

    def play(self, n_lanes: int) -> "AttenuatedPlayback":
        return AttenuatedPlayback(self, n_lanes)

    def correlation(self, delay: int) -> float:
        return self.beneath.correlation(delay)

    def lane_bytes(self) -> int:
        return super().lane_bytes() + self.beneath.lane_bytes()


class GainSpread(Attenuated):
    """Lowers each user's gain by a number of dB that is uniform between 0 and `spread_db`."""

    purpose = Purpose.ESTIMATE

    def __init__(self, beneath: Channel, spread_db: float) -> None:
        super().__init__(beneath)
        self._spread_db = spread_db

    def draw_factors(self, playback: Playback, lanes: np.ndarray) -> np.ndarray:
        depths = np.array([playback.streams.generators[lane].random(self.n_users) for lane in lanes])
        return 10 ** (-self._spread_db / 10 * depths)


class AttenuatedPlayback(Playback):
    """Plays an `Attenuated`. The channel beneath draws the same as it would without the loss."""

    def __init__(self, channel: Attenuated, n_lanes: int) -> None:
        super().__init__(channel.cell, n_lanes, channel.purpose)
        self._channel = channel
        self._beneath = channel.beneath.play(n_lanes)
        self.recorded = self._beneath.recorded
        self._amplitudes = np.ones((n_lanes, channel.n_users))
        self._attenuate = Specialised(_attenuate)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], n_steps: int | None) -> None:
        self._beneath.start(lanes, seeds, n_steps)
        super().start(lanes, seeds, n_steps)

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        factors = self._channel.draw_factors(self, lanes)
        self._amplitudes[lanes] = np.sqrt(factors)
        self.mean_gains[lanes] = factors * self._beneath.mean_gains[lanes]
        self.steps[lanes] = self._beneath.steps[lanes]
        self._attenuate.call(lanes, self._amplitudes, self._beneath.planes, self.planes)

    def advance(self, lanes: np.ndarray) -> None:
        self._beneath.advance(lanes)
        self._attenuate.call(lanes, self._amplitudes, self._beneath.planes, self.planes)

    def describe(self, lane: int) -> dict[str, str]:
        return self._beneath.describe(lane)

    def statistics(self) -> FadingLaw | None:
        if (law := self._beneath.statistics()) is None:
            return None
        floor, powers, directions = law.covariance
        factors = self._amplitudes**2
        covariance = Covariance(floor * factors, powers * factors[..., None], directions)
        return FadingLaw(law.means * self._amplitudes[..., None], covariance, law.slot_correlation)


@kernel
def _attenuate(lanes: np.ndarray, amplitudes: np.ndarray, beneath: np.ndarray, out: np.ndarray) -> None:
    n_lanes, n_users = amplitudes.shape
    rows, out_rows = beneath.reshape(n_lanes, n_users, -1), out.reshape(n_lanes, n_users, -1)
    for lane in lanes:
        for user in range(n_users):
            amplitude = amplitudes[lane, user]
            for i in range(rows.shape[2]):
                out_rows[lane, user, i] = amplitude * rows[lane, user, i]
