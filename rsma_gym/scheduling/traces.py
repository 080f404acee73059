"""Recorded frames: their sizes and the gaps between them."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.tables.clocks import distinct_times, typical_step
from rsma_gym.tables.columns import Columns, Keys
from rsma_gym.tables.errors import SampleError, excerpt, located, require
from rsma_gym.tables.reading import read_recordings
from rsma_gym.tables.samples import TimeSeries, checked_series, require_span

_BITS = {"bytes": 8, "bits": 1}
_PER_SECOND = {"time_s": 1, "time_ms": 1000, "gap_s": 1}
_LEAST_BITS, _MOST_BITS = 1, 1e12
FRAME_RATES = 0.5, 5000.0
"""The least and the most frames per second. Beyond them, the unit of time is likelier to be wrong."""

TRAFFIC_KEYS = Keys(
    "traffic_columns", layouts=((tuple(_BITS), tuple(_PER_SECOND)),), labels=(), example='{"bytes": 0, "gap_s": 1}'
)


@dataclass(frozen=True, eq=False)
class FrameTrace(TimeSeries):
    """The frames of one stream. The constructor checks and copies its arrays.

    Attributes:
        bits: (n,) float64, each frame's size.
        gap_s: (n,) float64, the time to the next frame, 0 or more. After the last frame comes the first.
        file: The file it was read from, if any.
    """

    bits: np.ndarray
    gap_s: np.ndarray
    file: str = ""

    def __post_init__(self) -> None:
        bits, gap_s = checked_series(bits=self.bits, gap_s=self.gap_s)
        require(
            (bits >= _LEAST_BITS) & (bits <= _MOST_BITS),
            lambda i: (
                f"the frame has {bits[i]:g} bits; expected {_LEAST_BITS} to {_MOST_BITS:g}, so correct or remove it"
            ),
        )
        require(gap_s >= 0, lambda i: f"the gap to the next frame is {gap_s[i]:g} s; expected 0 or more")
        least, most = FRAME_RATES
        if not 1 / most <= gap_s.mean() <= 1 / least:
            raise InputError(
                f"frames are {gap_s.mean():g} s apart on average; expected {least:g} to {most:g} frames per second, "
                "so check the unit of time and which column holds it"
            )
        require_span(np.cumsum(gap_s))
        self._freeze(bits=bits, gap_s=gap_s)

    @classmethod
    def of(cls, columns: Mapping[str, ArrayLike], file: str = "") -> Self:
        """From `bytes` or `bits`, and `time_s`, `time_ms` or `gap_s`. The last of some times gets the median gap."""
        sizes, clocks = columns.keys() & _BITS, columns.keys() & _PER_SECOND
        if (len(sizes), len(clocks), len(columns)) != (1, 1, 2):
            raise InputError(
                f"traffic has the keys {excerpt([*columns])}; expected bytes or bits, and time_s, time_ms or gap_s"
            )
        size, clock = sizes.pop(), clocks.pop()
        amounts, ticks = checked_series(**{size: columns[size], clock: columns[clock]})
        seconds = ticks / _PER_SECOND[clock]
        return cls(amounts * _BITS[size], seconds if clock == "gap_s" else _gaps(seconds), file)

    @property
    def frame_rate(self) -> float:
        """The mean number of frames per second."""
        return float(1 / self.gap_s.mean())


OneSource = str | os.PathLike[str] | Mapping[str, ArrayLike] | FrameTrace
TrafficSource = OneSource | Sequence[OneSource]


def read_frame_traces(source: TrafficSource, columns: Mapping[str, str | int] | None = None) -> list[FrameTrace]:
    """The traces of a file, a folder, a dict of arrays, a `FrameTrace` or a list of those.

    Args:
        source: As the argument `traffic`. A file is a table with a row for each frame.
        columns: As the argument `traffic_columns`.
    """
    listed = source if isinstance(source, list | tuple) else [source]
    given = [FrameTrace.of(each) if isinstance(each, Mapping) else each for each in listed]
    return read_recordings(given, FrameTrace, "traffic", _Reader(TRAFFIC_KEYS.checked(columns)), lambda trace: trace)


@dataclass(frozen=True)
class _Reader:
    columns: Columns

    def __call__(self, text: str, file: str) -> list[FrameTrace]:
        table = TRAFFIC_KEYS.read(text, self.columns)
        with located(table.lines, table.unit):
            return [FrameTrace.of(table.numbers, file)]


def _gaps(time_s: np.ndarray) -> np.ndarray:
    """A frame that is stamped a little before the last one arrives with it."""
    times, group = distinct_times(time_s, "give each its own file")
    if len(times) < 2:
        raise SampleError(len(time_s) - 1, f"the only time is {times[0]:g} s; expected frames at two times or more")
    return np.append(np.diff(times[group]), typical_step(times))
