"""Channels that a user's function draws for each episode."""

import math

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio import layout
from rsma_gym.radio.channels.base import Channel, Playback
from rsma_gym.radio.channels.recorded import Selection, mean_gains, measured_correlation
from rsma_gym.radio.rates import planes
from rsma_gym.radio.settings import ChannelFunction
from rsma_gym.radio.tensors import as_array

STEPS_WITHOUT_LIMIT = 500  # a function must be asked for some number of slots
_CORRELATION_DRAWS = 32


def call(function: ChannelFunction, rng: np.random.Generator, n_slots: int) -> np.ndarray:
    """What the function returns, if that is `n_slots` slots of finite numbers."""
    name = f"the result of the channel function {getattr(function, '__name__', function)}"
    channels = layout.finite(name, as_array(name, function(rng, n_slots)))
    if channels.ndim != 3 or len(channels) != n_slots:
        raise InputError(
            f"{name} has shape {channels.shape} for n_slots={n_slots}; return complex ({n_slots}, users, antennas)"
        )
    return channels


class FunctionChannel(Channel):
    """Each episode is one call of `function(rng, n_slots)`, which has `n_drawn` users to pick from."""

    def __init__(self, function: ChannelFunction, n_drawn: int, selection: Selection) -> None:
        super().__init__(selection.cell)
        self._function, self._selection = function, selection
        self._order = generator(self.cell.seed, Purpose.USERS).permutation(n_drawn)
        self._correlations = {0: 1.0}

    def draw(self, rng: np.random.Generator, n_slots: int) -> np.ndarray:
        """One episode's channels (n_slots, K, L)."""
        channels, sizes = call(self._function, rng, n_slots), (len(self._order), self.n_antennas)
        if channels.shape[1:] != sizes:
            raise InputError(
                f"the channel function returned shape {channels.shape}, after {sizes[0]} users and {sizes[1]} "
                "antennas in its first call; return (n_slots, users, antennas), with the same sizes every time"
            )
        order = rng.permutation(len(self._order)) if self.cell.new_users else self._order
        return self._selection.take(channels, order, self.n_users)

    def play(self, n_lanes: int) -> "FunctionPlayback":
        return FunctionPlayback(self, n_lanes)

    def correlation(self, delay: int) -> float:
        """Measured on draws that no episode plays, which are the same in every scenario."""
        if delay not in self._correlations:
            rng = generator(0, Purpose.CHANNEL_SAMPLES)
            draws = [call(self._function, rng, delay + 1) for _ in range(_CORRELATION_DRAWS)]
            self._correlations[delay] = measured_correlation(np.concatenate(draws, axis=2), delay)
        return self._correlations[delay]


class FunctionPlayback(Playback):
    """Plays a `FunctionChannel`, and holds every lane's whole episode."""

    def __init__(self, channel: FunctionChannel, n_lanes: int) -> None:
        super().__init__(channel.cell, n_lanes)
        self._channel = channel
        self._slot = np.zeros(n_lanes, np.int64)
        self._episodes = np.zeros((n_lanes, 0, *self.planes.shape[1:]))

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        n_steps = n_steps or STEPS_WITHOUT_LIMIT
        n_slots = self.cell.lead_in + n_steps
        if (more := n_slots - self._episodes.shape[1]) > 0:
            what = f"{n_slots} slots of the channel function in {len(self.planes)} lanes"
            checks.fits_in_memory(what, n_slots * self.planes.nbytes, "lower num_envs or max_episode_steps")
            self._episodes = np.pad(self._episodes, [(0, 0), (0, more), (0, 0), (0, 0), (0, 0)])
        for lane in lanes:
            channels = self._channel.draw(self.streams.generators[lane], n_slots) / math.sqrt(self.cell.noise_power)
            self._episodes[lane, :n_slots], self.mean_gains[lane] = planes(channels, np.float64), mean_gains(channels)
        self.steps[lanes], self._slot[lanes] = n_steps, -1
        self.advance(lanes)

    def advance(self, lanes: np.ndarray) -> None:
        self._slot[lanes] = slots = (self._slot[lanes] + 1) % self._episodes.shape[1]
        self.planes[lanes] = self._episodes[lanes, slots]
