"""What is measured of an episode's frames. Under full queues there are none, and these give no columns.

A frame is judged if its deadline passes within the episode. To count the later ones that happen to be complete, and not
those that still wait, would flatter every scheduler. A measure of no frames at all is NaN.
"""

import math
from collections.abc import Callable, Mapping
from functools import wraps
from typing import TYPE_CHECKING

import numpy as np

from rsma_gym.core.family import Steps, quotient

if TYPE_CHECKING:
    from rsma_gym.scheduling.problem import SchedulingProblem

_SATISFIED_PERCENT, _DELAY_PERCENTILE = 99, 99
_MS_PER_S = 1000

_Measure = Callable[[Steps, "SchedulingProblem"], float | Mapping[str, float]]


def _of_frames(measure: _Measure) -> _Measure:
    """The measure, but with no column under full queues."""

    @wraps(measure)
    def measured(steps: Steps, problem: "SchedulingProblem") -> float | Mapping[str, float]:
        return measure(steps, problem) if problem.has_frames else {}

    return measured


@_of_frames
def frame_loss(steps: Steps, problem: "SchedulingProblem") -> float:
    """The share of lost frames among those that were due."""
    return quotient(steps["frames_lost"].sum(), steps["frames_due"].sum())


@_of_frames
def satisfied(steps: Steps, problem: "SchedulingProblem") -> float:
    """The share of users with more than 99% of their frames on time, among those who had a frame due."""
    due, lost = steps["frames_due"].sum(axis=0), steps["frames_lost"].sum(axis=0)
    return quotient(np.sum(100 * (due - lost) > _SATISFIED_PERCENT * due), np.sum(due > 0))


@_of_frames
def mean_delay(steps: Steps, problem: "SchedulingProblem") -> float:
    """The mean delay of the completed frames, in ms."""
    return quotient(steps["delay_ms"].sum(), steps["frames_done"].sum())


@_of_frames
def high_delay(steps: Steps, problem: "SchedulingProblem") -> float:
    """The 99th percentile of the completed frames' delays, in ms and rounded up to whole slots."""
    within = np.append(0, steps["frames_by_delay"].sum(axis=0).cumsum())
    if not within[-1]:
        return math.nan
    return float(np.searchsorted(100 * within, _DELAY_PERCENTILE * within[-1]) * problem.slot_s * _MS_PER_S)
