"""The logs of iperf3, in its several versions and modes."""

import json

import pytest
from numpy.testing import assert_allclose

from rsma_gym.video.traces import read_link_traces


def interval(mbps, end=1, seconds=1, **others):
    return {"end": end, "seconds": seconds, "bits_per_second": 1e6 * mbps, "omitted": False} | others


def log(reports, protocol="TCP", **start):
    return json.dumps({"start": {"test_start": {"protocol": protocol}} | start, "intervals": reports}, indent=1)


def stream(reports):
    events = [("start", {}), *(("interval", each) for each in reports), ("end", {"sum": {"seconds": 2}})]
    return "".join(json.dumps({"event": event, "data": data}) + "\n" for event, data in events)


UP, DOWN, HALF = interval(20, sender=True), interval(400, sender=False), interval(200, sender=False)
BOTH = {"streams": [UP, HALF, HALF], "sum": UP, "sum_bidir_reverse": DOWN}
WARM_UP = {"sum": interval(7, omitted=True)}
LOGS = {
    "an upload": (log([{"streams": [UP], "sum": UP}] * 2), 20),
    "both ways": (log([BOTH] * 2), 400),
    "both ways, with two sums of one name": (log([BOTH] * 2).replace("sum_bidir_reverse", "sum"), 400),
    "both ways, at the server": (log([BOTH] * 2, accepted_connection={}), 20),
    "UDP at the receiver": (log([{"sum": DOWN}] * 2, "UDP"), 400),
    "UDP both ways": (log([BOTH] * 2, "UDP"), 400),
    "UDP at an old receiver": (log([{"sum": interval(9, jitter_ms=1)}] * 2, "UDP"), 9),
    "a warm-up": (log([WARM_UP, {"sum": interval(10)}, {"sum": interval(10, end=2)}]), 10),
    "timed from the warm-up": (log([WARM_UP, {"sum": interval(5, seconds=2)}, {"sum": interval(10, end=2)}]), 10),
    "a stream": (stream([{"streams": [], "sum": interval(300)}] * 2), 300),
}


@pytest.mark.parametrize("name", LOGS)
def test_each_log_gives_what_arrived(write_trace, name):
    text, mbps = LOGS[name]
    (trace,) = read_link_traces(write_trace(text), "iperf3")
    assert_allclose([trace.duration_s, trace.mbps], [[1, 1], [mbps, mbps]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (log([{"sum": UP}], "UDP"), "give the receiver's log"),
        (log([{"sum": interval(9)}], "UDP"), "give the receiver's log"),
        ("[  5]   0.00-1.00   sec  25.0 MBytes   210 Mbits/sec\n", "run iperf3 with --json"),
        (log([]), "at least one record"),
        (log([WARM_UP]), "every interval is marked as omitted"),
        (log([WARM_UP, {"sum": interval(-1)}]), "interval 2: throughput is -1"),
        (log([BOTH]) * 2, "holds 2 tests"),
        (stream([BOTH]) * 2, "holds 2 tests"),
    ],
    ids=lambda value: value[:20],
)
def test_a_log_that_cannot_serve_says_what_would(write_trace, refusal, text, cause):
    assert cause in refusal(read_link_traces, write_trace(text), "iperf3")
