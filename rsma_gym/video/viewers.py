"""Where the head points. A source holds `poses` (n, 2), and gives each episode a stretch of them."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.arrays import read_only
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.numerics.randomness import uniform as draw
from rsma_gym.video.cache import SizedCache
from rsma_gym.video.sphere import clip_pitch, wrap
from rsma_gym.video.traces import Viewing

FIRST, LAST = range(2)

TRACKS: SizedCache[tuple[np.ndarray, np.ndarray]] = SizedCache(256 * 2**20)
"""Resampled viewings."""

# Fitted to the speed, pitch and holding-error statistics of real viewings that docs/streaming.md lists.
_TICK_S = 0.1
_DWELL_S, _TURN_S = 0.35, 1.1  # mean durations
_DWELL_SPEED, _TURN_SPEED = math.radians(2), math.radians(38)  # medians, per second
_SPEED_SPREAD = 0.69  # of the logarithm
_INERTIA_S = 0.05
_PITCH_AIM = math.radians(17)  # the spread of the pitches that the head sets out for


class _Source:
    """`span` (lanes, 2) holds the first and last index into `poses` of each lane's viewing."""

    poses: np.ndarray
    horizon: int

    def __init__(self, n_lanes: int) -> None:
        self._streams = Streams(n_lanes, Purpose.VIEWER)
        self.span = np.zeros((n_lanes, 2), np.int64)
        self.names = [("", "synthetic")] * n_lanes


class SyntheticViewers(_Source):
    """Heads that dwell and turn by turns, at log-normal speeds."""

    def __init__(self, n_lanes: int, slot_s: float, n_frames: int, lookahead: int) -> None:
        super().__init__(n_lanes)
        self.horizon, self._slot_s = n_frames, slot_s
        length = n_frames + lookahead + 1
        checks.fits_in_memory(f"{n_lanes} lanes of {n_frames} frames", 16 * n_lanes * length, "lower n_frames")
        self.poses = np.zeros((n_lanes * length, 2))
        self.span[:] = length * np.arange(n_lanes)[:, None] + [0, length - 1]

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> Any:
        """Begin a viewing in each lane, and return their lengths in frames."""
        if options.get("viewing") is not None:
            raise ValueError(f"viewing={options['viewing']!r} picks a recording, but there are none; give head_traces=")
        self._streams.seed(lanes, seeds)
        _look_around(self._streams.handles, lanes, self.span, self._slot_s, self.poses)
        return self.horizon


class RecordedViewers(_Source):
    def __init__(self, n_lanes: int, slot_s: float, n_frames: int | None, viewings: Sequence[Viewing]) -> None:
        super().__init__(n_lanes)
        total_s = sum(viewing.time_s[-1] - viewing.time_s[0] for viewing in viewings)
        checks.fits_in_memory(f"head_traces at slot_s={slot_s}", 32 * total_s / slot_s, "use fewer, or raise slot_s")
        tracks = [resampled(viewing, slot_s) for viewing in viewings]
        self.poses = np.concatenate(tracks)
        lengths = np.array([len(track) for track in tracks])
        self._spans = np.column_stack([lengths.cumsum() - lengths, lengths.cumsum() - 1])
        self._lengths = np.minimum(lengths, n_frames or lengths)
        self._names = [(viewing.file, viewing.viewer) for viewing in viewings]
        self.horizon = int(self._lengths.max())

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> Any:
        n, asked = len(self._names), options.get("viewing")
        if asked is not None:
            asked = checks.integer("viewing", asked, 0, n - 1)
        self._streams.seed(lanes, seeds)
        chosen = []
        for lane, seed in zip(lanes, seeds, strict=True):
            by_seed = self._streams.generators[lane].integers(n) if seed is None else viewing_for_seed(seed, n)
            chosen.append(by_seed if asked is None else asked)
            self.names[lane] = self._names[chosen[-1]]
        self.span[lanes] = self._spans[chosen]
        return self._lengths[chosen]


def viewing_for_seed(seed: int, n: int) -> int:
    """Which of `n` viewings a seed plays.

    A stride near the golden section spreads a few seeds over all videos, and any n in a row over all n viewings.
    """
    stride = next(stride for stride in itertools.count(round(0.618 * n)) if math.gcd(stride, n) == 1)
    return seed * stride % n


def resampled(viewing: Viewing, slot_s: float) -> np.ndarray:
    """`viewing.resample(slot_s)`, read-only. It is cached, since every env of an evaluation asks for the same."""
    # Renamed viewings share their yaw array. The entry holds that array, so that its id cannot pass to another.
    _, track = TRACKS.get(
        (id(viewing.yaw), slot_s),
        lambda: (viewing.yaw, read_only(viewing.resample(slot_s))),
        lambda arrays: sum(array.nbytes for array in arrays),
    )
    return track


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
