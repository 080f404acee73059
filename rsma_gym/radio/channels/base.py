"""What every channel model offers: a `Channel` describes it, and a `Playback` plays it in a batch of episodes."""

import copy
import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.core.recorded import Recorded
from rsma_gym.core.simulator import ENDLESS, ONLY_LANE
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.radio.forecast.kalman import FadingLaw
from rsma_gym.radio.geometry import Shape
from rsma_gym.radio.places.placement import Placement

_NO_DISTRIBUTION = (
    "this channel has no fixed distribution to sample, since it has moving users, blockage or a function; "
    "read an episode's own channels with episode_channels"
)


@dataclass(frozen=True)
class Cell:
    """A base station and its users, and how an environment plays their channel."""

    n_users: int
    n_antennas: int
    array_shape: Shape | None = None
    """None where the geometry is not known."""
    noise_power: float = 1.0
    seed: int = 0
    """The scenario's, which places or picks the users unless each episode has `new_users`."""
    new_users: bool = False
    lead_in: int = 0
    """The slots that an episode uses before its first step."""
    double: bool = False
    """Whether `Playback.planes` are float64."""
    placement: Placement | None = None
    """With one, `Playback.put_users` is told each episode's places. Without, a channel draws users in the sector."""


class Channel(ABC):
    """A channel model. A channel H is complex (K, L), with y = Hx."""

    has_distribution = False
    """Whether all slots of all episodes follow one distribution, from which `sample` draws."""
    horizon: int | None = None
    """The most steps that the data allows an episode, or None if it sets no limit."""
    files: tuple[Path, ...] = ()

    def __init__(self, cell: Cell) -> None:
        self.cell = cell
        self.n_users, self.n_antennas, self.array_shape = cell.n_users, cell.n_antennas, cell.array_shape

    @abstractmethod
    def play(self, n_lanes: int) -> "Playback":
        """A batch of episodes, none of which has started."""

    @abstractmethod
    def correlation(self, delay: int) -> float:
        """Re E[h(t + delay)·h(t)*] / E[|h|²] of one antenna's channel, for a delay in slots."""

    def lane_bytes(self) -> int:
        """About how much memory each lane of a playback takes."""
        return 48 * self.n_users * self.n_antennas

    def sample(self, n: int, seed: int) -> np.ndarray:
        """Channels (n, K, L) from the fixed distribution, independent of every episode."""
        raise InputError(_NO_DISTRIBUTION)

    def sample_pairs(self, n: int, lag: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Channels as from `sample`, and what each has become `lag` slots later."""
        raise InputError(_NO_DISTRIBUTION)


class Playback(ABC):
    """The channels of a batch of episodes. Every array attribute has the lanes as its first axis, or one for all."""

    def __init__(self, cell: Cell, n_lanes: int, purpose: Purpose = Purpose.CHANNEL) -> None:
        self.cell = cell
        self.streams = Streams(n_lanes, purpose)
        self.purpose = purpose
        self.planes = np.zeros((n_lanes, cell.n_users, 2, cell.n_antennas), np.float64 if cell.double else np.float32)
        """The present slot (lanes, K, 2, L): real and imaginary parts, divided by the noise's amplitude."""
        self.mean_gains = np.full((n_lanes, cell.n_users), 1 / cell.noise_power)
        """Each user's mean |h|² per antenna over the noise power, when it is not blocked."""
        self.steps = np.full(n_lanes, ENDLESS)
        """The steps that each episode has channels for."""
        self.recorded: dict[str, Recorded] = {}

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], n_steps: int | None) -> None:
        """Start episodes of at most `n_steps` steps, at the first slot of their lead-in."""
        self.streams.seed(lanes, seeds)
        self.begin(lanes, n_steps)

    @abstractmethod
    def begin(self, lanes: np.ndarray, n_steps: int | None) -> None:
        """The rest of `start`, once the lanes' streams are seeded."""

    @abstractmethod
    def advance(self, lanes: np.ndarray) -> None:
        """Move on by one slot."""

    def describe(self, lane: int) -> dict[str, str]:
        """The recording that the lane plays, if any."""
        return {}

    def put_users(self, lanes: np.ndarray, places: np.ndarray) -> None:  # noqa: B027
        """Take the places (lanes, K, 3) of the episodes that are about to start, if the channel depends on them."""

    def places(self) -> np.ndarray | None:
        """Where the users are now, as (lanes, K, 3) in metres, if the playback keeps track of that."""
        return None

    def statistics(self) -> FadingLaw | None:
        """The law of each lane's `planes`, if they are Gaussian fading."""
        return None

    def preview(self, lane: int, n_slots: int) -> np.ndarray:
        """The lane's present slot and those that follow, as complex (n_slots, K, L). The lane does not move."""
        twin = self.fork(lane)
        slots = np.empty((n_slots, *self.planes.shape[1:]), self.planes.dtype)
        for slot in slots:
            slot[...] = twin.planes[0]
            twin.advance(ONLY_LANE)
        return from_planes(slots, math.sqrt(self.cell.noise_power))

    def fork(self, lane: int) -> Self:
        """A copy of one lane, as a batch of one with the same future."""
        twin = copy.copy(self)
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(twin, name, value[[min(lane, len(value) - 1)]])
            elif isinstance(value, Playback):
                setattr(twin, name, value.fork(lane))
        twin.streams = Streams(1, self.purpose)
        twin.streams.generators[0].bit_generator.state = self.streams.generators[lane].bit_generator.state
        return twin


class Layer(Channel):
    """A channel that changes the one `beneath` it."""

    def __init__(self, beneath: Channel) -> None:
        super().__init__(beneath.cell)
        self.beneath = beneath
        self.horizon, self.files = beneath.horizon, beneath.files

    def correlation(self, delay: int) -> float:
        return self.beneath.correlation(delay)

    def lane_bytes(self) -> int:
        return super().lane_bytes() + self.beneath.lane_bytes()


class LayerPlayback(Playback):
    """Plays a `Layer`. It has streams of its own, so the channel beneath draws the same as it would alone."""

    def __init__(self, channel: Layer, n_lanes: int, purpose: Purpose) -> None:
        super().__init__(channel.cell, n_lanes, purpose)
        self.beneath = channel.beneath.play(n_lanes)
        self.recorded = self.beneath.recorded

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], n_steps: int | None) -> None:
        self.beneath.start(lanes, seeds, n_steps)
        self.mean_gains[lanes], self.steps[lanes] = self.beneath.mean_gains[lanes], self.beneath.steps[lanes]
        super().start(lanes, seeds, n_steps)

    def describe(self, lane: int) -> dict[str, str]:
        return self.beneath.describe(lane)

    def put_users(self, lanes: np.ndarray, places: np.ndarray) -> None:
        self.beneath.put_users(lanes, places)

    def places(self) -> np.ndarray | None:
        return self.beneath.places()


def from_planes(parts: np.ndarray, scale: float = 1.0) -> np.ndarray:
    """Real (..., 2, L) as complex (..., L) of the same precision, times `scale`."""
    out = np.empty((*parts.shape[:-2], parts.shape[-1]), np.result_type(parts, np.complex64))
    np.multiply(parts[..., 0, :], scale, out=out.real)
    np.multiply(parts[..., 1, :], scale, out=out.imag)
    return out
