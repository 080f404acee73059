"""Allocating radio bandwidth to the tiles of 360° video."""

from rsma_gym.streaming.allocation import serve_in_order
from rsma_gym.streaming.env import StreamingEnv, StreamingVectorEnv
from rsma_gym.streaming.planner import Planner
from rsma_gym.streaming.predictors import ViewingInfo
from rsma_gym.streaming.problem import StreamingProblem
from rsma_gym.streaming.sphere import angle_between
from rsma_gym.streaming.tiles import TileGrid, tile_weights
from rsma_gym.streaming.traces import LinkTrace, Viewing, read_head_traces, read_link_traces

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
]
