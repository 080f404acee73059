"""The quality-ladder arguments, checked and turned into videos and a link."""

import math
from functools import partial

import numpy as np
from gymnasium import spaces

from rsma_gym.core import InputError, checks
from rsma_gym.ladder.content import RecordedVideos
from rsma_gym.ladder.folders import read_videos, video_folders
from rsma_gym.ladder.link import RecordedLinks, SyntheticLinks
from rsma_gym.ladder.manifests import read_listed
from rsma_gym.ladder.problem import LadderProblem
from rsma_gym.ladder.settings import LadderSettings
from rsma_gym.ladder.synthetic import SyntheticVideos
from rsma_gym.ladder.utility import checked_utility
from rsma_gym.ladder.video import SEGMENT_RANGE_S
from rsma_gym.video.splits import Split
from rsma_gym.video.tiles import TileGrid

LONGEST_S = 86_400
_SYNTHETIC_SEGMENTS, _SYNTHETIC_SEGMENT_S = 120, 1.0
_BUFFER_SEGMENTS, _LEAST_BUFFER_S = 4, 4.0  # of the default buffer
_SCALE_RANGE = (1e-6, 1e6)


def build(
    settings: LadderSettings, n_lanes: int
) -> tuple[LadderProblem, SyntheticVideos | RecordedVideos, SyntheticLinks | RecordedLinks]:
    """The problem that the settings describe, with the feeds of its episodes."""
    checks.integer("scenario_seed", settings.scenario_seed, 0)
    grid = TileGrid(settings.n_columns, settings.n_rows, settings.fov_deg)
    scale = checks.number("link_scale", settings.link_scale, *_SCALE_RANGE)
    rtt_s = checks.number("rtt_s", settings.rtt_s, 0, 60)
    stall_penalty = checks.number("stall_penalty", settings.stall_penalty, 0)
    variation_penalty = checks.number("variation_penalty", settings.variation_penalty, 0)
    startup_penalty = _number_or("startup_penalty", settings.startup_penalty, stall_penalty)
    switch_penalty = _number_or("switch_penalty", settings.switch_penalty, variation_penalty)
    split = settings.checked_split(has_viewings=settings.videos is not None)
    traces = settings.read_links()
    recorded_links = RecordedLinks(n_lanes, traces, split, scale) if traces else None
    videos = _videos(settings, n_lanes, grid, split)
    links = recorded_links or SyntheticLinks(n_lanes, videos.horizon * videos.segment_s, scale)
    usual_buffer_s = max(_BUFFER_SEGMENTS * videos.segment_s, _LEAST_BUFFER_S)
    max_buffer_s = _number_or("max_buffer_s", settings.max_buffer_s, usual_buffer_s, LONGEST_S)
    if max_buffer_s < videos.segment_s:
        raise InputError(f"max_buffer_s={max_buffer_s:g} cannot hold a segment; give at least {videos.segment_s:g}")

    n_levels, n_tiles = len(videos.mean_utility), grid.n_rows * grid.n_columns
    checks.fits_in_memory(
        f"{n_lanes} lanes of {n_tiles} tiles", 8 * n_lanes * n_tiles * (n_levels + 5), "lower num_envs"
    )
    problem = LadderProblem(
        observation_space=_observation_space(grid, n_levels, max_buffer_s, len(videos.content.tile_utility) > 0),
        action_space=spaces.MultiDiscrete([n_levels] * n_tiles),
        horizon=videos.horizon,
        grid=grid,
        utility=videos.mean_utility,
        segment_s=videos.segment_s,
        max_buffer_s=max_buffer_s,
        rtt_s=rtt_s,
        stall_penalty=stall_penalty,
        startup_penalty=startup_penalty,
        switch_penalty=switch_penalty,
        variation_penalty=variation_penalty,
        has_scores=len(videos.content.scores) > 0,
    )
    return problem, videos, links


def _number_or(name: str, value: float | None, default: float, most: float = math.inf) -> float:
    return default if value is None else checks.number(name, value, 0, most)


def _videos(settings: LadderSettings, n_lanes: int, grid: TileGrid, split: Split) -> SyntheticVideos | RecordedVideos:
    n_segments = None if settings.n_segments is None else checks.integer("n_segments", settings.n_segments)
    segment_s = None if settings.segment_s is None else checks.number("segment_s", settings.segment_s, *SEGMENT_RANGE_S)
    utility = checked_utility(settings.utility)
    if not video_folders(settings.videos):
        settings.refuse_head_arguments("unless videos names a folder")
        settings.refuse("tile_order score_name", "unless videos names a folder")
    if settings.videos is None:
        settings.refuse("levels", "without videos")
        n_segments, segment_s = n_segments or _SYNTHETIC_SEGMENTS, segment_s or _SYNTHETIC_SEGMENT_S
        return SyntheticVideos(n_lanes, grid, n_segments, segment_s, utility)
    read = partial(
        read_listed,
        grid=(grid.n_rows, grid.n_columns),
        tile_order=settings.tile_order,
        segment_s=segment_s,
        score_name=settings.score_name,
    )
    videos = read_videos(settings.videos, settings.levels, read, settings.read_heads)
    if segment_s is not None and not math.isclose(segment_s, videos[0].segment_s):
        raise InputError(
            f"segment_s={segment_s:g}, but the video {videos[0].name} says {videos[0].segment_s:g} s; leave it out"
        )
    return RecordedVideos(n_lanes, videos, grid, n_segments, split, utility)


def _observation_space(grid: TileGrid, n_levels: int, max_buffer_s: float, utility_by_tile: bool) -> spaces.Dict:
    tiles = grid.n_rows, grid.n_columns
    pose_limit = np.array([np.pi, np.pi / 2], np.float32)
    space = spaces.Dict(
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
    if utility_by_tile:
        space["utility"] = spaces.Box(-np.inf, np.inf, (*tiles, n_levels), np.float32)
    return space
