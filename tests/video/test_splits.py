"""Who watched what, and the division into a training and a test part."""

import hashlib
import json
from itertools import product

import gymnasium as gym
import numpy as np
import pytest

from rsma_gym.access import describe
from rsma_gym.streaming import LinkTrace, Viewing, read_head_traces, train_test_split
from rsma_gym.tables.parts import trace_names
from rsma_gym.video.names import viewing_names
from rsma_gym.video.splits import Split

ROWS = "time_s,yaw_rad,pitch_rad\n0,0,0\n1,1,0\n"
AVTRACK = {"data": [{"filename": "6.mp4", "pitch_yaw_roll_data_hmd": [{"sec": 0, "yaw": 0, "pitch": 0}]}]}
VIEWINGS = [Viewing([0, 1], [0, 1], [0, 0], viewer=f"u{u}", video=f"v{v}") for v, u in product(range(4), range(8))]
TRACES = [LinkTrace([1, 1], [900, 1000 + n], f"logs/{n}.log") for n in range(4)]


@pytest.mark.parametrize(
    ("path", "text", "arguments", "names"),
    [
        ("cows/ada.csv", ROWS, {}, ["cows/ada"]),
        ("cows/heads/ada.csv", ROWS, {}, ["cows/ada"]),
        ("ada/cows.csv", ROWS, {"names": "{viewer}/{video}"}, ["cows/ada"]),
        ("a/red_cows_user7_raw.csv", ROWS, {"names": "{video}_user{viewer}_*.csv"}, ["red_cows/7"]),
        ("cows.csv", "viewer,time_s,x,y\nada,0,0,0\nada,1,0,0\n", {}, ["cows/ada"]),
        ("ada.csv", "video,time_s,x,y\nb,0,0,0\nb,1,0,0\nc,0,0,0\nc,1,0,0\n", {}, ["b/ada", "c/ada"]),
        ("cows.txt", "0 1 2\n" + "0 0 0\n" * 4, {"format": "vidstr"}, ["cows/0", "cows/1"]),
        ("ada.json", json.dumps(AVTRACK), {"format": "avtrack360"}, ["6.mp4/ada"]),
        ("ADA_10.csv", "0,0,0,0,1,0,0,1\n", {"format": "nasrabadi"}, ["10/ADA"]),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "",
)
def test_a_viewing_names_its_video_and_viewer(tmp_path, path, text, arguments, names):
    (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / path).write_text(text)
    assert viewing_names(read_head_traces(tmp_path, **arguments)) == names


def test_a_pattern_must_fit(write_trace, refusal):
    assert "each once" in refusal(read_head_traces, write_trace(ROWS), names="{user}/{video}")
    assert "does not end as head_names says" in refusal(read_head_traces, write_trace(ROWS), names="user{viewer}")


def test_different_recordings_have_different_names():
    files = ["a/bus/1.log", "a/car/1.log", "a/car/2.log", "a/car/2.log", ""]
    assert trace_names([LinkTrace([1], [1], file) for file in files]) == [
        "bus/1.log",
        "car/1.log",
        "2.log",
        "2.log",
        "#4",
    ]
    assert viewing_names([VIEWINGS[0], VIEWINGS[0], Viewing([0], [0], [0])]) == ["v0/u0", "v0/u0 (2)", "#2"]


@pytest.mark.parametrize(("by", "sizes"), [("viewer", (24, 8)), ("video", (24, 8)), ("video, viewer", (18, 2))])
def test_the_parts_share_nothing_that_they_are_split_by(by, sizes):
    train, test = train_test_split(VIEWINGS, by)
    assert (len(train), len(test)) == sizes
    for kind in by.split(", "):
        assert not {getattr(each, kind) for each in train} & {getattr(each, kind) for each in test}


@pytest.mark.parametrize("seed", range(3))
def test_a_split_depends_on_the_names_and_the_seed_alone(seed):
    ranked = sorted((f"u{u}" for u in range(8)), key=lambda u: hashlib.sha256(f"{seed}/viewer/{u}".encode()).digest())
    for viewings in (VIEWINGS, VIEWINGS[::-1], VIEWINGS[:8]):
        assert {each.viewer for each in train_test_split(viewings, test_fraction=0.4, seed=seed)[1]} == set(ranked[:3])
    moved = [LinkTrace(each.duration_s, each.mbps, f"elsewhere/{each.file}") for each in TRACES]
    assert trace_names(train_test_split(moved, seed=seed)[1]) == trace_names(train_test_split(TRACES, seed=seed)[1])


@pytest.mark.parametrize("fraction", [0.01, 0.99])
def test_neither_part_is_empty(fraction):
    assert sorted(map(len, train_test_split(TRACES, test_fraction=fraction))) == [1, 3]


def test_a_crowd_holds_no_test_viewer():
    split = Split.checked("test", "viewer", 0.25, 0)
    np.testing.assert_array_equal(split.known(VIEWINGS), ~split.played(VIEWINGS))
    assert Split.checked("test", "video", 0.25, 0).known(VIEWINGS).all()


@pytest.mark.parametrize("part", ["train", "test"])
def test_an_env_plays_the_part_that_the_function_gives(part):
    arguments = {"split": part, "split_by": "video,viewer,trace", "test_fraction": 0.5, "split_seed": 3}
    envs = gym.make_vec("VR-Tiles-v0", 24, head_traces=VIEWINGS, link_traces=TRACES, **arguments)
    envs.reset(seed=0)
    played, index = describe(envs), int(part == "test")
    viewings = train_test_split(VIEWINGS, "video,viewer", 0.5, 3)[index]
    assert {each["viewing"] for each in played} == set(viewing_names(viewings))
    assert {each["link_trace"] for each in played} == set(trace_names(train_test_split(TRACES, None, 0.5, 3)[index]))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"split": "test"}, "no effect without recordings"),
        ({"split": "test", "link_traces": TRACES}, "set split_by to 'trace'"),
        ({"split": "test", "split_by": "trace", "head_traces": VIEWINGS}, "no recorded traces"),
        ({"split_by": "video", "head_traces": VIEWINGS}, "has no effect without split"),
        ({"split": "validation", "head_traces": VIEWINGS}, "train, test"),
        ({"split": "test", "split_by": "user", "head_traces": VIEWINGS}, "video, viewer, trace"),
        ({"split": "test", "test_fraction": 1, "head_traces": VIEWINGS}, "below 1"),
        ({"split": "test", "split_by": "video", "head_traces": VIEWINGS[:8]}, "two or more videos"),
    ],
)
def test_a_split_that_cannot_be_made_is_refused(refusal, arguments, cause):
    assert cause in refusal(gym.make, "VR-Tiles-v0", **arguments)


def test_the_function_refuses_what_it_cannot_divide(refusal):
    assert "does not divide" in refusal(train_test_split, VIEWINGS, "trace")
    assert "read_head_traces" in refusal(train_test_split, "heads/")
