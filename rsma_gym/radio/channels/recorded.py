"""Channels that users bring as an array or a file."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.core.recorded import Recorded
from rsma_gym.core.simulator import ENDLESS
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio.channels.base import Cell, Channel, Playback
from rsma_gym.radio.places.budget import Budget
from rsma_gym.radio.rates import planes

_SNR_RANGE_DB = -30.0, 250.0  # the upper end lets gains fit the float32 observation


class Power(NamedTuple):
    """The power at which a user's channel must have a usable SNR, and the arguments that set it."""

    transmitted: float
    """A typical transmit power."""
    noise: float
    arguments: str
    """Those that the env takes, as an error advises them."""
    budget: Budget | None = None
    """Where the powers are in dBm."""


@dataclass(frozen=True)
class Selection:
    """How the users of a given channel are picked, scaled and checked."""

    cell: Cell
    normalize: str | None
    power: Power

    def take(self, channels: np.ndarray, order: np.ndarray, count: int, slots: slice = slice(None)) -> np.ndarray:
        """`slots` of the first `count` users in `order` that have a path, from (slot, user, antenna)."""
        with_path = order[has_path(channels)[order]]
        if len(with_path) < self.cell.n_users:
            raise InputError(
                f"{self.cell.n_users} users are asked for, but the channel has {len(with_path)} that are not zero "
                "throughout; lower n_users"
            )
        users = np.sort(with_path[:count])
        chosen = channels[:, users].astype(np.complex128)
        # Measured over all slots, so that the parts of a file are scaled alike.
        gains = mean_gains(chosen)
        unit = {None: 1.0, "all": gains.mean(), "user": gains[:, None]}[self.normalize]
        scaled = chosen[slots] / np.sqrt(unit)
        reached = has_path(scaled)
        # Fixed users are the same in every part of a file, so one who is silent in this part is not replaced.
        if reached.sum() < self.cell.n_users:
            raise InputError(
                f"user {users[~reached][0]} of the channel is zero throughout channel_slots, which leaves fewer than "
                f"{self.cell.n_users} users; choose other slots, or other users with n_users or scenario_seed"
            )
        if not reached.all():
            users, scaled = users[reached], scaled[:, reached]
        self._require_usable(users, scaled)
        return scaled

    def _require_usable(self, users: np.ndarray, channels: np.ndarray) -> None:
        """Refuse a user whose mean SNR is so far out that the channel's units must be wrong."""
        power, (least, most) = self.power, _SNR_RANGE_DB
        remedy = "'all' or 'user'" if self.normalize is None else "'user'"
        for user, gain in zip(users, mean_gains(channels), strict=True):
            gain_db = 10 * math.log10(max(gain, 1e-300))
            snr_db = gain_db + 10 * math.log10(power.transmitted / power.noise)
            if power.budget:
                power.budget.require_usable(
                    f"user {user} of the channel", -gain_db, "the channel, which holds amplitudes"
                )
            elif not least <= snr_db <= most:
                raise InputError(
                    f"user {user} of the channel has a mean SNR of {snr_db:.0f} dB, outside {least:.0f} to "
                    f"{most:.0f} dB; set {power.arguments} to suit its units, or normalize={remedy}"
                )


def has_path(channels: np.ndarray) -> np.ndarray:
    """Whether each user of channels (slot, user, antenna) is ever reached."""
    return np.asarray(channels.any(axis=(0, 2)))


def mean_gains(channels: np.ndarray) -> np.ndarray:
    """Each user's mean |h|², of channels (slot, user, antenna)."""
    return (abs(channels) ** 2).mean(axis=(0, 2))


def measured_correlation(channels: np.ndarray, delay: int) -> float:
    """The correlation over `delay` slots of channels (slot, user, antenna), with every user counting equally.

    A user with no path in the earlier or the later slots has no correlation, and does not count.
    """
    if delay >= len(channels):
        return 0.0
    early, late = channels[: len(channels) - delay], channels[delay:]
    products = (late * early.conj()).real.mean(axis=(0, 2))
    scales = np.sqrt(mean_gains(early) * mean_gains(late))
    reached = scales > 0
    return float((products[reached] / scales[reached]).mean()) if reached.any() else 0.0


def slot_marks(channels: np.ndarray) -> np.ndarray:
    """Each slot's sum over all users, whichever are picked, as the bits of a single-precision number."""
    return channels.sum(axis=(1, 2), dtype=complex).astype(np.complex64).view(np.uint64)


def draw_start(rng: np.random.Generator, n_slots: int, horizon: int | None, n_steps: int | None) -> tuple[int, int]:
    """The first slot of an episode in a recording of `n_slots`, and how many steps it has slots for.

    A recording with no `horizon` is looped. In any other the start leaves room for `n_steps`.
    """
    if horizon is None:
        return int(rng.integers(n_slots)) + 1, ENDLESS
    first = int(rng.integers(max(horizon - (n_steps or horizon), 0) + 1))
    return first, horizon - first


class RecordedChannel(Channel):
    """Recorded slots (slot, user, antenna), played in order from a seeded start that leaves room for the episode.

    With `loop` an episode starts anywhere and wraps round at the end. A single slot is a static channel.
    """

    def __init__(
        self, channels: np.ndarray, selection: Selection, slots: slice, loop: bool, file: Path | None = None
    ) -> None:
        cell, available = selection.cell, channels.shape[1]
        super().__init__(cell)
        order = generator(cell.seed, Purpose.USERS).permutation(available)
        self._channels = selection.take(channels, order, available if cell.new_users else cell.n_users, slots)
        self.planes = planes(self._channels / math.sqrt(cell.noise_power), np.float64)
        self.mean_gains = mean_gains(self._channels) / cell.noise_power
        self.marks = slot_marks(channels[slots])
        self.has_distribution = len(self.mean_gains) == cell.n_users
        self.name, self.files = ("array", ()) if file is None else (file.name, (file,))
        if not loop and len(channels) > 1:
            self.horizon = len(self.planes) - cell.lead_in
            if self.horizon < 1:
                raise InputError(
                    f"the channel has {len(self.planes)} slots to play, and an episode uses {cell.lead_in} before "
                    "its first step; give more slots, or channel_loop=True"
                )

    def play(self, n_lanes: int) -> "RecordedPlayback":
        return RecordedPlayback(self, n_lanes)

    def correlation(self, delay: int) -> float:
        return measured_correlation(self._channels, delay % len(self.planes) if self.horizon is None else delay)

    def sample(self, n: int, seed: int) -> np.ndarray:
        """Distinct slots (n, K, L), or all of them if there are fewer."""
        return self._channels[generator(seed, Purpose.CHANNEL_SAMPLES).permutation(len(self._channels))[:n]]

    def sample_pairs(self, n: int, lag: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Only a looped channel has pairs across its end."""
        n_slots = len(self._channels)
        lag = lag if self.horizon is None else min(lag, n_slots - 1)
        n_pairs = n_slots if self.horizon is None else n_slots - lag
        earlier = generator(seed, Purpose.CHANNEL_SAMPLES).permutation(n_pairs)[:n]
        return self._channels[earlier], self._channels[(earlier + lag) % n_slots]


class RecordedPlayback(Playback):
    """Plays a `RecordedChannel`."""

    def __init__(self, channel: RecordedChannel, n_lanes: int) -> None:
        super().__init__(channel.cell, n_lanes)
        self._channel = channel
        self._slot = np.zeros(n_lanes, np.int64)
        self._users = np.tile(np.arange(channel.n_users), (n_lanes, 1))
        self._played = self.recorded["channel slot"] = Recorded(channel.marks, n_lanes)

    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        channel = self._channel
        n_slots, n_users = channel.planes.shape[:2]
        for lane in lanes:
            rng = self.streams.generators[lane]
            first, self.steps[lane] = draw_start(rng, n_slots, channel.horizon, n_steps)
            self._slot[lane] = first - 1
            if n_users > channel.n_users:
                self._users[lane] = rng.permutation(n_users)[: channel.n_users]
        self._played.first[lanes] = self._slot[lanes] + 1
        self._played.count[lanes] = self.cell.lead_in + np.minimum(self.steps[lanes], n_steps or n_slots)
        self.mean_gains[lanes] = channel.mean_gains[self._users[lanes]]
        self.advance(lanes)

    def advance(self, lanes: np.ndarray) -> None:
        _play(self._channel.planes, lanes, self._slot, self._users, self.planes)

    def describe(self, lane: int) -> dict[str, str]:
        return {"channel": self._channel.name}


@kernel
def _play(recorded: np.ndarray, lanes: np.ndarray, position: np.ndarray, users: np.ndarray, out: np.ndarray) -> None:
    slots, flat_out = recorded.reshape(*recorded.shape[:2], -1), out.reshape(*out.shape[:2], -1)
    for lane in lanes:
        position[lane] = slot = (position[lane] + 1) % len(slots)
        for place in range(users.shape[1]):
            user = users[lane, place]
            for i in range(slots.shape[2]):
                flat_out[lane, place, i] = slots[slot, user, i]
