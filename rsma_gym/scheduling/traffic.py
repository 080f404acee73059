"""Where frames come from: the model of 3GPP TR 38.838, or recordings. Times are in slots."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rsma_gym.core.recorded import Recorded, mark_of
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams, uniform
from rsma_gym.scheduling.settings import FRAME_TRACE
from rsma_gym.scheduling.traces import FrameTrace

_SIZE_DEVIATION, _SIZE_LIMIT = 0.105, 0.5  # of the mean size
_JITTER_DEVIATION_S, _JITTER_LIMIT_S = 0.002, 0.004
_NAMED_TRACES = 4


class Sources(NamedTuple):
    """Each user plays a trace in a loop. The model is a trace of one frame, to which it adds noise."""

    bits: np.ndarray
    """The frames of all traces, one trace after another."""
    gaps: np.ndarray
    following: np.ndarray
    """The index of the frame that follows each."""
    cursors: np.ndarray
    """(lanes, K): the next frame."""
    due: np.ndarray
    """(lanes, K): its time, before any jitter."""
    jitter: float
    """The deviation. It is 0 for recordings, whose sizes get no noise either."""
    lead: float
    """The most by which a frame comes before its time."""


class Traffic:
    """The frames of a batch of episodes. `names` are those of recorded traces; without them it plays the model."""

    def __init__(
        self, n_lanes: int, n_users: int, slot_s: float, traces: Sequence[FrameTrace], names: Sequence[str] = ()
    ) -> None:
        self._names, self.streams = list(names), Streams(n_lanes, Purpose.TRAFFIC)
        self._ends = np.cumsum([len(trace.bits) for trace in traces])
        self._firsts = np.append(0, self._ends[:-1])
        self._per_slot = np.array([trace.frame_rate * slot_s for trace in traces])
        following = np.arange(1, self._ends[-1] + 1)
        following[self._ends - 1] = self._firsts
        self.sources = Sources(
            bits=np.concatenate([trace.bits for trace in traces]),
            gaps=np.concatenate([trace.gap_s for trace in traces]) / slot_s,
            following=following,
            cursors=np.zeros((n_lanes, n_users), np.int64),
            due=np.zeros((n_lanes, n_users)),
            jitter=0.0 if names else _JITTER_DEVIATION_S / slot_s,
            lead=0.0 if names else _JITTER_LIMIT_S / slot_s,
        )
        self._times = np.append(0, np.cumsum(self.sources.gaps))
        self.frames_per_slot = np.ones(n_lanes)
        """The mean, over all of a lane's users together."""
        self.recorded: dict[str, Recorded] = {}
        if names:
            self.recorded[FRAME_TRACE] = Recorded([mark_of(trace.bits, trace.gap_s) for trace in traces], n_lanes)
            self.recorded[FRAME_TRACE].count[:] = len(traces)  # the users of one episode may play any of them

    def most_frames(self, n_slots: float) -> int:
        """The most frames of one user that are drawn and not yet `n_slots` old."""
        most, window = 0, n_slots + 2 * self.sources.lead
        for gaps in np.split(self.sources.gaps, self._firsts[1:]):
            loops, rest = divmod(window, gaps.sum())
            times = np.cumsum(np.tile(gaps, 2))
            within = np.searchsorted(times, times[: len(gaps)] + rest, "right") - np.arange(len(gaps))
            most = max(most, int(loops) * len(gaps) + int(within.max()))
        return most

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """Give each user a trace and a random time in it. The frame before that time precedes the episode."""
        sources, n_users = self.sources, self.sources.due.shape[1]
        self.streams.seed(lanes, seeds)
        for lane in lanes:
            rng = self.streams.generators[lane]
            played = rng.integers(len(self._firsts), size=n_users)
            begins, ends = self._times[self._firsts[played]], self._times[self._ends[played]]
            times = np.minimum(rng.uniform(begins, ends), np.nextafter(ends, 0))
            sources.cursors[lane] = cursors = np.searchsorted(self._times, times, "right") - 1
            sources.due[lane] = self._times[cursors] - times - sources.lead
            self.frames_per_slot[lane] = self._per_slot[played].sum()

    def describe(self) -> dict[str, str]:
        """Every episode draws on all the traces, so together they are one recording."""
        shown, n_more = ", ".join(self._names[:_NAMED_TRACES]), len(self._names) - _NAMED_TRACES
        return {"traffic": shown + f" and {n_more} more" * (n_more > 0)} if self._names else {}


@kernel
def next_frame(handles: np.ndarray, sources: Sources, lane: int, user: int) -> tuple[float, float]:
    """Draw a user's next frame, as its arrival and its bits."""
    cursor = sources.cursors[lane, user]
    arrival, bits = sources.due[lane, user], sources.bits[cursor]
    sources.due[lane, user] += sources.gaps[cursor]
    sources.cursors[lane, user] = sources.following[cursor]
    if sources.jitter:
        arrival += _truncated_normal(handles, lane, sources.jitter, sources.lead)
        bits *= 1 + _truncated_normal(handles, lane, _SIZE_DEVIATION, _SIZE_LIMIT)
    return arrival, bits


@kernel
def _truncated_normal(handles: np.ndarray, lane: int, deviation: float, limit: float) -> float:
    while True:
        radius = deviation * math.sqrt(-2 * math.log(1 - uniform(handles, lane)))
        value = radius * math.cos(2 * math.pi * uniform(handles, lane))
        if abs(value) <= limit:
            return value
