"""One parser per throughput format. Each takes a file's text and name."""

from collections.abc import Callable
from datetime import datetime

import numpy as np

from rsma_gym.video.traces.errors import excerpt, located, require
from rsma_gym.video.traces.link_trace import LinkTrace, require_throughput
from rsma_gym.video.traces.records import field, parse_json, require_list
from rsma_gym.video.traces.samples import distinct_times, require_span, typical_step
from rsma_gym.video.traces.table import named_table, plain_table

_PACKET_MEGABITS = 1500 * 8 / 1e6


def _timestamped(time_s: np.ndarray, mbps: np.ndarray, lines: list[int], file: str) -> list[LinkTrace]:
    """Each rate covers the interval that ends at its time; the first, one typical step."""
    with located(lines):
        require_throughput(mbps)  # before averaging can hide a negative one
        ends_s, group = distinct_times(time_s, "sort the rows, or give each trace its own file")
    if len(ends_s) < 2:
        raise ValueError(f"line {lines[-1]}: the only time is {ends_s[0]:g} s; a rate needs a duration, so add rows")
    duration_s = np.append(typical_step(ends_s), np.diff(ends_s))
    with located(np.array(lines)[np.diff(group, prepend=-1) > 0].tolist()):
        return [LinkTrace(duration_s, np.bincount(group, mbps) / np.bincount(group), file)]


def _require_whole(values: np.ndarray, name: str) -> None:
    require(
        (values >= 0) & (values == np.round(values)),
        lambda i: f"{name} is {values[i]:g}; expected a whole number, 0 or more; check the row and link_format",
    )


def _csv(text: str, file: str) -> list[LinkTrace]:
    table, positions = named_table(
        text, [["time_s", "time_ms"], ["mbps"]], "units are never guessed, so convert and rename the columns"
    )
    time, mbps = table.numbers(positions)
    return _timestamped(time / 1000 if "time_ms" in positions else time, mbps, table.lines, file)


def _pensieve(text: str, file: str) -> list[LinkTrace]:
    columns = {"time in s": 0, "Mbit/s": 1}
    table = plain_table(text, list(columns))
    time_s, mbps = table.numbers(columns)
    return _timestamped(time_s, mbps, table.lines, file)


def _mahimahi(text: str, file: str) -> list[LinkTrace]:
    table = plain_table(text, ["time in ms"])
    (time_ms,) = table.numbers({"time in ms": 0})
    with located(table.lines):
        _require_whole(time_ms, "time in ms")
        require(
            np.diff(time_ms, prepend=0) >= 0,
            lambda i: (
                f"time goes back from {time_ms[i - 1]:.0f} ms to {time_ms[i]:.0f} ms; "
                "expected packets in order, so sort the lines or check link_format"
            ),
        )
        require_span(time_ms / 1000)
    if time_ms[-1] == 0:
        raise ValueError(f"line {table.lines[-1]}: the last time is 0 ms; expected the trace's length, above 0")
    # A packet takes the millisecond that ends at its time; those at 0 join the first.
    busy_ms, packets = np.unique(np.maximum(time_ms, 1), return_counts=True)
    edges_ms = np.union1d(np.append(0, busy_ms - 1), busy_ms)
    mbps = np.zeros(len(edges_ms) - 1)
    mbps[np.searchsorted(edges_ms, busy_ms) - 1] = packets * _PACKET_MEGABITS * 1000
    return [LinkTrace(np.diff(edges_ms) / 1000, mbps, file)]


def _ghent(text: str, file: str) -> list[LinkTrace]:
    table = plain_table(text, ["Unix time", "elapsed ms", "latitude", "longitude", "bytes", "ms"])
    size, duration_ms = table.numbers({"bytes": 4, "ms": 5})
    with located(table.lines):
        _require_whole(size, "bytes")
        _require_whole(duration_ms, "ms")
    # A row that took no time repeats a timestamp, so its bytes belong to the interval that ended there.
    rows = np.flatnonzero(np.append(True, duration_ms[1:] > 0))
    kilobits = np.add.reduceat(size, rows) * 8 / 1000
    with located([table.lines[row] for row in rows]):
        return [LinkTrace(duration_ms[rows] / 1000, kilobits / np.maximum(duration_ms[rows], 1), file)]


def _sabre(text: str, file: str) -> list[LinkTrace]:
    records = parse_json(text)
    require_list(records, "top level")
    duration_ms, kbps = field(records, "duration_ms"), field(records, "bandwidth_kbps")
    with located(range(1, len(records) + 1), "record"):
        return [LinkTrace(duration_ms / 1000, kbps / 1000, file)]


def _raca(text: str, file: str) -> list[LinkTrace]:
    table, positions = named_table(text, [["Timestamp"], ["DL_bitrate"]], "keep the header as published")
    time_s = []
    for stamp, line in zip(table.text(positions.pop("Timestamp")), table.lines, strict=True):
        try:
            time_s.append((datetime.strptime(stamp, "%Y.%m.%d_%H.%M.%S") - datetime(1970, 1, 1)).total_seconds())
        except ValueError:
            raise ValueError(
                f"line {line}: Timestamp is {excerpt(stamp)}; expected year first, as in 2020.01.31_23.59.00"
            ) from None
    (kbps,) = table.numbers(positions)
    return _timestamped(np.array(time_s), kbps / 1000, table.lines, file)


LINK_FORMATS: dict[str, Callable[..., list[LinkTrace]]] = {
    "csv": _csv,
    "pensieve": _pensieve,
    "mahimahi": _mahimahi,
    "ghent": _ghent,
    "sabre": _sabre,
    "raca": _raca,
}
