"""The streaming arguments, checked and turned into viewers and a link."""

import math

import numpy as np
from gymnasium import spaces

from rsma_gym.core import InputError, checks
from rsma_gym.streaming.family import LONG_OUTAGES
from rsma_gym.streaming.link_models import markov_link
from rsma_gym.streaming.links import Chain, Playback
from rsma_gym.streaming.problem import StreamingProblem
from rsma_gym.streaming.settings import StreamingSettings
from rsma_gym.video.splits import Split
from rsma_gym.video.tiles import TileGrid
from rsma_gym.video.viewers import RecordedViewers, SyntheticViewers

_SYNTHETIC_FRAMES = 100


def build(
    settings: StreamingSettings, n_lanes: int
) -> tuple[StreamingProblem, SyntheticViewers | RecordedViewers, Chain | Playback]:
    """What agents may know, and the viewers and the link that `n_lanes` episodes play."""
    checks.integer("scenario_seed", settings.scenario_seed, 0)
    grid = TileGrid(settings.n_columns, settings.n_rows, settings.fov_deg)
    window = checks.integer("max_window", settings.max_window, 0, 100)
    slot_s = checks.number("slot_s", settings.slot_s, 0.001, 60)
    bandwidth = checks.positive("bandwidth_mhz", settings.bandwidth_mhz)
    rate = checks.positive("tile_rate_mbps", settings.tile_rate_mbps)
    tiles = (window + 1, grid.n_rows, grid.n_columns)
    per_lane = (32 + 16 * window) * math.prod(tiles) + 16 * (window + 1) ** 2 + 8000
    checks.fits_in_memory(f"{n_lanes} lanes of {tiles} tiles", n_lanes * per_lane, "lower num_envs or max_window")

    split = settings.checked_split(has_viewings=settings.head_traces is not None)
    viewers, link = _viewers(settings, split, n_lanes), _link(settings, split, n_lanes)
    limit = np.array([np.pi, np.pi / 2], np.float32)
    limits = np.tile(limit, (window + 1, 1))
    observation_space = spaces.Dict(
        pose=spaces.Box(-limit, limit),
        weights=spaces.Box(0, 1, tiles[1:], np.float32),
        predicted=spaces.Box(-limits, limits),
        received=spaces.Box(0, 1, tiles, np.float32),
        link=spaces.Discrete(len(link.model.transition)),
    )
    problem = StreamingProblem(
        observation_space=observation_space,
        action_space=spaces.Box(0, 1, tiles, np.float32),
        horizon=viewers.horizon,
        grid=grid,
        link=link.model,
        bandwidth_mhz=bandwidth,
        tile_rate_mbps=rate,
        max_window=window,
        slot_s=slot_s,
        pose_delay=checks.integer("pose_delay", settings.pose_delay, 0, 1000),
    )
    return problem, viewers, link


def _viewers(settings: StreamingSettings, split: Split, n_lanes: int) -> SyntheticViewers | RecordedViewers:
    slot_s = float(settings.slot_s)
    n_frames = None if settings.n_frames is None else checks.integer("n_frames", settings.n_frames)
    if settings.head_traces is None:
        settings.refuse_head_arguments("without head_traces")
        return SyntheticViewers(n_lanes, slot_s, n_frames or _SYNTHETIC_FRAMES, settings.max_window)
    return RecordedViewers(n_lanes, settings.read_heads(settings.head_traces), split, slot_s, n_frames)


def _link(settings: StreamingSettings, split: Split, n_lanes: int) -> Chain | Playback:
    bandwidth, rate = float(settings.bandwidth_mhz), float(settings.tile_rate_mbps)
    if settings.link_traces is not None:
        if all(np.array_equal(getattr(settings, name), value) for name, value in LONG_OUTAGES.items()):
            raise InputError(
                "link_traces would replace the long outages that define VR-Blockage-v0; give them to VR-Tiles-v0"
            )
        settings.refuse("link_transition snr_db snr_sd_db", "with link_traces, which replace the Markov link")
    if traces := settings.read_links():
        return Playback(n_lanes, traces, split, float(settings.slot_s), rate)
    return Chain(n_lanes, markov_link(settings.link_transition, settings.snr_db, settings.snr_sd_db, bandwidth, rate))
