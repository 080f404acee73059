"""Allocating radio bandwidth to the tiles of 360° video."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.streaming.allocation import serve_in_order
    from rsma_gym.streaming.env import StreamingEnv, StreamingVectorEnv
    from rsma_gym.streaming.planner import Planner
    from rsma_gym.streaming.problem import StreamingProblem
    from rsma_gym.video.predictors import ViewingInfo
    from rsma_gym.video.sphere import angle_between
    from rsma_gym.video.splits import train_test_split
    from rsma_gym.video.tiles import TileGrid, tile_weights
    from rsma_gym.video.traces import LinkTrace, Viewing, read_head_traces, read_link_traces
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "LinkTrace",
    "Planner",
    "StreamingEnv",
    "StreamingProblem",
    "StreamingVectorEnv",
    "TileGrid",
    "Viewing",
    "ViewingInfo",
    "angle_between",
    "read_head_traces",
    "read_link_traces",
    "serve_in_order",
    "tile_weights",
    "train_test_split",
]
