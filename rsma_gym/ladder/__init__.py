"""Streaming 360° video in tiles with quality levels, a buffer and stalls."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.ladder.allocation import knapsack
    from rsma_gym.ladder.env import LadderEnv, LadderVectorEnv
    from rsma_gym.ladder.manifests import read_manifest
    from rsma_gym.ladder.problem import LadderProblem
    from rsma_gym.ladder.video import Video
    from rsma_gym.video.traces import LinkTrace, Viewing
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "LadderEnv",
    "LadderProblem",
    "LadderVectorEnv",
    "LinkTrace",
    "Video",
    "Viewing",
    "knapsack",
    "read_manifest",
]
