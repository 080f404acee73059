"""The output of `iperf3 --json` or `--json-stream`."""

from typing import Any

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.errors import LayoutError, among, located
from rsma_gym.tables.records import as_list, field, json_values, member
from rsma_gym.video.traces.link_trace import LinkTrace


def read_iperf3(text: str, file: str) -> LinkTrace:
    """What arrived in each interval after the warm-up. Of a test in both directions, the download."""
    start, reports = _test(text)
    at_server = "accepted_connection" in start
    sums = [_download(report, at_server, f"interval {number}") for number, report in enumerate(reports, 1)]
    duration_s, bps = field(sums, "seconds", "interval"), field(sums, "bits_per_second", "interval")
    is_udp = member(start.get("test_start", {"protocol": ""}), "protocol", "test_start") == "UDP"
    # Old versions do not say who sent, but only a receiver knows the jitter.
    if is_udp and sums[0].get("sender", "jitter_ms" not in sums[0]):
        raise InputError(
            "this is the log of a UDP sender, which counts lost packets too; give the receiver's log, "
            "which is the client's if it runs with --reverse"
        )
    kept = np.flatnonzero([each.get("omitted") is not True for each in sums])
    if not len(kept):
        raise InputError("every interval is marked as omitted; run the test for longer")
    if first := kept[0]:
        # The clock and the count of bytes restart after the warm-up, but some versions time this interval from before.
        counted_s = field(sums, "end", "interval")[first]
        if 0 < counted_s < duration_s[first]:
            duration_s[first], bps[first] = counted_s, bps[first] * duration_s[first] / counted_s
    with located(range(1, len(sums) + 1), "interval"), among(kept):
        return LinkTrace(duration_s[kept], bps[kept] / 1e6, file)


def _test(text: str) -> tuple[dict[str, Any], list[Any]]:
    """The description of the file's one test, and its reports."""
    if not text.lstrip().startswith("{"):
        raise LayoutError("line 1: expected a JSON object, so run iperf3 with --json")
    values = json_values(text)
    if "event" in values[0]:
        events = [member(each, "data", f"event {number}") for number, each in enumerate(values, 1)]
        starts = [each["data"] for each in values if each.get("event") == "start"]
        reports = [data for data in events if isinstance(data, dict) and _is_report(data)]
    else:
        starts = [values[0].get("start"), *values[1:]]
        reports = member(values[0], "intervals", "top level")
    if len(starts) > 1:
        raise InputError(f"the file holds {len(starts)} tests; give each its own file")
    return starts[0] if starts and isinstance(starts[0], dict) else {}, as_list(reports, "intervals")


def _is_report(data: dict[str, Any]) -> bool:
    """The closing summary may have a sum too, but that has no place in or after the warm-up."""
    return isinstance(data.get("sum"), dict) and "omitted" in data["sum"]


def _download(report: Any, at_server: bool, place: str) -> Any:
    """A report's sum. With both directions, versions differ in which they call so, and the streams are added anew."""
    total = member(report, "sum", place)
    streams = as_list(report.get("streams") or [total], place)
    down = [each for each in streams if isinstance(each, dict) and each.get("sender") is at_server]
    if len(down) in (0, len(streams)):
        return total
    return down[0] | {"bits_per_second": float(field(down, "bits_per_second", f"{place}, stream").sum())}
