"""Other people's tables, read through the column mapping, and files that cannot be what they claim."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from rsma_gym.video.settings import RecordingSettings
from rsma_gym.video.traces import LinkTrace, Viewing, read_head_traces, read_link_traces

TIME_S = np.arange(40) / 20
YAW, PITCH = 170 * np.sin(2 * TIME_S), 40 * np.sin(3 * TIME_S)
QUATERNION = Rotation.from_euler("YXZ", np.column_stack([YAW, -PITCH, PITCH / 2]), degrees=True).as_quat().T
UNITY = {"axes": "right,up,forward"}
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
    "microseconds": (table("time(µs) yaw_deg pitch_deg", TIME_S * 1e6, YAW, PITCH), {}),
    "nanoseconds": (table("time_ns yaw_deg pitch_deg", np.arange(40) * 50_000_000 + 10**12, YAW, PITCH), {}),
    "a comma after the first row": (
        table("", TIME_S, YAW, PITCH).replace("\n", ",\n", 1),
        {"columns": {"time_s": 0, "yaw_deg": 1, "pitch_deg": 2}},
    ),
    "left and down": (table("time_s yaw_left_rad pitch_down_deg", TIME_S, -np.radians(YAW), -PITCH), {}),
    "left in degrees": (table("time_s yaw_left_deg pitch_rad", TIME_S, -YAW, np.radians(PITCH)), {}),
    "full turns": (table("time_s yaw_deg pitch_deg", TIME_S, YAW % 360, PITCH % 360), {}),
    "full turns, down, under swapped headings": (
        table("timestamp yaw pitch", TIME_S, np.radians(-PITCH % 360), np.radians(YAW % 360), separator=" "),
        {"columns": {"time_s": "timestamp", "yaw_rad": "pitch", "pitch_down_rad": "yaw"}},
    ),
    "fractions": (table("time_s x y", TIME_S, YAW / 360 + 0.5, 0.5 - PITCH / 180), {}),
    "quaternions beside a position": (
        table("time_s x y qx qy qz qw", TIME_S, ELSEWHERE, ELSEWHERE, *QUATERNION),
        UNITY,
    ),
    "mapped quaternions": (
        table("time_s w x y z", TIME_S, *np.roll(QUATERNION, 1, axis=0)),
        {"columns": {"qw": "w", "qx": "x", "qy": "y", "qz": "z"}} | UNITY,
    ),
    "angles beside a position": (table("time_s x y yaw_deg pitch_deg", TIME_S, ELSEWHERE, ELSEWHERE, YAW, PITCH), {}),
    "another zero": (table("time_s yaw_deg pitch_deg", TIME_S, YAW + 90, PITCH), {"yaw_offset_deg": -90}),
    "e3po": (
        table("", *np.column_stack([1.7e12 + 1000 * TIME_S, np.radians(-PITCH), np.radians(YAW % 360)]), separator=" "),
        {"format": "e3po"},
    ),
}


@pytest.mark.parametrize("layout", HEADS)
def test_each_head_layout_gives_the_same_movement(write_trace, layout):
    text, arguments = HEADS[layout]
    (viewing,) = read_head_traces(write_trace(text), **arguments)
    found = [viewing.time_s - viewing.time_s[0], np.degrees(viewing.yaw), np.degrees(viewing.pitch)]
    assert_allclose(found, [TIME_S, YAW, PITCH], atol=1e-6)


SIZES, ENDS = MBPS * SECONDS * 125_000, SECONDS.cumsum()
LINKS = {
    "kbps": (table("time_ms kbps", 1000 * ENDS, 1000 * MBPS), {}),
    "microseconds": (table("time_us mbps", 1e6 * ENDS, MBPS), {}),
    "records under a key": (
        json.dumps({"city": "Ghent", "log": [{"time_s": t, "mbps": x} for t, x in zip(ENDS, MBPS, strict=True)]}),
        {},
    ),
    "durations": (table("duration_s bps", SECONDS, 1e6 * MBPS), {}),
    "bytes and durations": (table("duration_ms bytes", 1000 * SECONDS, SIZES), {}),
    "bytes at a repeated time": (table("time_s bytes", [*ENDS, 9], [*SIZES[:3], SIZES[3] - 5, 5]), {}),
    "a rate beside bytes": (table("time_s bytes mbps", ENDS, [1] * 4, MBPS), {}),
    "headings": (table("end rate mbps", ENDS, 1e6 * MBPS, [1] * 4), {"columns": {"time_s": "end", "bps": "rate"}}),
    "positions": (table("", 1000 * ENDS, 1000 * MBPS, separator=" "), {"columns": {"time_ms": 0, "kbps": 1}}),
    "pensieve": (table("", 1000 * ENDS, 1000 * MBPS), {"format": "pensieve", "columns": {"time_ms": 0, "kbps": 1}}),
    "megabytes": (table("duration_s MBps", SECONDS, MBPS / 8), {}),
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
        (table("time_s qx qy qz qw", TIME_S, ELSEWHERE, *QUATERNION[1:]), UNITY, "line 2: (qx, qy, qz, qw) has length"),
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


@pytest.mark.parametrize(("format", "other"), [("vidstr", "e3po"), ("e3po", "vidstr")])
def test_e3po_and_vidstr_name_each_other(write_trace, refusal, format, other):
    start = 1.6e12 if other == "e3po" else 0
    path = write_trace(f"{start} {start + 1} {start + 2}\n0.6 0.6 0.6\n0.5 0.5 0.5\n")
    assert f"set head_format={other}" in refusal(read_head_traces, path, format)
    assert_allclose(read_head_traces(path, other)[0].pitch, -0.6 if other == "e3po" else 0.6)


def test_a_sign_is_part_of_a_heading(write_trace, refusal):
    columns = {"time_s": "t", "yaw_deg": "-Y", "pitch_deg": "P"}
    assert "yaw_left_deg" in refusal(read_head_traces, write_trace("t,Y,P\n0,40,25\n"), columns=columns)
    assert "header with 'yaw_deg'" in refusal(read_head_traces, write_trace("time_s,-yaw_deg,pitch_deg\n0,40,25\n"))
    (viewing,) = read_head_traces(write_trace("t,Y,-Y,P\n0,-40,40,25\n"), columns=columns)
    assert_allclose(np.degrees(viewing.yaw), [40])


@pytest.mark.parametrize("axes", ["forward,left,up", "forward,right,up", "right,up,back", "down,back,left"])
def test_a_quaternion_turns_the_forward_direction_of_its_own_axes(write_trace, axes):
    rotations, ways = Rotation.from_quat(np.random.default_rng(0).normal(size=(40, 4))), axes.split(",")
    right, up, forward = (
        np.array([(way == ours) - (way == opposite) for way in ways], float)
        for ours, opposite in (("right", "left"), ("up", "down"), ("forward", "back"))
    )
    (viewing,) = read_head_traces(write_trace(table("time_s qx qy qz qw", TIME_S, *rotations.as_quat().T)), axes=axes)
    gaze = rotations.apply(forward)
    assert_allclose([viewing.yaw, viewing.pitch], [np.arctan2(gaze @ right, gaze @ forward), np.arcsin(gaze @ up)])


def test_a_table_of_quaternions_must_name_its_axes(write_trace, refusal):
    level = write_trace("time_s qw qx qy qz\n0 0.866025 0 0.5 0\n0.1 0.866025 0 0.5 0\n")
    assert "give head_axes" in refusal(read_head_traces, level)
    assert_allclose(np.degrees(read_head_traces(level, **UNITY)[0].yaw), 60, atol=1e-3)
    assert_allclose(np.degrees(read_head_traces(level, axes="right,up,back")[0].yaw), -60, atol=1e-3)
    path = write_trace("time_s qw qx qy qz\n0 0.866025 0 0 0.5\n0.1 0.866025 0 0 0.5\n")
    assert_allclose(np.degrees(read_head_traces(path, axes="forward,left,up")[0].yaw), -60, atol=1e-3)
    assert_allclose(read_head_traces(path, axes="right,up,forward")[0].yaw, 0)
    assert "at right angles" in refusal(read_head_traces, path, axes="up,down,left")
    assert "no effect" in refusal(read_head_traces, path, columns={"yaw_deg": "qx"}, axes="forward,left,up")


def test_a_head_that_bends_past_the_pole_looks_the_other_way(write_trace):
    down = [330, 310, 290, 275, 255, 275, 300, 330]
    (viewing,) = read_head_traces(write_trace(table("time_s yaw_deg pitch_down_deg", TIME_S[:8], [20] * 8, down)))
    assert_allclose(np.degrees(viewing.pitch), [30, 50, 70, 85, 75, 85, 60, 30])
    assert_allclose(np.degrees(viewing.yaw), [20, 20, 20, 20, -160, 20, 20, 20])


@pytest.mark.parametrize("format", ["csv", "vidstr", "avtrack360"])
def test_a_headset_that_is_taken_off_spoils_no_viewing(write_trace, format):
    time_s, yaw, pitch = np.arange(600) / 30, np.full(600, 20.0), np.zeros(600)
    pitch[590:593] = -100, -150, -105
    records = [{"sec": t, "yaw": 20, "pitch": -up} for t, up in zip(time_s, pitch, strict=True)]
    texts = {
        "csv": table("time_s yaw_deg pitch_deg", time_s, yaw, pitch),
        "vidstr": table("", *np.column_stack([time_s, np.radians(pitch), np.radians(yaw)]), separator=" "),
        "avtrack360": json.dumps({"data": [{"pitch_yaw_roll_data_hmd": records}]}),
    }
    (viewing,) = read_head_traces(write_trace(texts[format]), format)
    assert_allclose(np.degrees(viewing.pitch[589:594]), [0, -80, -30, -75, 0])
    assert_allclose(np.degrees(viewing.yaw[589:594]), [20, -160, -160, -160, 20])


@pytest.mark.parametrize(
    ("time_s", "yaw", "pitch"),
    [(TIME_S * 1000, YAW, PITCH), (TIME_S / 1000, YAW, PITCH), (TIME_S, YAW / 50, PITCH / 50), (TIME_S, PITCH, YAW)],
)
def test_a_doubt_about_a_head_can_be_answered(write_trace, refusal, time_s, yaw, pitch):
    path = write_trace(table("time_s yaw_deg pitch_deg", time_s, yaw, pitch))
    assert "set head_trust_units=True" in refusal(read_head_traces, path)
    (viewing,) = RecordingSettings(head_trust_units=True).read_heads(path)
    assert_allclose([viewing.time_s, np.sin(viewing.pitch)], [time_s, np.sin(np.radians(pitch))], atol=1e-9)


@pytest.mark.parametrize(
    ("text", "mbps"),
    [
        (table("duration_ms bytes", [1000] * 25, 1e6 * np.arange(40, 65)), np.arange(320, 513, 8)),
        (table("time_s mbps", 1000 * ENDS, MBPS), MBPS),
    ],
    ids=["rising bytes", "long steps"],
)
def test_a_doubt_about_a_link_can_be_answered(write_trace, refusal, text, mbps):
    path = write_trace(text)
    assert "set link_trust_units=True" in refusal(read_link_traces, path)
    assert_allclose(RecordingSettings(link_traces=path, link_trust_units=True).read_links()[0].mbps, mbps)


@pytest.mark.parametrize("pause_s", [30, 1980, 200_000])
def test_a_pause_in_a_table_must_be_skipped_or_kept(write_trace, refusal, pause_s):
    columns = np.append(np.arange(1, 21), 20 + pause_s + np.arange(21)), [100] * 20 + [900] + [100] * 20
    path = write_trace(table("time_s mbps", *columns))
    assert f"line 22: this row follows a pause of {pause_s:,}.0 s; set link_pauses=skip" in refusal(
        read_link_traces, path
    )
    (trace,) = RecordingSettings(link_traces=path, link_pauses="skip").read_links()
    assert_allclose([trace.duration_s, trace.mbps], [[1] * 41, columns[1]])
    if pause_s < 86_400:
        assert read_link_traces(path, pauses="keep")[0].duration_s[20] == pause_s
        assert read_link_traces(write_trace(table("", *columns)), "pensieve")[0].duration_s[20] == pause_s
