"""Throughput in a table of any layout, through `link_columns`."""

from dataclasses import dataclass

import numpy as np

from rsma_gym.tables.clocks import in_each_unit, rows_in_order, typical_step
from rsma_gym.tables.columns import Columns, Keys, MappedTable
from rsma_gym.tables.errors import SampleError, among, located, require
from rsma_gym.video.traces import plausibility
from rsma_gym.video.traces.link_trace import LinkTrace, require_throughput

# How many of each key's unit make a second, or one Mbit/s.
_TIMES, _DURATIONS = in_each_unit("time"), in_each_unit("duration")
_RATES = {"mbps": 1, "kbps": 1000, "bps": 1_000_000, "mbytes_per_s": 0.125, "kbytes_per_s": 125, "bytes_per_s": 125_000}

# A pause is long in itself, and beside the upper quartile of the steps, since some logs mix short and long ones.
_SHORTEST_PAUSE_S, _PAUSE_STEPS = 5, 10
_SEPARATE_TRACES = "give each its own file"

LINK_KEYS = Keys(
    "link_columns",
    layouts=(
        *((tuple(clock), (rate,)) for clock in (_TIMES, _DURATIONS) for rate in _RATES),
        *((tuple(clock), ("bytes",)) for clock in (_DURATIONS, _TIMES)),
    ),
    labels=(),
    example='{"time_ms": "t", "kbps": "rate"}',
)


@dataclass(frozen=True)
class LinkOptions:
    """What the user says of a table."""

    columns: Columns
    pauses: str | None
    trust_units: bool


def from_table(table: MappedTable, file: str, options: LinkOptions) -> LinkTrace:
    """A time or a duration in each row, with a rate or the bytes carried."""
    (clock,) = table.numbers.keys() & {*_TIMES, *_DURATIONS}
    (amount,) = table.numbers.keys() - {clock}
    seconds, values = table.numbers[clock] / (_TIMES | _DURATIONS)[clock], table.numbers[amount]
    if not options.trust_units:
        plausibility.require_link_pace(typical_step(seconds) if clock in _TIMES else float(np.median(seconds)))
        if amount == "bytes":
            plausibility.require_bytes_per_interval(values)
    with located(table.lines, table.unit):
        if clock in _DURATIONS:
            if amount == "bytes":
                return from_sizes(seconds * 1000, values, file)
            return LinkTrace(seconds, values / _RATES[amount], file)
        if amount == "bytes":
            return _from_timed_sizes(seconds, values, file, options.pauses)
        return from_timestamps(seconds, values / _RATES[amount], file, options.pauses)


def _from_timed_sizes(time_s: np.ndarray, size: np.ndarray, file: str, pauses: str | None) -> LinkTrace:
    """Each row's bytes were carried in the interval that ends at its time, and those that share a time are added."""
    rows = rows_in_order(time_s, _SEPARATE_TRACES)
    with among(rows):
        duration_s, group = _intervals(time_s[rows], pauses)
        # The bytes of a row that is left out are not counted, so nor is its time: the next row gets one typical step.
        duration_s[group[np.diff(rows, prepend=-1) > 1]] = duration_s[0]
        is_first = np.diff(group, prepend=-1) > 0
        return from_sizes(np.where(is_first, duration_s[group], 0) * 1000, size[rows], file)


def _intervals(time_s: np.ndarray, pauses: str | None) -> tuple[np.ndarray, np.ndarray]:
    """The lengths (m,) of the intervals that end at these times, which are in order, and each row's interval (n,).

    The first lasts one typical step, and so does one that follows a skipped pause.
    """
    ends_s, group = np.unique(time_s, return_inverse=True)
    if len(ends_s) < 2:
        raise SampleError(len(time_s) - 1, f"the only time is {ends_s[0]:g} s; a rate needs a duration, so add rows")
    duration_s = np.append(typical_step(ends_s), np.diff(ends_s))
    is_pause = duration_s > max(_SHORTEST_PAUSE_S, _PAUSE_STEPS * np.quantile(duration_s[1:], 0.75, method="lower"))
    if pauses is None:
        require(
            ~is_pause[group],
            lambda i: (
                f"this row follows a pause of {duration_s[group[i]]:,.1f} s; set link_pauses=skip to leave pauses "
                "out, or link_pauses=keep if a row was measured over all the time since the one before"
            ),
        )
    return np.where(is_pause & (pauses == "skip"), duration_s[0], duration_s), group


def from_timestamps(
    time_s: np.ndarray, mbps: np.ndarray, file: str, pauses: str | None, idle: np.ndarray | None = None
) -> LinkTrace:
    """Each rate covers the interval that ends at its time, and rates that share a time are averaged.

    Rows marked `idle` measured nothing. An interval that has no other row is removed, and the time closed up.
    """
    require_throughput(mbps)  # before averaging can hide a negative one
    rows = rows_in_order(time_s, _SEPARATE_TRACES)
    with among(rows):
        duration_s, group = _intervals(time_s[rows], pauses)
    if idle is not None:
        rows, group = rows[~idle[rows]], group[~idle[rows]]
    kept, first_rows, group = np.unique(group, return_index=True, return_inverse=True)
    with among(rows[first_rows]):
        return LinkTrace(duration_s[kept], np.bincount(group, mbps[rows]) / np.bincount(group), file)


def from_sizes(duration_ms: np.ndarray, size: np.ndarray, file: str) -> LinkTrace:
    """Each row carried `size` bytes. One that took no time repeats a timestamp, so it joins the row before."""
    require(size >= 0, lambda i: f"bytes is {size[i]:g}; expected 0 or more, and an outage as 0")
    rows = np.flatnonzero(np.append(True, duration_ms[1:] != 0))
    kilobits, duration_ms = np.add.reduceat(size, rows) * 8 / 1000, duration_ms[rows]
    with among(rows):
        return LinkTrace(duration_ms / 1000, kilobits / np.where(duration_ms > 0, duration_ms, 1), file)
