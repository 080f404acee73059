"""A new video for each episode, with a viewer and a crowd who follow the same focus.

The constants are fitted to the statistics of real videos and their viewers that docs/ladder.md lists.
"""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.ladder.content import Content, frames_per_segment
from rsma_gym.ladder.utility import Utility, level_utility
from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.numerics.randomness import Purpose, Streams, fill_normal, uniform
from rsma_gym.video.feeds import ViewerFeed
from rsma_gym.video.sphere import clip_pitch
from rsma_gym.video.tiles import TileGrid

LEVEL_MBPS = np.array([3.4, 9.6, 15.7, 24.0, 32.0, 41.0])
_OVERHEAD_MBPS = 0.8  # what a frame takes at any level, however plain it is

# A tile's complexity is log-normal: a part that the whole frame shares, a part of its own, and a part that its row
# keeps throughout. These are their standard deviations, and the correlation of the first two from second to second.
_FRAME_SPREAD, _TILE_SPREAD, _ROW_SPREAD = 0.55, 0.55, 0.3
_COMPLEXITY_MEMORY = 0.83

_AUDIENCE = 16  # the viewer and the crowd
# The focus moves every few seconds. Each head glances more often, to the focus plus an offset of its own. At each
# move or glance the old yaw and pitch are partly kept, and a swing of at most so many radians is added.
_FOCUS_S, _FOCUS_KEPT, _FOCUS_SWING = 5.0, (0.7, 0.0), (0.8, 0.2)
_GLANCE_S, _GLANCE_KEPT, _GLANCE_SWING = 1.5, (0.7, 0.6), (1.1, 0.55)
_TURN_S = 0.4  # the time constant with which a head follows its glance
_WARM_UP_S = 12.0  # played before the video starts, so that the heads are spread out by then

# Poses are rounded to steps of 2°, so that the weights of each can be looked up.
_YAW_STEPS = 180
_STEP = 2 * math.pi / _YAW_STEPS
_PITCH_STEPS = _YAW_STEPS // 2 + 1


class SyntheticVideos(ViewerFeed):
    """Has the methods of `RecordedVideos`. Each lane has its own stretch of the content, which a reset draws anew."""

    def __init__(self, n_lanes: int, grid: TileGrid, n_segments: int, segment_s: float, utility: Utility) -> None:
        super().__init__(n_lanes, Purpose.VIEWER)
        self.horizon, self.segment_s, self.mean_utility = n_segments, segment_s, level_utility(utility, LEVEL_MBPS)
        self._grid = grid
        n_tiles, n_frames, total = grid.n_rows * grid.n_columns, frames_per_segment(segment_s), n_lanes * n_segments
        n_bytes = (
            total * (8 * n_tiles * (len(LEVEL_MBPS) + 1) + 16 * n_frames) + 12 * _YAW_STEPS * _PITCH_STEPS * n_tiles
        )
        what = f"{n_lanes} lanes of {n_segments} segments of {n_tiles} tiles"
        checks.fits_in_memory(what, n_bytes, "lower num_envs, n_segments or the grid")
        self.content = Content(
            sizes_mbit=np.zeros((total, n_tiles, len(LEVEL_MBPS))),
            scores=np.zeros((0, n_tiles, len(LEVEL_MBPS))),
            tile_utility=np.zeros((0, n_tiles, len(LEVEL_MBPS))),
            weights=np.zeros((total, n_tiles), np.float32),
            crowd=np.zeros((total, n_tiles), np.float32),
            poses=np.zeros((total * n_frames, 2)),
            video_start=n_segments * np.arange(n_lanes),
            viewing_start=n_segments * np.arange(n_lanes),
            utility=np.tile(self.mean_utility, (n_lanes, 1)),
        )
        self._video_streams = Streams(n_lanes, Purpose.VIDEO)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], viewing: int | None) -> int:
        """Draw a video and its audience in each lane, and return their length in segments."""
        if viewing is not None:
            raise InputError(f"viewing={viewing!r} picks a recording, but there are none; give videos=")
        self._video_streams.seed(lanes, seeds)
        self._streams.seed(lanes, seeds)
        grid, content, n_lanes = self._grid, self.content, len(self.content.utility)
        sizes, weights, crowd, poses = (
            each.reshape(n_lanes, -1, *each.shape[1:])
            for each in (content.sizes_mbit, content.weights, content.crowd, content.poses)
        )
        _draw_sizes(lanes, self._video_streams.handles, grid.n_columns, self.segment_s, sizes)
        _draw_audience(lanes, self._streams.handles, _lattice_weights(grid), self.segment_s, poses, weights, crowd)
        return self.horizon


@lru_cache(maxsize=2)
def _lattice_weights(grid: TileGrid) -> np.ndarray:
    """The weights (pitches × yaws, tiles) of every rounded pose."""
    yaw, pitch = np.meshgrid(np.arange(_YAW_STEPS) * _STEP - np.pi, np.arange(_PITCH_STEPS) * _STEP - np.pi / 2)
    weights = grid.weights(np.stack([yaw, pitch], axis=-1))
    return weights.reshape(yaw.size, -1).astype(np.float32)


@kernel
def _draw_sizes(lanes: np.ndarray, handles: np.ndarray, n_columns: int, segment_s: float, sizes: np.ndarray) -> None:
    """Fill `sizes` (lanes, segments, tiles, levels), so that each video's levels have exactly their mean bitrates."""
    n_segments, n_tiles = sizes.shape[1:3]
    memory = _COMPLEXITY_MEMORY**segment_s
    width = 2 * (n_tiles // 2 + 1)  # a draw for each tile and one for the frame, rounded up to an even number
    draws, drift = np.empty(width, np.float32), np.empty(width, np.float32)
    lasting, complexity = np.empty(n_tiles, np.float32), np.empty((n_segments, n_tiles), np.float32)
    for lane in lanes:
        fill_normal(handles, lane, drift)
        for tile in range(n_tiles):
            lasting[tile] = _ROW_SPREAD * drift[tile // n_columns]
        for segment in range(n_segments):
            fill_normal(handles, lane, draws)
            kept = memory if segment else 0.0
            fresh = math.sqrt(1 - kept**2)
            for index in range(width):
                drift[index] = kept * drift[index] + fresh * draws[index]
            for tile in range(n_tiles):
                exponent = _FRAME_SPREAD * drift[n_tiles] + _TILE_SPREAD * drift[tile] + lasting[tile]
                complexity[segment, tile] = math.exp(np.float32(exponent))
        _scale_to_ladder(complexity.reshape(-1), segment_s / n_tiles, sizes[lane].reshape(-1))


@fast_kernel
def _scale_to_ladder(complexity: np.ndarray, tile_s: float, sizes: np.ndarray) -> None:
    total = 0.0
    for index in range(len(complexity)):
        total += complexity[index]
    scale, n_levels = tile_s * len(complexity) / total, len(LEVEL_MBPS)
    for index in range(len(complexity)):
        for level in range(n_levels):
            detail = scale * complexity[index] * (LEVEL_MBPS[level] - _OVERHEAD_MBPS)
            sizes[index * n_levels + level] = tile_s * _OVERHEAD_MBPS + detail


@kernel
def _draw_audience(
    lanes: np.ndarray,
    handles: np.ndarray,
    lattice: np.ndarray,
    segment_s: float,
    poses: np.ndarray,
    weights: np.ndarray,
    crowd: np.ndarray,
) -> None:
    """Fill the viewer's `poses` (lanes, frames, 2) and `weights`, and the `crowd` (lanes, segments, tiles).

    The crowd counts one pose of each of its heads in a segment. They take turns over the segment's frames.
    """
    n_segments, n_tiles = weights.shape[1:]
    n_frames = poses.shape[1] // n_segments
    frame_s = segment_s / n_frames
    warm_up = math.ceil(_WARM_UP_S / frame_s)
    focus, head = np.empty((warm_up + poses.shape[1], 2)), np.empty((warm_up + poses.shape[1], 2))
    for lane in lanes:
        _move_focus(handles, lane, frame_s, focus)
        weights[lane], crowd[lane] = 0, 0
        for person in range(_AUDIENCE):
            _move_head(handles, lane, frame_s, focus, head)
            total = crowd[lane] if person else weights[lane]
            first, stop = (person % n_frames, person % n_frames + 1) if person else (0, n_frames)
            for segment in range(n_segments):
                for frame in range(segment * n_frames + first, segment * n_frames + stop):
                    column = math.floor(head[warm_up + frame, 0] / _STEP + 0.5) % _YAW_STEPS
                    row = math.floor((head[warm_up + frame, 1] + math.pi / 2) / _STEP + 0.5)
                    _add(lattice[row * _YAW_STEPS + column], total[segment])
                    if not person:
                        poses[lane, frame, 0] = column * _STEP - math.pi
                        poses[lane, frame, 1] = clip_pitch(row * _STEP - math.pi / 2)
        for segment in range(n_segments):
            for tile in range(n_tiles):
                weights[lane, segment, tile] /= np.float32(n_frames)
                crowd[lane, segment, tile] /= np.float32(_AUDIENCE - 1)


@kernel
def _add(part: np.ndarray, total: np.ndarray) -> None:
    for index in range(len(total)):
        total[index] += part[index]


@kernel
def _move_focus(handles: np.ndarray, lane: int, frame_s: float, focus: np.ndarray) -> None:
    """The pose (frames, 2) that draws the audience's attention. It keeps returning to the front of the scene."""
    front = 2 * math.pi * uniform(handles, lane)
    yaw = pitch = due_s = 0.0
    for frame in range(len(focus)):
        if frame * frame_s >= due_s:
            due_s += 2 * _FOCUS_S * uniform(handles, lane)
            yaw = _FOCUS_KEPT[0] * yaw + _FOCUS_SWING[0] * _swing(handles, lane)
            pitch = _FOCUS_KEPT[1] * pitch + _FOCUS_SWING[1] * _swing(handles, lane)
        focus[frame, 0], focus[frame, 1] = front + yaw, pitch


@kernel
def _move_head(handles: np.ndarray, lane: int, frame_s: float, focus: np.ndarray, head: np.ndarray) -> None:
    """One person's poses (frames, 2), with the yaw not wrapped."""
    follow = 1 - math.exp(-frame_s / _TURN_S)
    yaw, pitch = aim_yaw, aim_pitch = focus[0, 0], focus[0, 1]
    offset_yaw = offset_pitch = due_s = 0.0
    for frame in range(len(head)):
        if frame * frame_s >= due_s:
            due_s += 2 * _GLANCE_S * uniform(handles, lane)
            offset_yaw = _GLANCE_KEPT[0] * offset_yaw + _GLANCE_SWING[0] * _swing(handles, lane)
            offset_pitch = _GLANCE_KEPT[1] * offset_pitch + _GLANCE_SWING[1] * _swing(handles, lane)
            aim_yaw, aim_pitch = focus[frame, 0] + offset_yaw, clip_pitch(focus[frame, 1] + offset_pitch)
        yaw, pitch = yaw + follow * (aim_yaw - yaw), pitch + follow * (aim_pitch - pitch)
        head[frame, 0], head[frame, 1] = yaw, pitch


@kernel
def _swing(handles: np.ndarray, lane: int) -> float:
    """A draw from −1 to 1 that is mostly small, as the turns of a head are."""
    return (2 * uniform(handles, lane) - 1) ** 3
