"""What is measured on an episode of tile allocation, beyond the means of its info."""

from typing import TYPE_CHECKING

import numpy as np

from rsma_gym.core.family import Steps, quotient

if TYPE_CHECKING:
    from rsma_gym.streaming.problem import StreamingProblem


def variation(steps: Steps, problem: "StreamingProblem") -> float:
    """The mean of |QoE(t) − QoE(t − 1)|, which is missing for a single frame."""
    changes = np.abs(np.diff(steps["reward"]))
    return quotient(changes.sum(), len(changes))


def error_by_lead(steps: Steps, problem: "StreamingProblem") -> dict[int | str, float]:
    """The mean prediction error in degrees, by the slots from the newest known pose to the predicted frame.

    That lead is the depth plus the pose delay. A lead of 0 is the known pose, and the frames before frame `lead` were
    never predicted from so far back, so neither counts.
    """
    errors, delay = steps["prediction_error_deg"], problem.pose_delay
    leads = range(max(delay, 1), min(delay + errors.shape[1], len(errors)))
    return {lead: float(errors[lead:, lead - delay].mean()) for lead in leads}
