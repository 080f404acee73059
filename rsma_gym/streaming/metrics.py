"""What is measured on an episode of tile allocation, beyond the means of its info."""

from typing import TYPE_CHECKING, cast

import numpy as np

from rsma_gym.core.family import Metric, Steps
from rsma_gym.core.problem import Problem

if TYPE_CHECKING:
    from rsma_gym.streaming.problem import StreamingProblem


def variation(steps: Steps, problem: Problem) -> float:
    """The mean of |QoE(t) − QoE(t − 1)|, or 0 for a single frame."""
    changes = np.abs(np.diff(steps["reward"]))
    return float(changes.mean()) if len(changes) else 0.0


class ErrorByLead(Metric):
    """The mean prediction error, in a column for each lead: the slots from the newest known pose to the frame."""

    def columns(self, steps: Steps, problem: Problem) -> dict[str, float]:
        """The lead is the depth plus the pose delay. Only real predictions count.

        A lead of 0 is the known pose, and the frames before frame `lead` were never predicted from so far back.
        """
        errors, delay = steps[self.key], cast("StreamingProblem", problem).pose_delay
        leads = range(max(delay, 1), min(delay + errors.shape[1], len(errors)))
        return {f"{self.key}_{lead}": float(errors[lead:, lead - delay].mean()) for lead in leads}
