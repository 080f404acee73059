"""A recorder's clock, which may repeat a time, jitter, slip for a moment, or restart after a lead-in."""

import numpy as np

from rsma_gym.tables.errors import require
from rsma_gym.tables.samples import checked_series

_JITTER_S = 0.1  # by which any published clock may step back
_LONGEST_LEAD_IN_S = 15  # the shortest published viewings last 20 s
_LEAD_IN_SHARE = 0.2  # of the samples; a longer one is more likely another recording
_SLIP_SAMPLES = 2
_SLIP_S = 0.3  # a slip this small may last for more samples
_SLIPPED_SHARE = 0.05  # more slips are more likely two recordings that take turns


def typical_step(time_s: np.ndarray) -> float:
    """The median step forward, or 0 if there is none."""
    steps = np.diff(time_s)
    steps = steps[steps > 0]
    return float(np.median(steps)) if steps.size else 0.0


def distinct_times(time_s: np.ndarray, remedy: str) -> tuple[np.ndarray, np.ndarray]:
    """Group samples so that time strictly increases: a repeat or a small step back joins the latest time.

    Returns the groups' times (m,) and each sample's group (n,). `remedy` says how to part two recordings.
    """
    latest = np.maximum.accumulate(time_s)
    behind = latest - time_s
    if behind.any():
        is_reversed = (np.diff(time_s) <= 0).all()
        advice = "the newest row is first, so reverse them" if is_reversed else f"if these are two recordings, {remedy}"
        # However short the step, going back to the start means a second recording.
        require(
            (behind == 0) | ((behind <= _jitter(time_s)) & (time_s > time_s[0])),
            lambda i: (
                f"time goes back from {latest[i]:.13g} s to {time_s[i]:.13g} s; expected it to increase; {advice}"
            ),
        )
    is_new = np.append(True, latest[1:] > latest[:-1])
    return latest[is_new], np.cumsum(is_new) - 1


def steadied(time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The samples (m,) that follow any lead-in, and their times (m,), in which a slip has its neighbour's time.

    Any other fault is left for `distinct_times` to name.
    """
    (time_s,) = checked_series(time_s=time_s)
    rows = np.arange(len(time_s))
    if (np.diff(time_s) >= 0).all():
        return rows, time_s
    jitter_s = _jitter(time_s)
    rows = rows[_restart(time_s, jitter_s) :]
    mended = _without_late_stamps(time_s[rows], jitter_s)
    mended = -_without_late_stamps(-mended[::-1], jitter_s)[::-1]  # an early stamp is a late one, seen from the end
    return rows, mended if np.mean(mended != time_s[rows]) <= _SLIPPED_SHARE else time_s[rows]


def _jitter(time_s: np.ndarray) -> float:
    """By the steps of the latest time, since a leap between two recordings that take turns is no step."""
    return max(_JITTER_S, 1.5 * typical_step(np.maximum.accumulate(time_s)))


def _restart(time_s: np.ndarray, jitter_s: float) -> int:
    """The sample at which the clock restarts after a short lead-in, or 0 if it does not."""
    before, after = time_s[:-1], time_s[1:]
    back_s, samples = before - after, np.arange(1, len(time_s))
    to_start = (back_s > 0) & (after <= np.minimum.accumulate(before))
    to_zero = (back_s > jitter_s) & (after <= jitter_s)
    slips = (back_s > jitter_s) & (time_s.take(samples + _SLIP_SAMPLES, mode="clip") >= before)
    is_short = (np.cumsum(np.maximum(-back_s, 0)) <= _LONGEST_LEAD_IN_S) & (samples <= _LEAD_IN_SHARE * len(time_s))
    return int(samples[(to_start | to_zero) & ~slips & is_short].max(initial=0))


def _without_late_stamps(time_s: np.ndarray, jitter_s: float) -> np.ndarray:
    """A few samples that are stamped later than those after them get their time."""
    following = np.minimum.accumulate(time_s[::-1])[::-1]
    late_s, mended = time_s - following, time_s.copy()
    for start, stop in np.flatnonzero(np.diff(late_s > jitter_s, prepend=False, append=False)).reshape(-1, 2):
        if start > 0 and (stop - start <= _SLIP_SAMPLES or late_s[start:stop].max() <= _SLIP_S):
            mended[start:stop] = following[start:stop]
    return mended
