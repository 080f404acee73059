"""A loss on top of any channel, which each user keeps for an episode: that of its place, or a random one."""

from collections.abc import Sequence

import numpy as np

from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose
from rsma_gym.radio.channels.base import Channel, Layer, LayerPlayback
from rsma_gym.radio.forecast.covariance import Covariance
from rsma_gym.radio.forecast.kalman import FadingLaw
from rsma_gym.radio.places.placement import Drops, Placement


class GainSpread(Layer):
    """Lowers each user's gain by a number of dB that is uniform between 0 and `spread_db`."""

    def __init__(self, beneath: Channel, spread_db: float) -> None:
        super().__init__(beneath)
        self.spread_db = spread_db

    def play(self, n_lanes: int) -> "GainSpreadPlayback":
        return GainSpreadPlayback(self, n_lanes)


class Placed(Layer):
    """Puts the users of a generated channel at their places, which set their directions and their losses.

    The channel `beneath` has a mean gain of 1. This one is physical, and is played over the noise's amplitude.
    """

    def __init__(self, beneath: Channel, placement: Placement, noise_power: float) -> None:
        super().__init__(beneath)
        self.placement, self.noise_power = placement, noise_power

    def play(self, n_lanes: int) -> "PlacedPlayback":
        return PlacedPlayback(self, n_lanes)


class _AttenuatedPlayback(LayerPlayback):
    """Multiplies each user's gain by a factor. A subclass's `begin` gives the factors to `attenuate`."""

    def __init__(self, channel: Layer, n_lanes: int, purpose: Purpose) -> None:
        super().__init__(channel, n_lanes, purpose)
        self._amplitudes = np.ones((n_lanes, channel.n_users))
        self._scale = Specialised(_scale)

    def attenuate(self, lanes: np.ndarray, factors: np.ndarray) -> None:
        """Set the factors (lanes, K) of the episodes that start in `lanes`, and apply them to the first slot."""
        self._amplitudes[lanes] = np.sqrt(factors)
        self.mean_gains[lanes] *= factors
        self._scale.call(lanes, self._amplitudes, self.beneath.planes, self.planes)

    def advance(self, lanes: np.ndarray) -> None:
        self.beneath.advance(lanes)
        self._scale.call(lanes, self._amplitudes, self.beneath.planes, self.planes)

    def statistics(self) -> FadingLaw | None:
        if (law := self.beneath.statistics()) is None:
            return None
        floor, powers, directions = law.covariance
        factors = self._amplitudes**2
        covariance = Covariance(floor * factors, powers * factors[..., None], directions)
        return FadingLaw(law.means * self._amplitudes[..., None], covariance, law.slot_correlation)


class GainSpreadPlayback(_AttenuatedPlayback):
    """Plays a `GainSpread`. It draws from the estimates' streams, with which the `Estimator` then goes on."""

    def __init__(self, channel: GainSpread, n_lanes: int) -> None:
        super().__init__(channel, n_lanes, Purpose.ESTIMATE)
        self._spread_db = channel.spread_db

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        depths = np.array([self.streams.generators[lane].random(self.cell.n_users) for lane in lanes])
        self.attenuate(lanes, 10 ** (-self._spread_db / 10 * depths))


class PlacedPlayback(_AttenuatedPlayback):
    """Plays a `Placed`."""

    def __init__(self, channel: Placed, n_lanes: int) -> None:
        super().__init__(channel, n_lanes, Purpose.PLACES)
        self._noise_power = channel.noise_power
        self._drops = Drops(channel.placement, n_lanes, channel.n_users)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], n_steps: int | None) -> None:
        self._drops.draw(lanes, seeds)
        self.put_users(lanes, self._drops.places[lanes])
        super().start(lanes, seeds, n_steps)

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        self.attenuate(lanes, self._drops.gains(lanes) / self._noise_power)

    def places(self) -> np.ndarray:
        moved = self.beneath.places()
        return self._drops.places if moved is None else moved


@kernel
def _scale(lanes: np.ndarray, amplitudes: np.ndarray, beneath: np.ndarray, out: np.ndarray) -> None:
    n_lanes, n_users = amplitudes.shape
    rows, out_rows = beneath.reshape(n_lanes, n_users, -1), out.reshape(n_lanes, n_users, -1)
    for lane in lanes:
        for user in range(n_users):
            amplitude = amplitudes[lane, user]
            for i in range(rows.shape[2]):
                out_rows[lane, user, i] = amplitude * rows[lane, user, i]
