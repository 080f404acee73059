"""Recorded frames."""

import json
import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.scheduling import read_frame_traces

XR, SHORT = "RSMA-XR-v0", {"max_episode_steps": 20}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("bytes,gap_s\n100,0.01\n200,0.03\n50,0.02\n", None),
        ("time_us,bits\n0,800\n10000,1600\n40000,400\n", None),
        ("gap_ms,bytes\n10,100\n30,200\n20,50\n", None),
        ("0,100,\n0.01,200\n0.04,50\n", {"time_s": 0, "bytes": 1}),
        ("time_s,bytes\n0.01,200\n0,100\n0.04,50\n", None),
        (
            json.dumps({"frames": [{"t": t, "n": n, "more": [{}]} for t, n in [("0", 100), (0.01, 200), (0.04, 50)]]}),
            {"time_s": "t", "bytes": "n"},
        ),
        ("time_ms;bits\n5;800\n15;1600\n45;400\n", None),
        ("# Frame rate: 60 FPS\n# CSV Format: size, gap\n100,0.01\n200,0.03\n50,0.02\n", {"bytes": 0, "gap_s": 1}),
        (
            "at,kind,size\n2030-01-01 00:00:00.00,I,100\n2030-01-01 00:00:00.01,P,200\n2030-01-01 00:00:00.04,P,50\n",
            {"time_s": "at", "bytes": "size"},
        ),
    ],
)
def test_every_layout_gives_the_same_frames(tmp_path, text, columns):
    (tmp_path / "frames.csv").write_text(text)
    (trace,) = read_frame_traces(tmp_path, columns)
    assert trace.bits.tolist() == [800, 1600, 400]
    np.testing.assert_allclose(trace.gap_s, [0.01, 0.03, 0.02], atol=1e-6)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("bytes,gap_s\n100,0.01\n-5,0.01\n", "line 3: the frame has -40 bits"),
        ("bytes,gap_s\n100,0.03\n100,-0.01\n", "line 3: the gap to the next frame is -0.01 s"),
        ("bytes,gap_s\n100,0.01\nnan,0.01\n", "line 3: bytes is"),
        ("bytes,gap_s\n100,16.7\n100,16.7\n", "16.7 s apart on average"),
        ("bytes,time_s\n100,5\n100,6\n100,0\n", "line 4: time goes back"),
        ("bytes,time_s\n100,5\n", "line 2: the only time"),
        ("bytes,frame\n100,0.5\n100,1\n", "line 2: frame is 0.5"),
        ('{"a": [{"bytes": 1}], "b": [{"bytes": 1}]}', "records under each of"),
        ("bytes;gap_s\n1.400;0.01\n900;0.01\n", "line 2: the '.' in '1.400' may mark decimals or thousands"),
        ("size,gap\n100,0.01\n", "traffic_columns"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "frames.csv").write_text(text)
    with pytest.raises(ValueError, match=f"frames.csv.*{message}"):
        gym.make(XR, traffic=tmp_path / "frames.csv")


SIZES = 1400 * np.random.default_rng(0).integers(20, 40, 12)
DOWN = {"where": {"way": "down"}, "burst_gap_s": 0.002}


@pytest.fixture
def packets(tmp_path):
    """Frames at 50 a second in packets of 1,400 bytes, each of which is acknowledged."""
    rows = [
        f"{frame / 50 + packet * 4e-5 + late:.6f},{size},{way}\n"
        for frame, total in enumerate(SIZES)
        for packet in range(total // 1400)
        for late, size, way in [(0, 1400, "down"), (2e-5, 60, "up")]
    ]
    (tmp_path / "packets.csv").write_text("time_s,bytes,way\n" + "".join(rows))
    return tmp_path / "packets.csv"


@pytest.mark.parametrize(
    "arguments",
    [DOWN, DOWN | {"where": {"Bytes": 1400.0}}, DOWN | {"columns": {"time_s": 0, "bytes": 1}, "where": {"2": "DOWN."}}],
)
def test_the_packets_of_one_direction_are_grouped_into_frames(packets, arguments):
    (trace,) = read_frame_traces(packets, **arguments)
    assert trace.bits.tolist() == (8 * SIZES).tolist()
    np.testing.assert_allclose(trace.gap_s, 0.02)


def test_the_env_groups_packets_too(packets):
    env = gym.make(XR, traffic=packets, traffic_where={"way": "down"}, traffic_burst_gap_s=0.002)
    env.reset(seed=0)
    queued = np.concatenate([env.step(np.zeros(88))[0]["queue_mbit"].ravel() for _ in range(20)])
    assert {0} < set(np.round(queued * 1e6 / 8)) <= {0, *SIZES}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "look like packets.*traffic_burst_gap_s=0.002"),
        ({"where": {"way": "down"}}, "look like packets"),
        (DOWN | {"burst_gap_s": 2}, "joins all"),
        (DOWN | {"burst_gap_s": 1e-6}, "look like packets"),
        (DOWN | {"where": {"way": "in"}}, r"no row has 'in'.*\['down', 'up'\]"),
        (DOWN | {"where": {"dir": "down"}}, "no column 'dir'"),
        (DOWN | {"where": {3: "down"}}, "no column 3"),
        (DOWN | {"where": "down"}, "expected a mapping"),
        (DOWN | {"columns": {"time_s": 0, "bytes": 1}}, "expected positions"),
        (DOWN | {"columns": {"gap_s": "time_s"}}, "give each row's time"),
    ],
)
def test_packets_are_never_played_as_frames(packets, arguments, message):
    with pytest.raises(ValueError, match=message):
        read_frame_traces(packets, **arguments)


def test_packets_with_gaps_are_grouped_and_small_frames_can_be_confirmed():
    stream = {"bytes": [100] * 12, "gap_ms": [1, 1, 8] * 4}
    with pytest.raises(ValueError, match="really is a frame, set traffic_burst_gap_s=0"):
        read_frame_traces(stream)
    (small,) = read_frame_traces(stream, burst_gap_s=0)
    assert small.bits.tolist() == [800] * 12
    for source in (stream, small):
        (grouped,) = read_frame_traces(source, burst_gap_s=0.002)
        np.testing.assert_allclose([grouped.bits, grouped.gap_s], [[2400] * 4, [0.01] * 4])


def test_frames_in_the_order_of_decoding_are_played_in_order_of_time():
    shown = np.array([0, *(first + ahead for first in range(0, 40, 4) for ahead in (4, 2, 1, 3))])
    (trace,) = read_frame_traces({"time_s": shown / 60, "bits": 1000 + shown})
    np.testing.assert_allclose([trace.bits, trace.gap_s], [1000 + np.arange(41), np.full(41, 1 / 60)])
    with pytest.raises(ValueError, match="two recordings"):
        read_frame_traces({"time_s": np.tile(shown / 60, 2), "bits": np.ones(82)})


@pytest.mark.parametrize("frame_rate", [60, 90])
def test_frame_numbers_are_played_at_the_frame_rate(tmp_path, frame_rate):
    (tmp_path / "frames.csv").write_text("frame_no,size\n1,100\n2,200\n3,50\n")
    env = gym.make(XR, traffic=tmp_path, traffic_columns={"frame": 0, "bytes": 1}, frame_rate=frame_rate)
    assert rsma_gym.problem(env).frame_rate == pytest.approx(frame_rate)


def test_bad_arrays_and_a_misspelt_name_are_refused():
    with pytest.raises(ValueError, match="expected bytes or bits"):
        gym.make(XR, traffic={"size": [1], "gap_s": [0.01]})
    with pytest.raises(FileNotFoundError, match="'xr' or 'full'"):
        gym.make(XR, traffic="XR")


def test_a_split_parts_the_traces_and_a_learner_keeps_to_its_own(tmp_path):
    for n, name in enumerate("abcd"):
        (tmp_path / name).write_text(f"bytes,gap_s\n{1000 + n},0.01\n")
    arguments = SHORT | {"traffic": tmp_path}
    train, test = (rsma_agents.evaluate(XR, ["edf"], 2, arguments | {"split": p}, n_jobs=1) for p in ("train", "test"))
    trained, tested = (each["traffic"][0].split(", ") for each in (train, test))
    assert sorted(trained + tested) == list("abcd") and len(tested) == 1
    assert "intervals cover that alone" in " ".join(rsma_agents.tabulate(test).split())
    obs, _ = (env := gym.make(XR, traffic=tmp_path, split="test")).reset(seed=0)
    for _ in range(10):
        obs = env.step(np.zeros(88))[0]
    assert set(np.round(obs["queue_mbit"].ravel() * 1e6 / 8)) == {0, 1000 + "abcd".index(tested[0])}

    pytest.importorskip("stable_baselines3")
    ppo = {"ppo": "ppo,runs=1,steps=8,n_envs=2,n_steps=4,batch_size=8"}
    assert "seen_in_training" not in rsma_agents.evaluate(XR, ppo, 2, arguments | {"split": "test"}, n_jobs=1)
    with pytest.raises(ValueError, match="split=test"):
        rsma_agents.evaluate(XR, ppo, 2, arguments, n_jobs=1)


def test_the_published_traces_have_their_stated_rates():
    folder = Path(os.environ.get("RSMA_GYM_DATA", "missing")) / "traffic/lecci"
    if not folder.exists():
        pytest.skip("RSMA_GYM_DATA has no traffic/lecci")
    for trace in read_frame_traces(folder, {"bytes": 0, "gap_s": 1}):
        stated = Path(trace.file).read_text().split("Average throughput:")[1].split()[0]
        assert trace.bits.sum() / trace.gap_s.sum() / 1e6 == pytest.approx(float(stated), rel=1e-3)
