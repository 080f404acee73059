"""One parser per published throughput format. Each takes a file's text and name."""

from collections.abc import Callable

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.columns import MappedTable
from rsma_gym.tables.errors import located, require, require_whole
from rsma_gym.tables.headers import named_table, plain_table
from rsma_gym.tables.records import field, json_records
from rsma_gym.tables.samples import require_span
from rsma_gym.video.traces.link_trace import LinkTrace
from rsma_gym.video.traces.links.iperf3 import read_iperf3
from rsma_gym.video.traces.links.table import from_sizes, from_timestamps

_PACKET_MEGABITS = 1500 * 8 / 1e6
_COUNT_ADVICE = "0 or more; check the row and link_format"


def pensieve_table(text: str) -> MappedTable:
    """This format is read on as any table is, since other data sets have its layout in other units."""
    columns = {"time in s": 0, "Mbit/s": 1}
    table = plain_table(text, list(columns))
    time_s, mbps = table.numbers(columns)
    return MappedTable({"time_s": time_s, "mbps": mbps}, {}, table.lines)


def _mahimahi(text: str, file: str) -> LinkTrace:
    table = plain_table(text, ["time in ms"])
    (time_ms,) = table.numbers({"time in ms": 0})
    with located(table.lines):
        require_whole(time_ms, "time in ms", _COUNT_ADVICE)
        require(
            np.diff(time_ms, prepend=0) >= 0,
            lambda i: (
                f"time goes back from {time_ms[i - 1]:.0f} ms to {time_ms[i]:.0f} ms; "
                "expected packets in order, so give each trace its own file, or check link_format"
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
        return from_sizes(duration_ms, size, file)


def _sabre(text: str, file: str) -> LinkTrace:
    records = json_records(text)
    duration_ms, kbps = field(records, "duration_ms"), field(records, "bandwidth_kbps")
    with located(range(1, len(records) + 1), "record"):
        return LinkTrace(duration_ms / 1000, kbps / 1000, file)


def _raca(text: str, file: str) -> LinkTrace:
    table, positions = named_table(text, [["Timestamp"], ["DL_bitrate"]], "keep the header as published", ["State"])
    idle = np.char.upper(table.text(positions.pop("State"))) == "I" if "State" in positions else None
    if idle is not None and idle.all():
        raise InputError("every row has State I, so the link was idle throughout; move the file away")
    time_s = table.dates("Timestamp", positions.pop("Timestamp"))
    (kbps,) = table.numbers(positions)
    with located(table.lines, table.unit):
        return from_timestamps(time_s, kbps / 1000, file, "keep", idle)


LINK_FORMATS: dict[str, Callable[[str, str], LinkTrace]] = {
    "mahimahi": _mahimahi,
    "ghent": _ghent,
    "sabre": _sabre,
    "raca": _raca,
    "iperf3": read_iperf3,
}
