"""What episodes play, in the arrays that the player's kernels read, and how recorded videos fill them."""

from collections.abc import Iterable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.ladder.utility import SCORES, Utility, level_utility, tile_utility
from rsma_gym.ladder.video import Video
from rsma_gym.video.feeds import ViewingPlaylist
from rsma_gym.video.names import labelled
from rsma_gym.video.splits import Split
from rsma_gym.video.tiles import TileGrid
from rsma_gym.video.traces import Viewing
from rsma_gym.video.viewers import resampled

POSE_RATE_HZ = 5
_CLOCK_TOLERANCE_S = 1e-6  # Unix times in float64 round by about a quarter of this


class Content(NamedTuple):
    """Videos and viewings laid end to end, and where each lane's begin. Tiles are counted row by row."""

    sizes_mbit: np.ndarray
    """(segments of all videos, tiles, levels)"""
    scores: np.ndarray
    """The same for the picture's scores. It has no segments if the videos have no scores."""
    tile_utility: np.ndarray
    """The same for the utilities. It has no segments unless they come from the scores."""
    weights: np.ndarray
    """(segments of all viewings, tiles): the viewer's mean weights."""
    crowd: np.ndarray
    """The same for the other viewers."""
    poses: np.ndarray
    """(frames of all viewings, 2): the newest pose that the headset has reported at each frame."""
    video_start: np.ndarray
    """(lanes,): the first row of `sizes_mbit`."""
    viewing_start: np.ndarray
    """(lanes,): the first row of `weights` and `crowd`. Times the frames of a segment, that of `poses`."""
    utility: np.ndarray
    """(lanes, levels)"""


def frames_per_segment(segment_s: float) -> int:
    """The poses that a segment is scored on. They divide it evenly, at as near to 5 Hz as that allows."""
    return max(round(segment_s * POSE_RATE_HZ), 1)


class RecordedVideos(ViewingPlaylist):
    """Plays one viewing of one video in each episode."""

    def __init__(
        self,
        n_lanes: int,
        videos: Sequence[Video],
        grid: TileGrid,
        n_segments: int | None,
        split: Split,
        utility: Utility,
    ) -> None:
        _require_alike(videos, grid)
        self.segment_s = videos[0].segment_s
        owners = np.repeat(np.arange(len(videos)), [len(video.viewings) for video in videos])
        viewings = labelled([each.named(video=video.name) for video in videos for each in video.viewings])
        n_bytes = sum(video.sizes_bits[..., 0].nbytes * 2 * len(video.viewings) for video in videos)
        checks.fits_in_memory(f"{len(videos)} videos with {len(viewings)} viewings", n_bytes, "use fewer of them")

        super().__init__(n_lanes, viewings, split)
        played, known = split.played(viewings), split.known(viewings)
        used, self._owners = np.unique(owners[played], return_inverse=True)
        shown = [videos[index] for index in used]
        sizes = [video.sizes_bits[:n_segments] for video in shown]
        scores = [video.scores for video in shown if video.scores is not None]
        weights: list[np.ndarray] = []
        crowds: list[np.ndarray] = []
        for index, video_sizes in zip(used, sizes, strict=True):
            members = np.flatnonzero(owners == index)
            audience = [self._weights(viewings[member], grid, len(video_sizes)) for member in members]
            others = _crowds(audience, [viewings[member].viewer for member in members], known[members])
            weights += compress(audience, played[members])
            crowds += compress(others, played[members])

        self._lengths = np.array([len(each) for each in weights])
        self._viewing_starts = self._lengths.cumsum() - self._lengths
        self._video_starts = np.cumsum([0, *map(len, sizes)])
        self._utilities = np.array([level_utility(utility, video.level_mbps, video) for video in shown])
        self.horizon, self.mean_utility = int(self._lengths.max()), self._utilities.mean(axis=0)
        shape = grid.n_rows * grid.n_columns, len(self.mean_utility)

        def end_to_end(arrays: Iterable[np.ndarray]) -> np.ndarray:
            return np.concatenate([np.empty((0, *shape)), *(each[:n_segments].reshape(-1, *shape) for each in arrays)])

        self.content = Content(
            sizes_mbit=end_to_end(sizes) / 1e6,
            scores=end_to_end(scores),
            tile_utility=end_to_end(map(tile_utility, scores if utility == SCORES else [])),
            weights=np.concatenate(weights),
            crowd=np.concatenate(crowds),
            poses=np.concatenate(list(map(self._reported_poses, self._viewings, self._lengths))),
            video_start=np.zeros(n_lanes, np.int64),
            viewing_start=np.zeros(n_lanes, np.int64),
            utility=np.zeros((n_lanes, len(self.mean_utility))),
        )

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], viewing: int | None) -> np.ndarray:
        """Begin a viewing in each lane, and return their lengths in segments."""
        chosen = self.choose(lanes, seeds, viewing)
        self.content.viewing_start[lanes] = self._viewing_starts[chosen]
        self.content.video_start[lanes] = self._video_starts[self._owners[chosen]]
        self.content.utility[lanes] = self._utilities[self._owners[chosen]]
        return self._lengths[chosen]

    def _weights(self, viewing: Viewing, grid: TileGrid, limit: int) -> np.ndarray:
        """The mean weights (segments, tiles) of the whole segments that a viewing covers."""
        n_frames = frames_per_segment(self.segment_s)
        poses = resampled(viewing, self.segment_s / n_frames)
        n_segments = min(len(poses) // n_frames, limit)
        if not n_segments:
            raise InputError(
                f"the viewing {viewing.file or viewing.viewer} of the video {viewing.video} lasts "
                f"{np.ptp(viewing.time_s):g} s; expected at least one segment of {self.segment_s:g} s, so remove it"
            )
        by_segment = poses[: n_segments * n_frames].reshape(n_segments, n_frames, 2)
        return grid.mean_weights(by_segment).reshape(n_segments, -1).astype(np.float32)

    def _reported_poses(self, viewing: Viewing, n_segments: int) -> np.ndarray:
        """The newest sample at each frame. Interpolating would tell of the sample after it."""
        n_frames = frames_per_segment(self.segment_s)
        frame_s = np.arange(n_segments * n_frames) * self.segment_s / n_frames
        newest = np.searchsorted(viewing.time_s - viewing.time_s[0], frame_s + _CLOCK_TOLERANCE_S) - 1
        return np.column_stack([viewing.yaw[newest], viewing.pitch[newest]])


def _crowds(audience: Sequence[np.ndarray], viewers: Sequence[str], known: np.ndarray) -> list[np.ndarray]:
    """For each viewing of one video, the mean weights of the `known` viewings by other people.

    Where there are none, it is an even spread. The others are those before a person plus those after, since taking
    the person's own weights off a total would leave their rounding in it.
    """
    people: dict[str, list[int]] = {}
    for index, viewer in enumerate(viewers):
        people.setdefault(viewer, []).append(index)
    others = [np.zeros_like(own) for own in audience]
    for order in (people.values(), reversed(people.values())):
        passed = np.zeros(max(own.shape for own in audience))
        for indices in order:
            for index in indices:
                others[index] += passed[: len(audience[index])]
            for index in indices:
                passed[: len(audience[index])] += known[index] * audience[index]
    for total in others:
        total[~total.any(axis=1)] = 1
        total /= total.sum(axis=1, keepdims=True)
    return others


def _require_alike(videos: Sequence[Video], grid: TileGrid) -> None:
    first = videos[0]
    for video in videos:
        _, n_rows, n_columns, n_levels = video.sizes_bits.shape
        if (n_rows, n_columns) != (grid.n_rows, grid.n_columns):
            raise InputError(
                f"the video {video.name} has a grid of {n_rows} rows and {n_columns} columns, but the env's has "
                f"{grid.n_rows} and {grid.n_columns}; give n_rows={n_rows} and n_columns={n_columns}"
            )
        if (n_levels, video.segment_s) != (first.sizes_bits.shape[-1], first.segment_s):
            raise InputError(
                f"the video {video.name} has {n_levels} levels and segments of {video.segment_s:g} s, but "
                f"{first.name} has {first.sizes_bits.shape[-1]} and {first.segment_s:g} s; an env's videos must "
                "agree in both, so pick as many levels of each with levels=, or make an env for each"
            )
        if (video.scores is None) != (first.scores is None):
            raise InputError(
                f"only one of the videos {first.name} and {video.name} has scores; give them to all or none"
            )
