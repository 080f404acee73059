"""Recorded frames."""

import os
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
from rsma_gym.scheduling import read_frame_traces

XR, SHORT = "RSMA-XR-v0", {"max_episode_steps": 20}


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("bytes,gap_s\n100,0.01\n200,0.03\n50,0.02\n", None),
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
        ("size,gap\n100,0.01\n", "traffic_columns"),
    ],
)
def test_a_bad_file_is_named_with_its_line(tmp_path, text, message):
    (tmp_path / "frames.csv").write_text(text)
    with pytest.raises(ValueError, match=f"frames.csv.*{message}"):
        gym.make(XR, traffic=tmp_path / "frames.csv")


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
