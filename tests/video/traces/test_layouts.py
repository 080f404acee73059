"""Other people's tables, read through the column mapping, and files that cannot be what they claim."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from rsma_gym.video.traces import LinkTrace, Viewing, read_head_traces, read_link_traces

TIME_S = np.arange(40) / 20
YAW, PITCH = 170 * np.sin(2 * TIME_S), 40 * np.sin(3 * TIME_S)
QUATERNION = Rotation.from_euler("YXZ", np.column_stack([YAW, -PITCH, PITCH / 2]), degrees=True).as_quat().T
ELSEWHERE = np.full(40, 1.7)  # a head's position in the room

MBPS = np.array([12.0, 0, 1300, 8])
SECONDS = np.array([2.0, 2, 2, 3])


def table(header, *columns, separator=","):
    rows = [header.split(), *zip(*columns, strict=True)] if header else zip(*columns, strict=True)
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


HEADS = {
    "positions": (table("", PITCH, TIME_S, YAW), {"columns": {"time_s": 1, "yaw_deg": 2, "pitch_deg": 0}}),
    "positions after text": (
        table("", ["Ada L"] * 40, TIME_S * 1000, YAW, PITCH, separator="\t"),
        {"columns": {"viewer": 0, "time_ms": 1, "yaw_deg": 2, "pitch_deg": 3}},
    ),
    "positions under a header": (
        table("t Y P", TIME_S, YAW, PITCH),
        {"columns": {"time_s": 0, "yaw_deg": 1, "pitch_deg": 2}},
    ),
    "frames": (table("frame yaw_deg pitch_deg", 1 + np.arange(40), YAW, PITCH), {"frame_rate": 20}),
    "frames beside times": (table("frame time_s yaw_deg pitch_deg", np.arange(40), TIME_S, YAW, PITCH), {}),
    "left and down": (table("time_s yaw_left_rad pitch_down_deg", TIME_S, -np.radians(YAW), -PITCH), {}),
    "left in degrees": (table("time_s yaw_left_deg pitch_rad", TIME_S, -YAW, np.radians(PITCH)), {}),
    "full turns": (table("time_s yaw_deg pitch_deg", TIME_S, YAW % 360, PITCH % 360), {}),
    "full turns, down, under swapped headings": (
        table("timestamp yaw pitch", TIME_S, np.radians(-PITCH % 360), np.radians(YAW % 360), separator=" "),
        {"columns": {"time_s": "timestamp", "yaw_rad": "pitch", "pitch_down_rad": "yaw"}},
    ),
    "fractions": (table("time_s x y", TIME_S, YAW / 360 + 0.5, 0.5 - PITCH / 180), {}),
    "quaternions beside a position": (table("time_s x y qx qy qz qw", TIME_S, ELSEWHERE, ELSEWHERE, *QUATERNION), {}),
    "mapped quaternions": (
        table("time_s w x y z", TIME_S, *np.roll(QUATERNION, 1, axis=0)),
        {"columns": {"qw": "w", "qx": "x", "qy": "y", "qz": "z"}},
    ),
    "angles beside a position": (table("time_s x y yaw_deg pitch_deg", TIME_S, ELSEWHERE, ELSEWHERE, YAW, PITCH), {}),
    "another zero": (table("time_s yaw_deg pitch_deg", TIME_S, YAW + 90, PITCH), {"yaw_offset_deg": -90}),
    "Unix milliseconds": (
        table("", *np.column_stack([1.7e12 + 1000 * TIME_S, np.radians(PITCH), np.radians(YAW % 360)]), separator=" "),
        {"format": "vidstr"},
    ),
}


@pytest.mark.parametrize("layout", HEADS)
def test_each_head_layout_gives_the_same_movement(write_trace, layout):
    text, arguments = HEADS[layout]
    (viewing,) = read_head_traces(write_trace(text), **arguments)
    found = [viewing.time_s - viewing.time_s[0], np.degrees(viewing.yaw), np.degrees(viewing.pitch)]
    assert_allclose(found, [TIME_S, YAW, PITCH], atol=1e-6)


def iperf3(*sums):
    return json.dumps({"start": {}, "intervals": [{"sum": each} for each in sums]})


SIZES, ENDS = MBPS * SECONDS * 125_000, SECONDS.cumsum()
LINKS = {
    "kbps": (table("time_ms kbps", 1000 * ENDS, 1000 * MBPS), {}),
    "durations": (table("duration_s bps", SECONDS, 1e6 * MBPS), {}),
    "bytes and durations": (table("duration_ms bytes", 1000 * SECONDS, SIZES), {}),
    "bytes at a repeated time": (table("time_s bytes", [*ENDS, 9], [*SIZES[:3], SIZES[3] - 5, 5]), {}),
    "a rate beside bytes": (table("time_s bytes mbps", ENDS, [1] * 4, MBPS), {}),
    "headings": (table("end rate mbps", ENDS, 1e6 * MBPS, [1] * 4), {"columns": {"time_s": "end", "bps": "rate"}}),
    "positions": (table("", 1000 * ENDS, 1000 * MBPS, separator=" "), {"columns": {"time_ms": 0, "kbps": 1}}),
    "pensieve": (table("", 1000 * ENDS, 1000 * MBPS), {"format": "pensieve", "columns": {"time_ms": 0, "kbps": 1}}),
    "iperf3": (
        iperf3(
            {"seconds": 1, "bits_per_second": 5, "omitted": True},
            *({"seconds": s, "bits_per_second": 1e6 * r, "omitted": False} for s, r in zip(SECONDS, MBPS, strict=True)),
        ),
        {"format": "iperf3"},
    ),
    "raca with idle rows": (
        table(
            "Timestamp DL_bitrate State",
            [f"2020.01.01_00.00.{second:02}" for second in (2, 4, 6, 8, 8, 10, 13)],
            [12_000, 0, 0, 0, 1_300_000, 0, 8000],
            "DDIIDID",
        ),
        {"format": "raca"},
    ),
}


@pytest.mark.parametrize("layout", LINKS)
def test_each_link_layout_gives_the_same_throughput(write_trace, layout):
    text, arguments = LINKS[layout]
    (trace,) = read_link_traces(write_trace(text), **arguments)
    assert_allclose([trace.duration_s, trace.mbps], [SECONDS, MBPS])


POSITIONS = {"time_s": 0, "yaw_deg": 1, "pitch_deg": 2}


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (table("time_s yaw_deg pitch_deg", TIME_S, np.radians(YAW), np.radians(PITCH)), {}, "look like radians"),
        (table("time_s yaw_rad pitch_rad", TIME_S, YAW, PITCH), {}, "check its unit"),
        ("time_s,yaw_rad,pitch_rad\n0,0,5\n1,0,7\n", {}, "line 3: pitch is"),
        (table("time_s yaw_deg pitch_deg", TIME_S * 1000, YAW, PITCH), {}, "median time step is 50 s"),
        (table("time_ms yaw_deg pitch_deg", TIME_S, YAW, PITCH), {}, "no headset is so fast"),
        (table("time_s yaw_deg pitch_deg", TIME_S, PITCH, YAW % 360), {}, "swapped with yaw"),
        (table("time_s x y", TIME_S, 960 + YAW, 480 + PITCH), {}, "line 2: x is 960"),
        (table("time_s qx qy qz qw", TIME_S, ELSEWHERE, *QUATERNION[1:]), {}, "line 2: (qx, qy, qz, qw) has length"),
        (HEADS["frames"][0], {}, "give head_frame_rate"),
        (HEADS["full turns"][0], {"frame_rate": 20}, "header with 'frame'"),
        (HEADS["full turns"][0], {"frame_rate": 0}, "head_frame_rate=0"),
        ("0,1,2\n", {"columns": POSITIONS, "frame_rate": 20}, "head_frame_rate has no effect"),
        ("0,1,2\n", {"columns": POSITIONS | {"yaw_deg": "Y"}}, "only headings, or only positions"),
        ("0,1,2\n", {"columns": {"time_s": 0, "yaw_deg": 1}}, "also needs a position for pitch_deg"),
        ("0,1,2\n", {"columns": POSITIONS | {"pitch_deg": -1}}, "positions from 0"),
        ("0,1,2\n", {"columns": POSITIONS | {"pitch_deg": 3}}, "4 or more cells"),
        ("0,?,2\n1,1,2\n", {"columns": POSITIONS}, "line 1: found '0,?,2'"),
        ("0,1,2\n1,1,2,5\n", {"columns": POSITIONS}, "line 2: found 4 cell"),
        ("0,1,2\n", {"columns": {"x": "a", "qx": "b"}}, "each quantity"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_doubtful_head_table_names_the_likely_cause(write_trace, refusal, text, arguments, cause):
    assert cause in refusal(read_head_traces, write_trace(text), **arguments)


@pytest.mark.parametrize(
    ("text", "arguments", "cause"),
    [
        (LINKS["positions"][0], {"format": "pensieve"}, 'link_columns={"time_ms": 0, "kbps": 1}'),
        (table("", 2000 * np.arange(99), [1] * 99), {"format": "pensieve"}, "median time step is 2000 s"),
        (table("duration_s mbps", 1000 * SECONDS, MBPS), {}, "median time step is 2000 s"),
        (table("time_s bytes", TIME_S, np.arange(40) ** 2), {}, "running total"),
        (table("time_s bytes", [1, 2, 2], [1, 9, -1]), {}, "line 4: bytes is -1"),
        (table("duration_s bytes", [1, -1], [1, 1]), {}, "line 3: the interval lasts -1 s"),
        (table("t rate", ENDS, MBPS), {}, "link_columns="),
        ("1\n", {"format": "mahimahi", "columns": {"time_ms": "t"}}, "applies to link_format=csv"),
        (iperf3(), {"format": "iperf3"}, "at least one record"),
        ("Timestamp,DL_bitrate,State\n2020.01.01_00.00.00,0,I\n", {"format": "raca"}, "idle throughout"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_doubtful_link_table_names_the_likely_cause(write_trace, refusal, text, arguments, cause):
    assert cause in refusal(read_link_traces, write_trace(text), **arguments)


def test_arrays_are_taken_as_they_are_but_turned_on_request():
    slow, long = Viewing([0, 60], [0.5, 3], [0, 0]), LinkTrace([3600], [5])
    assert read_head_traces(slow) == [slow] and read_link_traces(long) == [long]
    assert_allclose(read_head_traces(slow, yaw_offset_deg=90)[0].yaw, [0.5 + np.pi / 2, 3 - 1.5 * np.pi])


def sabre360(time_ms):
    """A head that turns by a tenth of a degree from one record to the next."""
    turns = Rotation.from_euler("Y", np.arange(len(time_ms))[:, None] / 10, degrees=True).as_quat().tolist()
    return json.dumps([{"time_ms": t, "quaternion": turn} for t, turn in zip(time_ms, turns, strict=True)])


@pytest.mark.parametrize("lead_in", [[], [25_100, 25_120], list(range(0, 1900, 20)), [10, 30, 50]])
def test_sabre360_starts_where_the_clock_restarts_and_faces_right(write_trace, lead_in):
    (viewing,) = read_head_traces(write_trace(sabre360([*lead_in, *range(10, 3000, 20)])), "sabre360")
    assert_allclose(viewing.time_s, np.arange(10, 3000, 20) / 1000)
    assert np.degrees(viewing.yaw[0]) == pytest.approx(90 + len(lead_in) / 10)


def test_sabre360_mends_a_late_stamp_but_refuses_a_second_recording(write_trace, refusal):
    time_ms = list(range(0, 3000, 20))
    (viewing,) = read_head_traces(write_trace(sabre360([*time_ms[:60], 1470, *time_ms[61:]])), "sabre360")
    assert_allclose(np.degrees(viewing.resample(0.2)[:, 0]), 90 + np.arange(15), atol=0.06)
    assert "record 151: time goes back" in refusal(read_head_traces, write_trace(sabre360(time_ms * 2)), "sabre360")
