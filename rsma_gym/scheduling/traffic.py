"""Where frames come from: the model of 3GPP TR 38.838, or recordings. Times are in slots."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsma_gym.core.recorded import Recorded, mark_of
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams, uniform
from rsma_gym.scheduling.settings import FRAME_TRACE
from rsma_gym.scheduling.traces import FrameTrace

SIZE_LIMIT = 0.5
"""The most by which the model's sizes stray, as a share of their mean."""
_JITTER_LIMIT = 2  # in deviations
_NAMED_TRACES = 4


class Arrivals(NamedTuple):
    """Each user plays a trace in a loop. The model is a trace of one frame, to which it adds noise."""

    bits: np.ndarray
    """The frames of all traces, one trace after another."""
    gaps: np.ndarray
    """The time from each frame to the next."""
    following: np.ndarray
    """The index of the frame that follows each."""
    cursors: np.ndarray
    """(lanes, K): the next frame."""
    times: np.ndarray
    """(lanes, K): its time, before any jitter."""
    jitter: float
    """The deviation of an arrival."""
    lead: float
    """The most by which a frame comes before its time."""
    size_deviation: float
    """As a share of the size."""


class Traffic(ABC):
    """The frames of a batch of episodes."""

    frame_rate: float | tuple[float, ...]
    """A user's mean frames per second, or each user's where they differ."""

    def __init__(
        self,
        n_lanes: int,
        n_users: int,
        slot_s: float,
        traces: Sequence[FrameTrace],
        jitter_s: float = 0.0,
        size_deviation: float = 0.0,
    ) -> None:
        self.streams = Streams(n_lanes, Purpose.TRAFFIC)
        self._ends = np.cumsum([len(trace.bits) for trace in traces])
        self._firsts = np.append(0, self._ends[:-1])
        self._per_slot = np.array([trace.frame_rate * slot_s for trace in traces])
        following = np.arange(1, self._ends[-1] + 1)
        following[self._ends - 1] = self._firsts
        self.arrivals = Arrivals(
            bits=np.concatenate([trace.bits for trace in traces]),
            gaps=np.concatenate([trace.gap_s for trace in traces]) / slot_s,
            following=following,
            cursors=np.zeros((n_lanes, n_users), np.int64),
            times=np.zeros((n_lanes, n_users)),
            jitter=jitter_s / slot_s,
            lead=_JITTER_LIMIT * jitter_s / slot_s,
            size_deviation=size_deviation,
        )
        self._times = np.append(0, np.cumsum(self.arrivals.gaps))
        self.frames_per_slot = np.ones(n_lanes)
        """The mean, over all of a lane's users together."""
        self.recorded: dict[str, Recorded] = {}

    @abstractmethod
    def _choose(self, rng: np.random.Generator) -> np.ndarray:
        """The trace (K,) that each user plays in a new episode."""

    def most_frames(self, n_slots: float) -> int:
        """The most frames of one user that are drawn and not yet `n_slots` old."""
        most, window = 0, n_slots + 2 * self.arrivals.lead
        for gaps in np.split(self.arrivals.gaps, self._firsts[1:]):
            loops, rest = divmod(window, gaps.sum())
            times = np.cumsum(np.tile(gaps, 2))
            within = np.searchsorted(times, times[: len(gaps)] + rest, "right") - np.arange(len(gaps))
            most = max(most, int(loops) * len(gaps) + int(within.max()))
        return most

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """Give each user a trace and a random time in it. The frame before that time precedes the episode."""
        arrivals = self.arrivals
        self.streams.seed(lanes, seeds)
        for lane in lanes:
            rng = self.streams.generators[lane]
            played = self._choose(rng)
            begins, ends = self._times[self._firsts[played]], self._times[self._ends[played]]
            times = np.minimum(rng.uniform(begins, ends), np.nextafter(ends, 0))
            arrivals.cursors[lane] = cursors = np.searchsorted(self._times, times, "right") - 1
            arrivals.times[lane] = self._times[cursors] - times - arrivals.lead
            self.frames_per_slot[lane] = self._per_slot[played].sum()

    def describe(self) -> dict[str, str]:
        """The names of the recordings that are played, if any."""
        return {}


class ModelTraffic(Traffic):
    """Periodic frames with noise on their times and sizes. `mean_bits` and `frame_rates` are each user's (K,)."""

    def __init__(
        self,
        n_lanes: int,
        slot_s: float,
        mean_bits: np.ndarray,
        frame_rates: np.ndarray,
        jitter_s: float,
        size_deviation: float,
    ) -> None:
        kinds, kind_of_user = np.unique(np.column_stack([mean_bits, frame_rates]), axis=0, return_inverse=True)
        self._played = kind_of_user.ravel()
        traces = [FrameTrace(np.array([bits]), np.array([1 / frame_rate])) for bits, frame_rate in kinds]
        super().__init__(n_lanes, len(mean_bits), slot_s, traces, jitter_s, size_deviation)
        each_rate = tuple(traces[kind].frame_rate for kind in self._played)
        self.frame_rate = each_rate if len(set(each_rate)) > 1 else each_rate[0]

    def _choose(self, rng: np.random.Generator) -> np.ndarray:
        return self._played


class RecordedTraffic(Traffic):
    """Recorded frames. In each episode, each user plays a trace that is drawn at random."""

    def __init__(
        self, n_lanes: int, n_users: int, slot_s: float, traces: Sequence[FrameTrace], names: Sequence[str]
    ) -> None:
        super().__init__(n_lanes, n_users, slot_s, traces)
        self._names, self._n_users = list(names), n_users
        self.frame_rate = float(np.mean([trace.frame_rate for trace in traces]))
        self.recorded[FRAME_TRACE] = Recorded([mark_of(trace.bits, trace.gap_s) for trace in traces], n_lanes)
        self.recorded[FRAME_TRACE].count[:] = len(traces)  # the users of one episode may play any of them

    def _choose(self, rng: np.random.Generator) -> np.ndarray:
        return rng.integers(len(self._names), size=self._n_users)

    def describe(self) -> dict[str, str]:
        """One name for all the traces together, since every episode draws on all of them."""
        shown, n_more = ", ".join(self._names[:_NAMED_TRACES]), len(self._names) - _NAMED_TRACES
        return {"traffic": f"{shown} and {n_more} more" if n_more > 0 else shown}


@kernel
def next_frame(handles: np.ndarray, arrivals: Arrivals, lane: int, user: int) -> tuple[float, float]:
    """Draw a user's next frame, as its arrival and its bits."""
    cursor = arrivals.cursors[lane, user]
    arrival, bits = arrivals.times[lane, user], arrivals.bits[cursor]
    arrivals.times[lane, user] += arrivals.gaps[cursor]
    arrivals.cursors[lane, user] = arrivals.following[cursor]
    if arrivals.jitter:
        arrival += _truncated_normal(handles, lane, arrivals.jitter, arrivals.lead)
    if arrivals.size_deviation:
        bits *= 1 + _truncated_normal(handles, lane, arrivals.size_deviation, SIZE_LIMIT)
    return arrival, bits


@kernel
def _truncated_normal(handles: np.ndarray, lane: int, deviation: float, limit: float) -> float:
    while True:
        radius = deviation * math.sqrt(-2 * math.log(1 - uniform(handles, lane)))
        value = radius * math.cos(2 * math.pi * uniform(handles, lane))
        if abs(value) <= limit:
            return value
