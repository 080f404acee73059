"""Scheduling frames with deadlines over a rate-splitting downlink, at rates that are chosen beforehand."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.scheduling.env import SchedulingEnv, SchedulingVectorEnv
    from rsma_gym.scheduling.problem import SchedulingProblem
    from rsma_gym.scheduling.reading import read_frame_traces
    from rsma_gym.scheduling.scheduler import Scheduler
    from rsma_gym.scheduling.traces import FrameTrace
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["FrameTrace", "Scheduler", "SchedulingEnv", "SchedulingProblem", "SchedulingVectorEnv", "read_frame_traces"]
