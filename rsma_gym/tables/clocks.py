"""A recorder's clock: its units, and what to do where it repeats a time or goes back."""

import bisect

import numpy as np

from rsma_gym.tables.errors import SampleError

PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
"""How many of each unit make a second."""

# To lose more than either would more likely be to lose a second recording than a fault of the clock.
_MOST_STRAY_SHARE = 0.1
_LONGEST_STRAY_S = 15  # the shortest published viewings last 20 s


def in_each_unit(quantity: str) -> dict[str, int]:
    """The keys of a quantity of time, such as `time_s` and `time_ms`, each with how many of it make a second."""
    return {f"{quantity}_{unit}": count for unit, count in PER_SECOND.items()}


def typical_step(time_s: np.ndarray) -> float:
    """The median step forward, or 0 if there is none."""
    steps = np.diff(time_s)
    steps = steps[steps > 0]
    return float(np.median(steps)) if steps.size else 0.0


def rows_in_order(time_s: np.ndarray, remedy: str) -> np.ndarray:
    """The most rows (m,) whose times never go back. The others are strays, and too many of those are an error.

    This one rule covers a clock that jitters, slips, stamps a row wrongly, or restarts after a lead-in. `remedy` says
    how to part two recordings.
    """
    if (np.diff(time_s) >= 0).all():
        return np.arange(len(time_s))
    rows = _longest_in_order(time_s)
    # A few rows of a lead-in fit in by chance. Where most of those before the longest step back do not, none is kept.
    restart = int(np.diff(time_s).argmin()) + 1
    from_restart = restart + _longest_in_order(time_s[restart:])
    if len(rows) - len(from_restart) < restart / 2:
        rows = from_restart
    n_strays = len(time_s) - len(rows)
    most_in_a_row = np.diff(rows, prepend=-1, append=len(time_s)).max() - 1
    if n_strays > _MOST_STRAY_SHARE * len(time_s) or most_in_a_row * typical_step(time_s[rows]) > _LONGEST_STRAY_S:
        raise going_back(time_s, f"{n_strays:,} of the {len(time_s):,} rows are out of order", remedy)
    return rows


def going_back(time_s: np.ndarray, fault: str, remedy: str) -> SampleError:
    """The error for times that are too far out of order. It names the row with the longest step back."""
    steps = np.diff(time_s)
    row = int(steps.argmin()) + 1
    is_reversed = (steps <= 0).all()
    advice = "the newest row is first, so reverse them" if is_reversed else f"if these are two recordings, {remedy}"
    return SampleError(
        row,
        f"time goes back from {time_s[row - 1]:.13g} s to {time_s[row]:.13g} s, and {fault}; "
        f"expected it to increase; {advice}",
    )


def _longest_in_order(time_s: np.ndarray) -> np.ndarray:
    """The rows of a longest subsequence that never falls, by patience sorting. Among equals, later rows win."""
    # Entry n of these is the earliest time, and its row, at which n + 1 rows in order can end.
    end_times: list[float] = []
    end_rows: list[int] = []
    previous = []
    for row, time in enumerate(time_s.tolist()):
        n_before = bisect.bisect_right(end_times, time)
        previous.append(end_rows[n_before - 1] if n_before else -1)
        end_times[n_before : n_before + 1] = [time]
        end_rows[n_before : n_before + 1] = [row]
    rows = [end_rows[-1]]
    while previous[rows[-1]] >= 0:
        rows.append(previous[rows[-1]])
    return np.array(rows[::-1])
