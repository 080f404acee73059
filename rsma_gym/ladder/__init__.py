"""Streaming 360° video in tiles with quality levels, a buffer and stalls."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.ladder.allocation import knapsack as knapsack
    from rsma_gym.ladder.env import LadderEnv as LadderEnv
    from rsma_gym.ladder.env import LadderVectorEnv as LadderVectorEnv
    from rsma_gym.ladder.manifests import read_manifest as read_manifest
    from rsma_gym.ladder.problem import LadderProblem as LadderProblem
    from rsma_gym.ladder.video import Video as Video
    from rsma_gym.video.traces import LinkTrace as LinkTrace
    from rsma_gym.video.traces import Viewing as Viewing
else:
    __getattr__, __dir__ = lazy_exports(__name__)
