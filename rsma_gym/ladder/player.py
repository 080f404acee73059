"""The player: one download and its reward, and what an agent sees before the next."""

from typing import NamedTuple

import numpy as np

from rsma_gym.ladder.content import Content
from rsma_gym.ladder.link import RunningTotals, transfer_s
from rsma_gym.numerics.kernels import kernel
from rsma_gym.video.predictors import OWN_PREDICTOR, extrapolate
from rsma_gym.video.tiles import write_weights

_LEAST_DOWNLOAD_S = 1e-9  # keeps the throughput finite where a download is too short for the clock to resolve
_FRAME_TOLERANCE = 1e-9


class Rules(NamedTuple):
    """The problem's numbers that a step needs."""

    segment_s: float
    max_lead_s: float
    rtt_s: float
    stall_penalty: float
    startup_penalty: float
    switch_penalty: float
    variation_penalty: float


class Progress(NamedTuple):
    """Where each lane's episode stands. All are (lanes,), but for `info`, which is the floats of the info table."""

    elapsed: np.ndarray
    length: np.ndarray
    terminated: np.ndarray
    buffer_s: np.ndarray
    reward: np.ndarray
    info: np.ndarray


class History(NamedTuple):
    """The parts of the observation that a download leaves behind."""

    buffer_s: np.ndarray
    throughput_mbps: np.ndarray
    last_levels: np.ndarray
    remaining: np.ndarray


class Outlook(NamedTuple):
    """The parts of the observation that describe the viewer and the coming segment."""

    sizes_mbit: np.ndarray
    pose: np.ndarray
    weights: np.ndarray
    predicted: np.ndarray
    crowd: np.ndarray


class InfoColumns(NamedTuple):
    """The info keys, each with its column in the info table."""

    quality: int
    stall_s: int
    startup_s: int
    spatial_variation: int
    temporal_variation: int
    download_s: int
    buffer_s: int
    megabits: int
    wasted_megabits: int
    prediction_overlap: int
    viewport_score: int


COLUMN = InfoColumns(*range(len(InfoColumns._fields)))


@kernel
def download(
    lanes: np.ndarray,
    levels: np.ndarray,
    predicted: np.ndarray,
    rules: Rules,
    content: Content,
    totals: RunningTotals,
    progress: Progress,
    history: History,
) -> bool:
    """Download and score one segment, then wait for room. Returns False, having changed nothing, on a bad level."""
    n_tiles, n_levels = content.sizes_mbit.shape[1:]
    forecast, last_levels = predicted.reshape(levels.shape), history.last_levels.reshape(levels.shape)
    n_illegal = 0
    for lane in lanes:
        for tile in range(n_tiles):
            n_illegal += (levels[lane, tile] < 0) | (levels[lane, tile] >= n_levels)
    if n_illegal:
        return False

    utilities = np.empty(n_tiles)
    for lane in lanes:
        segment, info = progress.elapsed[lane], progress.info[lane]
        row = content.video_start[lane] + segment
        sizes = content.sizes_mbit[row]
        weights = content.weights[content.viewing_start[lane] + segment]
        megabits = wasted = overlap = score = 0.0
        for tile in range(n_tiles):
            size = sizes[tile, levels[lane, tile]]
            megabits += size
            wasted += size * (weights[tile] == 0)
            overlap += float(min(weights[tile], forecast[lane, tile]))
            last_levels[lane, tile] = levels[lane, tile]
            utilities[tile] = content.utility[lane, levels[lane, tile]]
        for tile in range(n_tiles if len(content.tile_utility) else 0):
            utilities[tile] = content.tile_utility[row, tile, levels[lane, tile]]
        for tile in range(n_tiles if len(content.scores) else 0):
            score += weights[tile] * content.scores[row, tile, levels[lane, tile]]
        quality, spatial = seen_quality(weights, utilities)
        temporal = abs(quality - info[COLUMN.quality]) if segment else 0.0

        first, stop = totals.span[lane, 0], totals.span[lane, 1]
        start_s = totals.position_s[lane] + rules.rtt_s
        download_s = rules.rtt_s + transfer_s(totals.time_s[first:stop], totals.megabits[first:stop], start_s, megabits)
        late_s = max(download_s - progress.buffer_s[lane], 0.0)
        stall_s, startup_s = (late_s, 0.0) if segment else (0.0, late_s)
        buffer_s = max(progress.buffer_s[lane] - download_s, 0.0) + rules.segment_s
        progress.buffer_s[lane] = min(buffer_s, rules.max_lead_s)
        totals.position_s[lane] += download_s + (buffer_s - progress.buffer_s[lane])

        # The picture lasts for the segment, while these happen once. So they are spread over its seconds.
        events = rules.stall_penalty * stall_s + rules.startup_penalty * startup_s + rules.switch_penalty * temporal
        progress.reward[lane] = quality - rules.variation_penalty * spatial - events / rules.segment_s
        progress.elapsed[lane] = segment + 1
        progress.terminated[lane] = segment + 1 == progress.length[lane]
        info[COLUMN.quality], info[COLUMN.viewport_score], info[COLUMN.prediction_overlap] = quality, score, overlap
        info[COLUMN.spatial_variation], info[COLUMN.temporal_variation] = spatial, temporal
        info[COLUMN.stall_s], info[COLUMN.startup_s] = stall_s, startup_s
        info[COLUMN.download_s], info[COLUMN.buffer_s] = download_s, buffer_s
        info[COLUMN.megabits], info[COLUMN.wasted_megabits] = megabits, wasted

        history.buffer_s[lane, 0] = progress.buffer_s[lane]
        history.remaining[lane, 0] = progress.length[lane] - progress.elapsed[lane]
        throughput = history.throughput_mbps[lane]
        for place in range(len(throughput) - 1):
            throughput[place] = throughput[place + 1]
        throughput[-1] = megabits / max(download_s, _LEAST_DOWNLOAD_S)
    return True


@kernel
def seen_quality(weights: np.ndarray, utilities: np.ndarray) -> tuple[float, float]:
    """The quality q = Σ w·u and the spatial variation Σ w·|u − q|, over the tiles of one segment."""
    quality = spatial = 0.0
    for tile in range(len(utilities)):
        quality += weights[tile] * utilities[tile]
    for tile in range(len(utilities)):
        spatial += weights[tile] * abs(utilities[tile] - quality)
    return quality, spatial


@kernel
def playhead_frame(segment: int, buffer_segments: float, n_frames: int) -> int:
    """The newest frame that has been played when `segment` is requested, with `n_frames` in each segment."""
    return int((segment - buffer_segments) * n_frames + _FRAME_TOLERANCE)


@kernel
def look_ahead(
    lanes: np.ndarray,
    segment_s: float,
    damping: float,
    forecasts: np.ndarray,
    table: np.ndarray,
    reach: np.ndarray,
    content: Content,
    progress: Progress,
    outlook: Outlook,
) -> None:
    """Show the pose at the playhead and the coming segment, which is all zeros after the last one.

    `forecasts` (lanes, frames, 2) are the predicted poses of that segment. They are extrapolated here with `damping`,
    unless that is `OWN_PREDICTOR`. `table` and `reach` are the tile grid's.
    """
    n_frames = forecasts.shape[1]
    n_tiles, n_levels = content.sizes_mbit.shape[1:]
    one_pose, total = np.empty(outlook.weights.shape[1:]), np.empty(n_tiles)
    one_flat, all_sizes = one_pose.reshape(-1), content.sizes_mbit.reshape(-1, n_tiles * n_levels)
    weights, predicted = outlook.weights.reshape(-1, n_tiles), outlook.predicted.reshape(-1, n_tiles)
    crowd, sizes = outlook.crowd.reshape(-1, n_tiles), outlook.sizes_mbit.reshape(-1, n_tiles * n_levels)
    for lane in lanes:
        segment, first = progress.elapsed[lane], content.viewing_start[lane] * n_frames
        coming = min(segment, progress.length[lane] - 1)
        played = playhead_frame(segment, progress.buffer_s[lane] / segment_s, n_frames)
        newest = first + min(played, progress.length[lane] * n_frames - 1)
        outlook.pose[lane, 0], outlook.pose[lane, 1] = content.poses[newest, 0], content.poses[newest, 1]
        if damping != OWN_PREDICTOR:
            extrapolate(content.poses, first, newest, segment * n_frames - played, damping, forecasts[lane])

        yaw, pitch = content.poses[newest, 0], content.poses[newest, 1]
        for frame in range(-1, n_frames):  # first the playhead's pose, then the forecasts
            moved = frame >= 0 and (forecasts[lane, frame, 0] != yaw or forecasts[lane, frame, 1] != pitch)
            if moved:
                yaw, pitch = forecasts[lane, frame, 0], forecasts[lane, frame, 1]
            if moved or frame < 0:  # the weights are most of a step's time, and a head is often at rest
                write_weights(table, reach, yaw, pitch, one_pose)
            if frame < 0:
                for tile in range(n_tiles):
                    weights[lane, tile], total[tile] = one_flat[tile], 0.0
            else:
                for tile in range(n_tiles):
                    total[tile] += one_flat[tile]

        shown = 1.0 if coming == segment else 0.0
        viewing_row, video_row = content.viewing_start[lane] + coming, content.video_start[lane] + coming
        for tile in range(n_tiles):
            predicted[lane, tile] = shown / n_frames * total[tile]
            crowd[lane, tile] = shown * content.crowd[viewing_row, tile]
        for index in range(n_tiles * n_levels):
            sizes[lane, index] = shown * all_sizes[video_row, index]
