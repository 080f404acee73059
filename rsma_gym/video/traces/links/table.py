"""Throughput in a table of any layout, through `link_columns`."""

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.columns import Columns, Keys
from rsma_gym.tables.errors import located, require
from rsma_gym.tables.samples import distinct_times, typical_step
from rsma_gym.video.traces import plausibility
from rsma_gym.video.traces.link_trace import LinkTrace, require_throughput

# How many of each key's unit make a second, or one Mbit/s.
_TIMES = {"time_s": 1, "time_ms": 1000}
_DURATIONS = {"duration_s": 1, "duration_ms": 1000}
_RATES = {"mbps": 1, "kbps": 1000, "bps": 1_000_000}

LINK_KEYS = Keys(
    "link_columns",
    layouts=(
        *((tuple(clock), (rate,)) for clock in (_TIMES, _DURATIONS) for rate in _RATES),
        *((tuple(clock), ("bytes",)) for clock in (_DURATIONS, _TIMES)),
    ),
    labels=(),
    example='{"time_ms": "t", "kbps": "rate"}',
)


def read_link_table(text: str, file: str, columns: Columns = ()) -> LinkTrace:
    """A time or a duration in each row, with a rate or the bytes carried."""
    table = LINK_KEYS.read(text, columns)
    (clock,) = table.numbers.keys() & {*_TIMES, *_DURATIONS}
    (amount,) = table.numbers.keys() - {clock}
    seconds, values = table.numbers[clock] / (_TIMES | _DURATIONS)[clock], table.numbers[amount]
    if amount == "bytes":
        plausibility.require_bytes_per_interval(values)
        if clock in _TIMES:
            duration_s, group = intervals(seconds, table.lines)
            seconds = np.where(np.diff(group, prepend=-1) > 0, duration_s[group], 0)
        return from_sizes(seconds * 1000, values, table.lines, file)
    if clock in _TIMES:
        return from_timestamps(seconds, values / _RATES[amount], table.lines, file)
    with located(table.lines):
        return LinkTrace(seconds, values / _RATES[amount], file)


def intervals(time_s: np.ndarray, lines: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """The lengths (m,) of the intervals that end at these times, and each row's interval (n,).

    The first lasts one typical step.
    """
    with located(lines):
        ends_s, group = distinct_times(time_s, "sort the rows, or give each trace its own file")
    if len(ends_s) < 2:
        raise InputError(f"line {lines[-1]}: the only time is {ends_s[0]:g} s; a rate needs a duration, so add rows")
    return np.append(typical_step(ends_s), np.diff(ends_s)), group


def from_timestamps(
    time_s: np.ndarray, mbps: np.ndarray, lines: list[int], file: str, idle: np.ndarray | None = None
) -> LinkTrace:
    """Each rate covers the interval that ends at its time, and rates that share a time are averaged.

    Rows marked `idle` measured nothing. An interval that has no other row is removed, and the time closed up.
    """
    plausibility.require_link_pace(np.array([typical_step(time_s)]))  # before a limit hides the cause
    with located(lines):
        require_throughput(mbps)  # before averaging can hide a negative one
    duration_s, group = intervals(time_s, lines)
    rows = np.arange(len(lines)) if idle is None else np.flatnonzero(~idle)
    kept, first_rows, group = np.unique(group[rows], return_index=True, return_inverse=True)
    with located(np.array(lines)[rows[first_rows]].tolist()):
        return LinkTrace(duration_s[kept], np.bincount(group, mbps[rows]) / np.bincount(group), file)


def from_sizes(duration_ms: np.ndarray, size: np.ndarray, lines: list[int], file: str) -> LinkTrace:
    """Each row carried `size` bytes. One that took no time repeats a timestamp, so it joins the row before."""
    with located(lines):
        require(size >= 0, lambda i: f"bytes is {size[i]:g}; expected 0 or more, and an outage as 0")
    rows = np.flatnonzero(np.append(True, duration_ms[1:] != 0))
    kilobits, duration_ms = np.add.reduceat(size, rows) * 8 / 1000, duration_ms[rows]
    with located([lines[row] for row in rows]):
        return LinkTrace(duration_ms / 1000, kilobits / np.where(duration_ms > 0, duration_ms, 1), file)
