"""The quality-ladder arguments, checked and turned into videos and a link."""

import math
from functools import partial

import numpy as np
from gymnasium import spaces

from rsma_gym.core import InputError, checks
from rsma_gym.ladder.content import RecordedVideos
from rsma_gym.ladder.folders import read_videos, video_files
from rsma_gym.ladder.link import RecordedLinks, SyntheticLinks
from rsma_gym.ladder.manifests import read_manifest
from rsma_gym.ladder.problem import LadderProblem
from rsma_gym.ladder.settings import LadderSettings
from rsma_gym.ladder.synthetic import SyntheticVideos
from rsma_gym.ladder.video import SEGMENT_RANGE_S
from rsma_gym.video.splits import Split
from rsma_gym.video.tiles import TileGrid

LONGEST_S = 86_400
_SYNTHETIC_SEGMENTS, _SYNTHETIC_SEGMENT_S = 120, 1.0
_SCALE_RANGE = (1e-6, 1e6)


def build(
    settings: LadderSettings, n_lanes: int
) -> tuple[LadderProblem, SyntheticVideos | RecordedVideos, SyntheticLinks | RecordedLinks]:
    """The problem that the settings describe, with the sources of its episodes."""
    checks.integer("scenario_seed", settings.scenario_seed, 0)
    grid = TileGrid(settings.n_columns, settings.n_rows, settings.fov_deg)
    scale = checks.number("link_scale", settings.link_scale, *_SCALE_RANGE)
    rtt_s = checks.number("rtt_s", settings.rtt_s, 0, 60)
    stall_penalty = checks.number("stall_penalty", settings.stall_penalty, 0)
    variation_penalty = checks.number("variation_penalty", settings.variation_penalty, 0)
    split = settings.checked_split(has_viewings=settings.videos is not None)
    traces = settings.read_links()
    recorded_links = RecordedLinks(n_lanes, traces, split, scale) if traces else None
    videos = _videos(settings, n_lanes, grid, split)
    links = recorded_links or SyntheticLinks(n_lanes, videos.horizon * videos.segment_s, scale)
    max_buffer_s = checks.number("max_buffer_s", settings.max_buffer_s, 0, LONGEST_S)
    if max_buffer_s < videos.segment_s:
        raise InputError(f"max_buffer_s={max_buffer_s:g} cannot hold a segment; give at least {videos.segment_s:g}")

    n_levels, n_tiles = len(videos.mean_utility), grid.n_rows * grid.n_columns
    checks.fits_in_memory(
        f"{n_lanes} lanes of {n_tiles} tiles", 8 * n_lanes * n_tiles * (n_levels + 5), "lower num_envs"
    )
    problem = LadderProblem(
        observation_space=_observation_space(grid, n_levels, max_buffer_s),
        action_space=spaces.MultiDiscrete([n_levels] * n_tiles),
        horizon=videos.horizon,
        grid=grid,
        utility=videos.mean_utility,
        segment_s=videos.segment_s,
        max_buffer_s=max_buffer_s,
        rtt_s=rtt_s,
        stall_penalty=stall_penalty,
        variation_penalty=variation_penalty,
    )
    return problem, videos, links


def _videos(settings: LadderSettings, n_lanes: int, grid: TileGrid, split: Split) -> SyntheticVideos | RecordedVideos:
    n_segments = None if settings.n_segments is None else checks.integer("n_segments", settings.n_segments)
    segment_s = None if settings.segment_s is None else checks.number("segment_s", settings.segment_s, *SEGMENT_RANGE_S)
    if not video_files(settings.videos):
        settings.refuse_head_arguments("unless videos names a folder")
        settings.refuse("tile_order", "unless videos names a folder")
    if settings.videos is None:
        return SyntheticVideos(n_lanes, grid, n_segments or _SYNTHETIC_SEGMENTS, segment_s or _SYNTHETIC_SEGMENT_S)
    read = partial(
        read_manifest, n_columns=grid.n_columns, n_rows=grid.n_rows, tile_order=settings.tile_order, segment_s=segment_s
    )
    videos = read_videos(settings.videos, read, settings.read_heads)
    if segment_s is not None and not math.isclose(segment_s, videos[0].segment_s):
        raise InputError(
            f"segment_s={segment_s:g}, but the video {videos[0].name} says {videos[0].segment_s:g} s; leave it out"
        )
    return RecordedVideos(n_lanes, videos, grid, n_segments, split)


def _observation_space(grid: TileGrid, n_levels: int, max_buffer_s: float) -> spaces.Dict:
    tiles = grid.n_rows, grid.n_columns
    pose_limit = np.array([np.pi, np.pi / 2], np.float32)
    return spaces.Dict(
        buffer_s=spaces.Box(0, max_buffer_s, (1,), np.float32),
        throughput_mbps=spaces.Box(0, np.inf, (LadderProblem.n_throughputs,), np.float32),
        sizes_mbit=spaces.Box(0, np.inf, (*tiles, n_levels), np.float32),
        pose=spaces.Box(-pose_limit, pose_limit),
        weights=spaces.Box(0, 1, tiles, np.float32),
        predicted=spaces.Box(0, 1, tiles, np.float32),
        crowd=spaces.Box(0, 1, tiles, np.float32),
        last_levels=spaces.Box(0, n_levels - 1, tiles, np.float32),
        remaining=spaces.Box(0, np.inf, (1,), np.float32),
    )
