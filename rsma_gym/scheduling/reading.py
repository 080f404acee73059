"""From tables of frames or of packets to frame traces."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.scheduling.traces import FRAME_RATES, FrameTrace
from rsma_gym.tables.clocks import going_back, in_each_unit
from rsma_gym.tables.columns import Columns, Keys, Where, checked_where
from rsma_gym.tables.errors import SampleError, among, excerpt, located, require, require_whole
from rsma_gym.tables.reading import read_recordings
from rsma_gym.tables.samples import checked_series

DEFAULT_FRAME_RATE = 60.0

_BITS = {"bytes": 8, "bits": 1}
_TIMES, _GAPS, _FRAME_NUMBER = in_each_unit("time"), in_each_unit("gap"), "frame"
_MOST_REORDERING_S = 1.0  # room for an encoder that holds back 16 frames at 24 a second
_SHORTEST_FRAME_GAP_S = 0.004  # a display of 240 Hz is slower
_ENOUGH_ROWS = 10  # fewer may be close together by chance

TRAFFIC_KEYS = Keys(
    "traffic_columns",
    layouts=((tuple(_BITS), (*_TIMES, *_GAPS)), (tuple(_BITS), (_FRAME_NUMBER,))),
    labels=(),
    example='{"bytes": 0, "gap_s": 1}',
)

OneInput = str | os.PathLike[str] | Mapping[str, ArrayLike] | FrameTrace
TrafficInput = OneInput | Sequence[OneInput]


def read_frame_traces(
    source: TrafficInput,
    columns: Mapping[str, str | int] | None = None,
    *,
    where: Mapping[str | int, str | float] | None = None,
    burst_gap_s: float | None = None,
    frame_rate: float | None = None,
) -> list[FrameTrace]:
    """The traces of a file, a folder, a dict of arrays, a `FrameTrace` or a list of those.

    Args:
        source: As the argument `traffic`. A file is a table with a row for each frame or packet.
        columns: As the argument `traffic_columns`.
        where: As the argument `traffic_where`.
        burst_gap_s: As the argument `traffic_burst_gap_s`.
        frame_rate: For frame numbers in place of times, the frames per second. By default 60.
    """
    mapped = TRAFFIC_KEYS.checked(columns)
    reader = _Reader(
        mapped,
        checked_where("traffic_where", where, mapped),
        None if burst_gap_s is None else checks.number("traffic_burst_gap_s", burst_gap_s, 0),
        None if frame_rate is None else checks.number("frame_rate", frame_rate, *FRAME_RATES),
    )
    listed = source if isinstance(source, list | tuple) else [source]
    given = [reader.from_memory(each) if isinstance(each, Mapping | FrameTrace) else each for each in listed]
    return read_recordings(given, FrameTrace, "traffic", reader, lambda trace: trace)


@dataclass(frozen=True)
class _Reader:
    """Reads a file's text. Readers that are equal give the same result, so a reader is part of the cache's key."""

    columns: Columns
    where: Where
    burst_gap_s: float | None
    frame_rate: float | None

    def __call__(self, text: str, file: str) -> list[FrameTrace]:
        is_timed = any(key in _TIMES | _GAPS for key, _ in self.columns)
        needed = [_FRAME_NUMBER] if self.frame_rate and not is_timed else []
        table = TRAFFIC_KEYS.read(text, self.columns, needed, self.where)
        if self.where and table.numbers.keys() & _GAPS:
            raise InputError(
                "traffic_where leaves rows out, and the gaps of the others do not say when those came; "
                "give each row's time, as time_s"
            )
        with located(table.lines, table.unit):
            return [self._trace(table.numbers, file)]

    def from_memory(self, given: Mapping[str, ArrayLike] | FrameTrace) -> FrameTrace:
        """A dict of arrays is read as a table is. A `FrameTrace` holds frames already, however small they are."""
        if isinstance(given, Mapping):
            return self._trace(given, "")
        self._require_use_of_frame_rate("gap_s")
        if not self.burst_gap_s:
            return given
        return self._trace({"bits": given.bits, "gap_s": given.gap_s}, given.file)

    def _require_use_of_frame_rate(self, clock: str) -> None:
        if self.frame_rate and clock != _FRAME_NUMBER:
            raise InputError(f"frame_rate={self.frame_rate:g} has no effect on traffic with {clock}; leave it out")

    def _trace(self, series: Mapping[str, ArrayLike], file: str) -> FrameTrace:
        """From a size and a time, a gap or a frame number in each row."""
        size, clock = _size_and_clock(series)
        self._require_use_of_frame_rate(clock)
        amounts, ticks = checked_series(**{size: series[size], clock: series[clock]})
        if clock in _GAPS:
            rows, gap_s = np.arange(len(ticks)), ticks / _GAPS[clock]
        elif clock in _TIMES:
            rows, gap_s = _in_order_of_time(ticks / _TIMES[clock])
        else:
            require_whole(ticks, _FRAME_NUMBER, "0 or more; if these are times, map them as time_s")
            rows, gap_s = _in_order_of_time(ticks / (self.frame_rate or DEFAULT_FRAME_RATE))
        bits = amounts[rows] * _BITS[size]
        if self.burst_gap_s:
            with among(rows):
                firsts = _burst_starts(bits, gap_s, self.burst_gap_s)
            rows, bits, gap_s = rows[firsts], np.add.reduceat(bits, firsts), np.add.reduceat(gap_s, firsts)
        if clock not in _GAPS:
            gap_s[-1] = _closing_gap(gap_s[:-1], rows[-1])
        if self.burst_gap_s != 0:
            _refuse_packets(bits, gap_s)
        with among(rows):
            return FrameTrace(bits, gap_s, file)


def _size_and_clock(series: Mapping[str, ArrayLike]) -> tuple[str, str]:
    """The key that gives the sizes, and the one that gives the times."""
    sizes, clocks = series.keys() & _BITS, series.keys() & {*_TIMES, *_GAPS, _FRAME_NUMBER}
    if (len(sizes), len(clocks), len(series)) != (1, 1, 2):
        raise InputError(
            f"traffic has the keys {excerpt([*series])}; expected bytes or bits, "
            f"and one of {', '.join([*_TIMES, *_GAPS, _FRAME_NUMBER])}"
        )
    return sizes.pop(), clocks.pop()


def _in_order_of_time(time_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows (n,) sorted by time, and the gap (n,) after each, which is 0 for the last.

    No row is left out, as one of a sampled recording would be: a video file lists its frames in the order of decoding,
    and every one is sent.
    """
    behind_s = (np.maximum.accumulate(time_s) - time_s).max()
    if behind_s > min(_MOST_REORDERING_S, np.ptp(time_s) / 2):
        raise going_back(time_s, "that is too far for a reordered frame", "give each its own file")
    rows = np.argsort(time_s, kind="stable")
    return rows, np.append(np.diff(time_s[rows]), 0)


def _burst_starts(bits: np.ndarray, gap_s: np.ndarray, burst_gap_s: float) -> np.ndarray:
    """The packets that begin a frame: the first, and each that comes `burst_gap_s` or more after the one before."""
    require(
        (bits >= 0) & (gap_s >= 0),
        lambda i: f"the packet has {bits[i]:g} bits and a gap of {gap_s[i]:g} s; expected 0 or more of each",
    )
    firsts = np.flatnonzero(np.append(True, gap_s[:-1] >= burst_gap_s))
    if len(firsts) == 1 and len(bits) > 1:
        raise InputError(
            f"traffic_burst_gap_s={burst_gap_s:g} joins all {len(bits):,} rows into one frame, since their longest gap "
            f"is {gap_s[:-1].max():g} s; give a shorter one, in seconds"
        )
    return firsts


def _closing_gap(gap_s: np.ndarray, last_row: int) -> float:
    """What follows the last frame before the trace starts again: the median of the other gaps that are not 0."""
    if not gap_s.any():
        raise SampleError(int(last_row), "the only time is this row's; expected frames at two times or more")
    return float(np.median(gap_s[gap_s > 0]))


def _refuse_packets(bits: np.ndarray, gap_s: np.ndarray) -> None:
    """Refuse rows that follow one another faster than frames do. Each packet would get a deadline of its own."""
    close_share = np.mean((gap_s >= 0) & (gap_s < _SHORTEST_FRAME_GAP_S))
    if len(bits) >= _ENOUGH_ROWS and close_share > 0.5:
        raise InputError(
            f"{close_share:.0%} of the {len(bits):,} rows are followed within {1000 * _SHORTEST_FRAME_GAP_S:g} ms, and "
            f"their median size is {np.median(bits) / 8:,.0f} bytes, so they look like packets, or the unit of time is "
            "wrong; group packets into frames with a gap that parts two bursts, as in traffic_burst_gap_s=0.002, and "
            'pick one direction with traffic_where, as in {"way": "down"}; if each row really is a frame, set '
            "traffic_burst_gap_s=0"
        )
