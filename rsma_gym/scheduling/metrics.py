"""What is measured of an episode's frames. Under full queues there are none, and these give no columns."""

from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING

import numpy as np

from rsma_gym.core.family import Steps

if TYPE_CHECKING:
    from rsma_gym.scheduling.problem import SchedulingProblem

_SATISFIED_PERCENT, _DELAY_PERCENTILE = 99, 99
_MS_PER_S = 1000

_Measure = Callable[[Steps, "SchedulingProblem"], float | Mapping[str, float]]


def _of_frames(measure: _Measure) -> _Measure:
    @wraps(measure)
    def measured(steps: Steps, problem: "SchedulingProblem") -> float | Mapping[str, float]:
        return measure(steps, problem) if problem.has_frames else {}

    return measured


@_of_frames
def frame_loss(steps: Steps, problem: "SchedulingProblem") -> float:
    """The share of lost frames among those that were completed or lost."""
    lost = steps["frames_lost"].sum()
    return float(lost / max(lost + steps["frames_done"].sum(), 1))


@_of_frames
def satisfied(steps: Steps, problem: "SchedulingProblem") -> float:
    """The share of users with at least 99% of their frames on time."""
    done, lost = steps["frames_done"].sum(axis=0), steps["frames_lost"].sum(axis=0)
    return float((100 * done >= _SATISFIED_PERCENT * (done + lost)).mean())


@_of_frames
def mean_delay(steps: Steps, problem: "SchedulingProblem") -> float:
    """Of the frames on time, in ms, and 0 if there are none."""
    return float(steps["delay_ms"].sum() / max(steps["frames_done"].sum(), 1))


@_of_frames
def high_delay(steps: Steps, problem: "SchedulingProblem") -> float:
    """The 99th percentile over the frames on time, in ms and rounded up to whole slots, and 0 if there are none."""
    within = np.append(0, steps["frames_by_delay"].sum(axis=0).cumsum())
    return float(np.searchsorted(100 * within, _DELAY_PERCENTILE * within[-1]) * problem.slot_s * _MS_PER_S)
