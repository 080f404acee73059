"""The streaming arguments, checked and turned into viewers and a link."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from gymnasium import spaces

from rsma_gym.core import checks
from rsma_gym.core.settings import Settings
from rsma_gym.streaming.problem import StreamingProblem
from rsma_gym.video.links import Chain, Playback
from rsma_gym.video.tiles import TileGrid
from rsma_gym.video.traces import read_head_traces, read_link_traces
from rsma_gym.video.viewers import RecordedViewers, SyntheticViewers

_SYNTHETIC_FRAMES = 100


@dataclass(kw_only=True, eq=False)
class StreamingSettings(Settings):
    """The keyword arguments of `StreamingEnv`, which describes them."""

    n_columns: int = 6
    n_rows: int = 4
    fov_deg: Any = (110, 110)
    max_window: int = 5
    slot_s: float = 0.2
    n_frames: int | None = None
    bandwidth_mhz: float = 500.0
    tile_rate_mbps: float = 150.0
    link_transition: Any = ((0.81, 0.19), (0.72, 0.28))
    snr_db: Any = (12, 2)
    snr_sd_db: Any = (3, 8)
    predictor: Any = "linear"
    pose_delay: int = 0
    prediction_noise_deg: float = 0.0
    head_traces: Any = None
    head_format: str = "csv"
    head_columns: Any = None
    link_traces: Any = None
    link_format: str = "csv"
    scenario_seed: int = 0


def build(
    settings: StreamingSettings, n_lanes: int
) -> tuple[StreamingProblem, SyntheticViewers | RecordedViewers, Any]:
    checks.integer("scenario_seed", settings.scenario_seed, 0)
    grid = TileGrid(settings.n_columns, settings.n_rows, settings.fov_deg)
    window = checks.integer("max_window", settings.max_window, 0, 100)
    slot_s = checks.number("slot_s", settings.slot_s, 0.001, 60)
    bandwidth = checks.positive("bandwidth_mhz", settings.bandwidth_mhz)
    rate = checks.positive("tile_rate_mbps", settings.tile_rate_mbps)
    n_frames = None if settings.n_frames is None else checks.integer("n_frames", settings.n_frames)
    tiles = (window + 1, grid.n_rows, grid.n_columns)
    per_lane = (32 + 16 * window) * math.prod(tiles) + 16 * (window + 1) ** 2 + 8000
    checks.fits_in_memory(f"{n_lanes} lanes of {tiles} tiles", n_lanes * per_lane, "lower num_envs or max_window")

    viewers: SyntheticViewers | RecordedViewers
    if settings.head_traces is None:
        settings.refuse("head_format head_columns", "without head_traces")
        viewers = SyntheticViewers(n_lanes, slot_s, n_frames or _SYNTHETIC_FRAMES, window)
    else:
        viewings = read_head_traces(settings.head_traces, settings.head_format, settings.head_columns)
        viewers = RecordedViewers(n_lanes, slot_s, n_frames, viewings)

    link: Chain | Playback
    if settings.link_traces is None:
        settings.refuse("link_format", "without link_traces")
        link = Chain(settings.link_transition, settings.snr_db, settings.snr_sd_db, bandwidth, rate)
    else:
        settings.refuse("link_transition snr_db snr_sd_db", "with link_traces, which replace the Markov link")
        link = Playback(read_link_traces(settings.link_traces, settings.link_format), slot_s, rate)

    limit = np.array([np.pi, np.pi / 2], np.float32)
    limits = np.tile(limit, (window + 1, 1))
    observation_space = spaces.Dict(
        pose=spaces.Box(-limit, limit),
        weights=spaces.Box(0, 1, tiles[1:], np.float32),
        predicted=spaces.Box(-limits, limits),
        received=spaces.Box(0, 1, tiles, np.float32),
        link=spaces.Discrete(len(link.statistics.transition)),
    )
    problem = StreamingProblem(
        observation_space=observation_space,
        action_space=spaces.Box(0, 1, tiles, np.float32),
        horizon=viewers.horizon,
        grid=grid,
        link=link.statistics,
        bandwidth_mhz=bandwidth,
        tile_rate_mbps=rate,
        max_window=window,
        slot_s=slot_s,
        pose_delay=checks.integer("pose_delay", settings.pose_delay, 0, 1000),
    )
    return problem, viewers, link
