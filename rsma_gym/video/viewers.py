"""Where the head points.

A feed holds `poses` (n, 2), and gives each episode a stretch of them: `span` (lanes, 2) is its first and last index.
"""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import read_only
from rsma_gym.core.cache import sized_cache
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose
from rsma_gym.numerics.randomness import uniform as draw
from rsma_gym.video.feeds import ViewerFeed, ViewingPlaylist
from rsma_gym.video.sphere import clip_pitch, wrap
from rsma_gym.video.splits import Split
from rsma_gym.video.traces import Viewing

FIRST, LAST = range(2)

# Fitted to the speed, pitch and holding-error statistics of real viewings that docs/streaming.md lists.
_TICK_S = 0.1
_DWELL_S, _TURN_S = 0.35, 1.1  # mean durations
_DWELL_SPEED, _TURN_SPEED = math.radians(2), math.radians(38)  # medians, per second
_SPEED_SPREAD = 0.69  # of the logarithm
_INERTIA_S = 0.05
_PITCH_AIM = math.radians(17)  # the spread of the pitches that the head sets out for


class SyntheticViewers(ViewerFeed):
    """Heads that dwell and turn by turns, at log-normal speeds."""

    def __init__(self, n_lanes: int, slot_s: float, n_frames: int, lookahead: int) -> None:
        super().__init__(n_lanes, Purpose.VIEWER)
        self.horizon, self._slot_s = n_frames, slot_s
        length = n_frames + lookahead + 1
        checks.fits_in_memory(f"{n_lanes} lanes of {n_frames} frames", 16 * n_lanes * length, "lower n_frames")
        self.poses = np.zeros((n_lanes * length, 2))
        self.span = length * np.arange(n_lanes, dtype=np.int64)[:, None] + [0, length - 1]

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], asked: int | None) -> int:
        """Begin a viewing in each lane, and return their length in frames."""
        if asked is not None:
            raise InputError(f"viewing={asked!r} picks a recording, but there are none; give head_traces=")
        self._streams.seed(lanes, seeds)
        _look_around(self._streams.handles, lanes, self.span, self._slot_s, self.poses)
        return self.horizon


class RecordedViewers(ViewingPlaylist):
    """Plays each viewing from its first sample."""

    def __init__(
        self, n_lanes: int, viewings: Sequence[Viewing], split: Split, slot_s: float, n_frames: int | None
    ) -> None:
        super().__init__(n_lanes, viewings, split)
        total_s = sum(viewing.time_s[-1] - viewing.time_s[0] for viewing in self._viewings)
        checks.fits_in_memory(f"head_traces at slot_s={slot_s}", 32 * total_s / slot_s, "use fewer, or raise slot_s")
        tracks = [resampled(viewing, slot_s) for viewing in self._viewings]
        lengths = np.array([len(track) for track in tracks])
        if n_frames is not None and n_frames > lengths.max():
            raise InputError(
                f"n_frames={n_frames} is beyond all the data: the longest viewing has {lengths.max()} frames of "
                f"{slot_s:g} s; give at most that, or leave n_frames out"
            )
        self.poses = np.concatenate(tracks)
        self.span = np.zeros((n_lanes, 2), np.int64)
        self._spans = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum() - 1])
        self._lengths = np.minimum(lengths, n_frames or lengths)
        self.horizon = int(self._lengths.max())

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], asked: int | None) -> np.ndarray:
        """Begin a viewing in each lane, `asked` or else the seed's, and return their lengths in frames."""
        chosen = self.choose(lanes, seeds, asked)
        self.span[lanes] = self._spans[chosen]
        return self._lengths[chosen]

    def audience(self, first: int, n_seats: int, rng: np.random.Generator) -> list[int]:
        """The viewing `first`, and others drawn to fill the seats: if there are enough, other viewers of its video.

        After those come the remaining viewings, and only when all are seated does one play twice.
        """
        video, seated = self._viewings[first].video, {self._viewings[first].viewer}
        together, rest = [first], []
        for index in rng.permutation(len(self._viewings)).tolist():
            other = self._viewings[index]
            if other.video == video and other.viewer not in seated:
                seated.add(other.viewer)
                together.append(index)
            elif index != first:
                rest.append(index)
        return list(itertools.islice(itertools.cycle(together + rest), n_seats))


def resampled(viewing: Viewing, slot_s: float) -> np.ndarray:
    """`viewing.resample(slot_s)`, read-only. It is cached, since every env of an evaluation asks for the same."""
    return _yaw_and_track(viewing, slot_s)[1]


# Renamed viewings share their yaw array. The entry holds that array, so that its id cannot pass to another.
@sized_cache(
    256 * 2**20, lambda pair: pair[0].nbytes + pair[1].nbytes, lambda viewing, slot_s: (id(viewing.yaw), slot_s)
)
def _yaw_and_track(viewing: Viewing, slot_s: float) -> tuple[np.ndarray, np.ndarray]:
    return viewing.yaw, read_only(viewing.resample(slot_s))


@kernel
def _normal(handles: np.ndarray, lane: int) -> float:
    return math.sqrt(-2 * math.log(1 - draw(handles, lane))) * math.cos(2 * math.pi * draw(handles, lane))


@kernel
def _look_around(handles: np.ndarray, lanes: np.ndarray, span: np.ndarray, slot_s: float, poses: np.ndarray) -> None:
    ticks = math.ceil(slot_s / _TICK_S - 1e-9)
    tick_s = slot_s / ticks
    follow = 1 - math.exp(-tick_s / _INERTIA_S)
    for lane in lanes:
        yaw, pitch = 2 * math.pi * draw(handles, lane), 0.0
        yaw_rate = pitch_rate = yaw_aim = pitch_aim = remaining_s = 0.0
        turning = False
        # The first seconds are discarded, so that an episode starts in the steady state.
        for frame in range(span[lane, FIRST] - math.ceil(4 / slot_s), span[lane, LAST] + 1):
            if frame >= span[lane, FIRST]:
                poses[frame, 0], poses[frame, 1] = wrap(yaw), pitch
            for _ in range(ticks):
                if remaining_s <= 0:
                    turning = not turning
                    mean_s, median = (_TURN_S, _TURN_SPEED) if turning else (_DWELL_S, _DWELL_SPEED)
                    duration_s = -mean_s / 2 * math.log((1 - draw(handles, lane)) * (1 - draw(handles, lane)))
                    remaining_s += duration_s
                    speed = median * math.exp(_SPEED_SPREAD * _normal(handles, lane))
                    climb = (_PITCH_AIM * _normal(handles, lane) - pitch) / max(duration_s, mean_s)
                    heading = math.atan2(climb, _TURN_SPEED * (1 if draw(handles, lane) < 0.5 else -1))
                    yaw_aim, pitch_aim = speed * math.cos(heading), speed * math.sin(heading)
                remaining_s -= tick_s
                yaw_rate += follow * (yaw_aim - yaw_rate)
                pitch_rate += follow * (pitch_aim - pitch_rate)
                yaw, pitch = yaw + tick_s * yaw_rate, clip_pitch(pitch + tick_s * pitch_rate)
