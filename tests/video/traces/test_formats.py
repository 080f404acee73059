"""Known motion and throughput, written in each format and read back."""

import json
from datetime import datetime, timedelta

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from rsma_gym.video.traces import read_head_traces, read_link_traces


def rows(*columns, separator=","):
    return "".join(separator.join(map(str, row)) + "\n" for row in zip(*columns, strict=True))


def head_files(time_s, yaw, pitch):
    rotation = Rotation.from_euler("YXZ", np.column_stack([yaw, -pitch, np.full(len(yaw), 0.3)]))
    samples = [
        {"sec": t, "yaw": np.degrees(y), "pitch": -np.degrees(p), "roll": 0}
        for t, y, p in zip(time_s, yaw, pitch, strict=True)
    ]
    # Sabre360 shows the forward direction at yaw +90°.
    poses = zip(time_s, (Rotation.from_euler("Y", -np.pi / 2) * rotation).as_quat() * 1.01, strict=True)
    return {
        "csv": "time_ms,pitch_deg,yaw_rad\n" + rows(time_s * 1000, np.degrees(pitch), yaw),
        "salient360": "# Idx, longitude, latitude, start timestamp\n"
        + rows(range(len(yaw)), np.degrees(yaw) / 360 + 0.5, 0.5 - np.degrees(pitch) / 180, time_s * 1000),
        "vidstr": rows(*np.column_stack([time_s, pitch, yaw + 2 * np.pi]), separator=" "),
        "avtrack360": json.dumps({"data": [{"filename": "a.mp4", "pitch_yaw_roll_data_hmd": samples}]}),
        "nasrabadi": rows(time_s, *rotation.inv().as_quat().T, *rotation.apply([0, 0, 1]).T),
        "sabre360": json.dumps([{"time_ms": t * 1000, "quaternion": q.tolist()} for t, q in poses]),
    }


def link_files(duration_s, packets_per_ms):
    ends_s, mbps = np.cumsum(duration_s), packets_per_ms * 12
    stamps = [f"{datetime(2020, 2, 29, 23, 59, 55) + timedelta(seconds=int(t)):%Y.%m.%d_%H.%M.%S}" for t in ends_s]
    unknown = ["NOFIX"] * len(mbps)
    intervals = zip(duration_s.tolist(), mbps.tolist(), strict=True)
    return {
        "csv": "time_s,mbps\n" + rows(ends_s, mbps),
        "pensieve": rows(ends_s, mbps, separator="\t"),
        "mahimahi": rows(np.repeat(np.arange(ends_s[-1] * 1000) + 1, np.repeat(packets_per_ms, duration_s * 1000))),
        "ghent": rows(
            ends_s, ends_s * 1000, unknown, unknown, mbps * duration_s * 125_000, duration_s * 1000, separator=" "
        ),
        "sabre": json.dumps([{"duration_ms": s * 1000, "bandwidth_kbps": rate * 1000} for s, rate in intervals]),
        "raca": "Timestamp,RSSI,DL_bitrate\n" + rows(stamps, ["-"] * len(mbps), mbps * 1000),
    }


def motion(seed):
    rng = np.random.default_rng(seed)
    return np.cumsum(rng.uniform(0.01, 0.3, 20)), rng.uniform(-np.pi, np.pi, 20), rng.uniform(-1.57, 1.57, 20)


def throughput(seed):
    # The first interval is the typical one and the last carries packets, so every format can express it.
    rng = np.random.default_rng(seed)
    return np.append(1, rng.permutation([1, 1, 1, 2, 3])), np.append(rng.integers(0, 3, 5), 1)


@pytest.mark.parametrize("seed", range(5))
def test_head_formats_round_trip(write_trace, seed):
    for format, text in head_files(*motion(seed)).items():
        (viewing,) = read_head_traces(write_trace(text), format)
        assert_allclose([viewing.time_s, viewing.yaw, viewing.pitch], motion(seed), atol=1e-9, err_msg=format)


@pytest.mark.parametrize("seed", range(5))
def test_link_formats_round_trip(write_trace, seed):
    duration_s, packets_per_ms = throughput(seed)
    expected = np.repeat(packets_per_ms * 12, duration_s * 5)
    for format, text in link_files(duration_s, packets_per_ms).items():
        (trace,) = read_link_traces(write_trace(text), format)
        assert_allclose(trace.resample(0.2), expected, atol=1e-7, err_msg=format)


def test_no_format_is_read_as_another(write_trace, refusal):
    heads, links = head_files(*motion(0)), link_files(*throughput(0))
    for text in [*heads.values(), *links.values()]:
        path = write_trace(text)
        for read, files in ((read_head_traces, heads), (read_link_traces, links)):
            for format in files:
                if files[format] != text:
                    assert str(path) in refusal(read, path, format)


def test_a_viewer_column_separates_interleaved_viewers(write_trace):
    path = write_trace("viewer,time_s,yaw_rad,pitch_rad\nb,0,1,0\na,0,-1,0\nb,1,2,0\na,1,-2,0\n")
    found = [(viewing.file, viewing.viewer, viewing.yaw.tolist()) for viewing in read_head_traces(path)]
    assert found == [(str(path), "b", [1, 2]), (str(path), "a", [-1, -2])]


@pytest.mark.parametrize("reverse", [False, True])
def test_columns_map_other_headings(write_trace, reverse):
    columns = {"time_ms": "t", "yaw_deg": "Y", "viewer": "who"}
    if reverse:
        columns = {theirs: ours for ours, theirs in columns.items()}
    path = write_trace("Who,T,y,Y,pitch_rad,time_s\nA,0,7,90,0.5,8\nA,500,7,45,0.25,9\n")
    (viewing,) = read_head_traces(path, columns=columns)
    assert viewing.viewer == "A"
    assert_allclose([viewing.time_s, viewing.yaw, viewing.pitch], [[0, 0.5], [np.pi / 2, np.pi / 4], [0.5, 0.25]])


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"yaw": "Y"}, "yaw_deg, yaw_rad"),
        ("yaw_deg=Y", "expected a mapping"),
        ({"yaw_deg": "Y", "yaw_rad": "P"}, "each quantity"),
        ({"yaw_deg": "Y", "pitch_deg": "y"}, "one column as two"),
        ({"yaw_deg": "Y", "pitch_deg": "Q"}, "header with 'Q'"),
        ({"yaw_deg": "Y", "pitch_deg": "P", "viewer": "who"}, "header with 'who'"),
    ],
)
def test_bad_columns_are_refused(write_trace, refusal, columns, cause):
    assert cause in refusal(read_head_traces, write_trace("time_s,Y,P\n0,1,2\n"), columns=columns)


def test_vidstr_viewers_may_stop_early(write_trace):
    first, second = read_head_traces(write_trace("0 1 2\n0 0 0\n1 1 1\n0 0\n2 2\n"), "vidstr")
    assert (first.yaw.tolist(), second.yaw.tolist(), second.time_s.tolist()) == ([1, 1, 1], [2, 2], [0, 1])


def test_a_rate_covers_the_interval_before_it_and_repeats_are_averaged(write_trace):
    (trace,) = read_link_traces(write_trace("time_ms,mbps\n0,1\n2000,2\n2000,4\n4000,0\n9000,5\n"))
    assert (trace.duration_s.tolist(), trace.mbps.tolist()) == ([2, 2, 2, 5], [1, 3, 0, 5])


def test_mahimahi_counts_every_packet_and_keeps_gaps_empty(write_trace):
    (trace,) = read_link_traces(write_trace("0\n0\n200\n600\n"), "mahimahi")
    assert_allclose(trace.resample(0.2), [0.18, 0, 0.06], atol=1e-12)


def test_ghent_keeps_the_bytes_of_a_row_that_took_no_time(write_trace):
    (trace,) = read_link_traces(write_trace("1 1 0 0 125000 1000\n1 1 0 0 250000 0\n2 2 0 0 0 500\n"), "ghent")
    assert (trace.duration_s.tolist(), trace.mbps.tolist()) == ([1, 0.5], [3, 0])


HEADER = "time_s,yaw_deg,pitch_deg\n"


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        ("csv", "Title\ntime_s,yaw,pitch_deg\n0,0,0\n", "line 2: found 'time_s,yaw,pitch_deg'"),
        ("csv", "time_s,time_ms,yaw_deg,pitch_deg\n0,0,0,0\n", "line 1: columns 'time_s' and 'time_ms'"),
        ("csv", HEADER + "0,0,0\n\n1,0,91\n", "line 4: pitch is 91°"),
        ("csv", HEADER + "0,0,0\n1,0,0\n0,0,0\n", "line 4: time goes back"),
        ("csv", HEADER + "0,0,0\n0,120,0\n1,0,0\n", "line 2: samples that share this time"),
        ("csv", HEADER + "0,0,0\n90000,0,0\n", "line 3: 90000 s after the start is past the limit"),
        ("csv", f"viewer,{HEADER}a,0,0,0\n,1,0,0\n", "line 3: viewer is empty"),
        ("csv", f"viewer,{HEADER}a,0,0,0\na,1,0,0\nTotal,1,0,0\n", "line 4: this is the only row"),
        ("salient360", "Idx,longitude,latitude,start timestamp\n0,120,0.5,0\n", "line 2: longitude is 120"),
        ("vidstr", "0 1 2\n0 0 0\n", "a pitch line and a yaw line"),
        ("vidstr", "0 1 2\n0 0 0\n0 0\n", "line 2: found 3 pitches, then 2 yaws"),
        ("vidstr", "0 1 2\n0 0 3\n0 0 0\n", "line 2, value 3: pitch"),
        ("nasrabadi", "0,0,0,0,1,0,0,0\n", "line 1: (vx, vy, vz) has length 0"),
        ("avtrack360", '{"data": [{"pitch_yaw_roll_data_hmd": [{"sec": 0}]}]}', "video 1, record 1: found"),
        ("sabre360", '[{"time_ms": 0, "quaternion": [0, 0, 0, 0]}]', "record 1: quaternion is"),
        ("sabre360", '[{"time_ms": 0, "quaternion": [0, 0, 1]}]', "a list of 4 numbers"),
    ],
)
def test_bad_head_files_name_the_place_and_cause(write_trace, refusal, format, text, cause):
    assert cause in refusal(read_head_traces, write_trace(text), format)


@pytest.mark.parametrize(
    ("format", "text", "cause"),
    [
        ("csv", "time_s,mbps\n0,1\n1,9\n1,-1\n", "line 4: throughput is -1"),
        ("csv", "time_s,mbps\n0,1\n", "line 2: the only time"),
        ("pensieve", "time_ms,kbps\n0,1\n1000,2\n", "line 1: found 'time_ms,kbps'"),
        ("pensieve", "# time_ms kbps\n0 1\n1000 2\n", "this format has no header"),
        ("pensieve", "time (ms)\trate (kbps)\n0\t1\n1000\t2\n", "this format has no header"),
        ("pensieve", "#N/A 1\n1 1\n2 2\n", "line 1: found '#N/A 1'"),
        ("mahimahi", "5\n4\n", "line 2: time goes back"),
        ("mahimahi", "0.5\n", "whole number"),
        ("mahimahi", "0\n0\n", "the last time is 0 ms"),
        ("mahimahi", "1\n1700000000000\n", "line 2: 1.7e+09 s after the start"),
        ("ghent", "1 1 0 0 -5 1000\n", "line 1: bytes is -5"),
        ("sabre", "[]", "at least one record"),
        ("sabre", '[\n{"duration_ms": 1', "line 2: found the end"),
        ("sabre", '[{"duration_ms": 1, "bandwidth_kbps": true}]', "record 1: bandwidth_kbps is True"),
        ("sabre", '[{"duration_ms": 1, "bandwidth_kbps": NaN}]', "record 1: mbps is nan"),
        ("raca", "Timestamp,DL_bitrate\n2020.01.01_00.00.00,-\n", "line 2: DL_bitrate is '-'"),
        ("raca", "Timestamp,DL_bitrate\n01/02/2020,1\n", "line 2: Timestamp is '01/02/2020'"),
    ],
)
def test_bad_link_files_name_the_place_and_cause(write_trace, refusal, format, text, cause):
    assert cause in refusal(read_link_traces, write_trace(text), format)
