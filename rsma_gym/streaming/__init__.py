"""Allocating radio bandwidth to the tiles of 360° video."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.streaming.allocation import serve_in_order as serve_in_order
    from rsma_gym.streaming.env import StreamingEnv as StreamingEnv
    from rsma_gym.streaming.env import StreamingVectorEnv as StreamingVectorEnv
    from rsma_gym.streaming.planner import Planner as Planner
    from rsma_gym.streaming.problem import StreamingProblem as StreamingProblem
    from rsma_gym.video.predictors import ViewingInfo as ViewingInfo
    from rsma_gym.video.sphere import angle_between as angle_between
    from rsma_gym.video.splits import train_test_split as train_test_split
    from rsma_gym.video.tiles import TileGrid as TileGrid
    from rsma_gym.video.tiles import tile_weights as tile_weights
    from rsma_gym.video.traces import LinkTrace as LinkTrace
    from rsma_gym.video.traces import Viewing as Viewing
    from rsma_gym.video.traces import read_head_traces as read_head_traces
    from rsma_gym.video.traces import read_link_traces as read_link_traces
else:
    __getattr__, __dir__ = lazy_exports(__name__)
