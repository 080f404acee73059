"""Which of the waiting frames can all meet their deadlines. The rule `triage` and the learner's rows both use it."""

import numpy as np

from rsma_gym.numerics.kernels import kernel

LEFT_OUT, DEMOTED, KEPT = range(3)
"""A user's standing."""

_MOST_DEMOTED = 2
_NOBODY = -1


@kernel
def sort_frames(
    is_waiting: np.ndarray, work: np.ndarray, slots_left: np.ndarray, give_up: float, overload: float
) -> np.ndarray:
    """Each user's standing, as (lanes, K). `work` is the slots that its most urgent frame would take if served alone.

    A frame is left out if its work is over `give_up` times its slots left. The others go through the step of Moore and
    Hodgson's algorithm for the fewest late jobs, at most twice: find the first deadline by which the work is over
    `overload` times the slots, and demote the frame with the most work among those that are due by then.
    """
    standings = np.full(work.shape, LEFT_OUT)
    for lane in range(len(work)):
        for user in range(work.shape[1]):
            if is_waiting[lane, user] and work[lane, user] <= give_up * slots_left[lane, user]:
                standings[lane, user] = KEPT
        for _ in range(_MOST_DEMOTED):
            user = _user_to_demote(standings[lane], work[lane], slots_left[lane], overload)
            if user == _NOBODY:
                break
            standings[lane, user] = DEMOTED
    return standings


@kernel
def _user_to_demote(standings: np.ndarray, work: np.ndarray, slots_left: np.ndarray, overload: float) -> int:
    """The kept user with the most work up to the first overloaded deadline, if there is one."""
    chosen, first_overloaded = _NOBODY, np.inf
    for user in range(len(work)):
        deadline = slots_left[user]
        if standings[user] != KEPT or deadline >= first_overloaded:
            continue
        total, largest = 0.0, user
        for other in range(len(work)):
            if standings[other] == KEPT and slots_left[other] <= deadline:
                total += work[other]
                if work[other] > work[largest]:
                    largest = other
        if total > overload * deadline:
            chosen, first_overloaded = largest, deadline
    return chosen
