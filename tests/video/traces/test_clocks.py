"""Recorders' clocks that restart or slip, and files that hold two recordings."""

import itertools
import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from rsma_gym.tables.clocks import rows_in_order
from rsma_gym.video.traces import read_head_traces, read_link_traces

TIME_MS = list(range(10, 16_000, 20))


@pytest.fixture(params=["sabre360", "csv"])
def read(request, write_trace):
    """Reads a head that turns from a yaw of 90° by a hundredth of a degree in each record."""

    def read(time_ms):
        turned = np.arange(len(time_ms)) / 100
        if request.param == "csv":
            rows = (f"{t},{90 + turn},0\n" for t, turn in zip(time_ms, turned, strict=True))
            text = "time_ms,yaw_deg,pitch_deg\n" + "".join(rows)
        else:
            turns = Rotation.from_euler("Y", turned[:, None], degrees=True).as_quat().tolist()
            text = json.dumps([{"time_ms": t, "quaternion": turn} for t, turn in zip(time_ms, turns, strict=True)])
        (viewing,) = read_head_traces(write_trace(text), request.param)
        return viewing

    return read


@pytest.mark.parametrize("lead_in", [[], [7500, 7500], [25_100, 25_120], list(range(0, 2500, 50)), [10, 30, 50]])
def test_a_viewing_starts_where_the_clock_restarts(read, lead_in):
    viewing = read([*lead_in, *TIME_MS])
    assert_allclose(viewing.time_s * 1000, TIME_MS)
    assert np.degrees(viewing.yaw[0]) == pytest.approx(90 + len(lead_in) / 100)


@pytest.mark.parametrize("stamps", [[1470], [1960], [9e7, 9e7], [0], [500, 520], [1450] * 4])
def test_a_slip_moves_no_other_sample(read, stamps):
    viewing = read([*TIME_MS[:60], *stamps, *TIME_MS[60 + len(stamps) :]])
    assert_allclose(np.degrees(viewing.resample(0.2)[:, 0]), 90 + np.arange(80) / 10, atol=0.03)


def test_a_clock_that_slips_back_and_goes_on_loses_only_the_overlap(read):
    viewing = read([*TIME_MS[:400], *(t - 330 for t in TIME_MS[400:])])
    assert np.ptp(viewing.time_s) == pytest.approx(15.98 - 0.33) and len(viewing.time_s) == 800 - 16


@pytest.mark.parametrize("seed", range(10))
def test_no_more_rows_could_be_kept(seed):
    muddle = np.random.default_rng(seed).integers(100, 106, 9)
    time_s = np.concatenate([np.arange(100), muddle]) / 100
    choices = (each for n in range(10) for each in itertools.combinations(muddle, n))
    most = max(len(each) for each in choices if list(each) == sorted(each))
    rows = rows_in_order(time_s, "")
    assert len(rows) == 100 + most and (np.diff(rows) > 0).all() and (np.diff(time_s[rows]) >= 0).all()


@pytest.mark.parametrize(("key", "amount"), [("mbps", 8), ("bytes", 1e6)])
@pytest.mark.parametrize("time_s", [[*range(20), 900, *range(21, 40)], [*range(20), *np.arange(17.5, 40)]])
def test_a_stray_row_changes_no_throughput(write_trace, key, amount, time_s):
    (trace,) = read_link_traces(write_trace(f"time_s,{key}\n" + "".join(f"{t},{amount}\n" for t in time_s)))
    assert len(trace.mbps) < len(time_s)
    assert_allclose(trace.mbps, 8)


MIXED = {
    "one after the other": TIME_MS * 2,
    "a short one last": TIME_MS + TIME_MS[:100],
    "a whole viewing before a far longer one": TIME_MS + list(range(10, 160_000, 20)),
    "taking turns": [t + offset for t in TIME_MS for offset in (0, 200)],
    "taking turns far apart": [t + offset for t in TIME_MS for offset in (0, 5000)],
    "overlapping": TIME_MS + [t + 12_000 for t in TIME_MS],
}


@pytest.mark.parametrize("mix", MIXED)
def test_two_viewers_in_one_file_are_refused(read, refusal, mix):
    message = refusal(read, MIXED[mix])
    assert "its own file" in message and "sort" not in message


def test_rows_from_newest_to_oldest_are_named_as_such(read, refusal):
    assert "reverse them" in refusal(read, TIME_MS[::-1])


def test_an_infinite_time_is_no_lead_in(read, refusal):
    assert "finite number" in refusal(read, [float("inf"), *TIME_MS])


def test_an_error_after_a_lead_in_names_its_own_line(write_trace, refusal):
    rows = ["70,900", *(f"{t},5" for t in range(9))]
    (trace,) = read_link_traces(write_trace("\n".join(["time_s,mbps", *rows])))
    assert trace.mbps.tolist() == [5] * 9
    assert "line 12: throughput" in refusal(read_link_traces, write_trace("\n".join(["time_s,mbps", *rows, "9,-1"])))
