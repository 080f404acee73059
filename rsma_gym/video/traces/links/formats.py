"""One parser per published throughput format. Each takes a file's text and name."""

from collections.abc import Callable
from datetime import datetime

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.errors import excerpt, located, require, require_whole
from rsma_gym.tables.headers import named_table, plain_table
from rsma_gym.tables.records import as_list, field, member, parse_json
from rsma_gym.tables.samples import require_span
from rsma_gym.video.traces.link_trace import LinkTrace
from rsma_gym.video.traces.links.table import from_sizes, from_timestamps, read_link_table

_PACKET_MEGABITS = 1500 * 8 / 1e6
_COUNT_ADVICE = "0 or more; check the row and link_format"


def _pensieve(text: str, file: str) -> LinkTrace:
    columns = {"time in s": 0, "Mbit/s": 1}
    table = plain_table(text, list(columns))
    time_s, mbps = table.numbers(columns)
    return from_timestamps(time_s, mbps, table.lines, file)


def _mahimahi(text: str, file: str) -> LinkTrace:
    table = plain_table(text, ["time in ms"])
    (time_ms,) = table.numbers({"time in ms": 0})
    with located(table.lines):
        require_whole(time_ms, "time in ms", _COUNT_ADVICE)
        require(
            np.diff(time_ms, prepend=0) >= 0,
            lambda i: (
                f"time goes back from {time_ms[i - 1]:.0f} ms to {time_ms[i]:.0f} ms; "
                "expected packets in order, so sort the lines or check link_format"
            ),
        )
        require_span(time_ms / 1000)
    if time_ms[-1] == 0:
        raise InputError(f"line {table.lines[-1]}: the last time is 0 ms; expected the trace's length, above 0")
    # A packet takes the millisecond that ends at its time; those at 0 join the first.
    busy_ms, packets = np.unique(np.maximum(time_ms, 1), return_counts=True)
    edges_ms = np.union1d(np.append(0, busy_ms - 1), busy_ms)
    mbps = np.zeros(len(edges_ms) - 1)
    mbps[np.searchsorted(edges_ms, busy_ms) - 1] = packets * _PACKET_MEGABITS * 1000
    return LinkTrace(np.diff(edges_ms) / 1000, mbps, file)


def _ghent(text: str, file: str) -> LinkTrace:
    table = plain_table(text, ["Unix time", "elapsed ms", "latitude", "longitude", "bytes", "ms"])
    size, duration_ms = table.numbers({"bytes": 4, "ms": 5})
    with located(table.lines):
        require_whole(size, "bytes", _COUNT_ADVICE)
        require_whole(duration_ms, "ms", _COUNT_ADVICE)
    return from_sizes(duration_ms, size, table.lines, file)


def _sabre(text: str, file: str) -> LinkTrace:
    records = as_list(parse_json(text), "top level")
    duration_ms, kbps = field(records, "duration_ms"), field(records, "bandwidth_kbps")
    with located(range(1, len(records) + 1), "record"):
        return LinkTrace(duration_ms / 1000, kbps / 1000, file)


def _raca(text: str, file: str) -> LinkTrace:
    table, positions = named_table(text, [["Timestamp"], ["DL_bitrate"]], "keep the header as published", ["State"])
    idle = np.char.upper(table.text(positions.pop("State"))) == "I" if "State" in positions else None
    if idle is not None and idle.all():
        raise InputError("every row has State I, so the link was idle throughout; move the file away")
    time_s = []
    for stamp, line in zip(table.text(positions.pop("Timestamp")), table.lines, strict=True):
        try:
            time_s.append((datetime.strptime(stamp, "%Y.%m.%d_%H.%M.%S") - datetime(1970, 1, 1)).total_seconds())
        except ValueError:
            raise InputError(
                f"line {line}: Timestamp is {excerpt(stamp)}; expected year first, as in 2020.01.31_23.59.00"
            ) from None
    (kbps,) = table.numbers(positions)
    return from_timestamps(np.array(time_s), kbps / 1000, table.lines, file, idle)


def _iperf3(text: str, file: str) -> LinkTrace:
    reports = as_list(member(parse_json(text), "intervals", "top level"), "intervals")
    sums = [member(report, "sum", f"interval {number}") for number, report in enumerate(reports, 1)]
    duration_s, bps = field(sums, "seconds", "interval"), field(sums, "bits_per_second", "interval")
    # The warm-up that the test was told to omit.
    kept = np.flatnonzero([each.get("omitted") is not True for each in sums])
    if not len(kept):
        raise InputError("every interval is marked as omitted; run the test for longer")
    with located((kept + 1).tolist(), "interval"):
        return LinkTrace(duration_s[kept], bps[kept] / 1e6, file)


LINK_FORMATS: dict[str, Callable[[str, str], LinkTrace]] = {
    "csv": read_link_table,
    "pensieve": _pensieve,
    "mahimahi": _mahimahi,
    "ghent": _ghent,
    "sabre": _sabre,
    "raca": _raca,
    "iperf3": _iperf3,
}
