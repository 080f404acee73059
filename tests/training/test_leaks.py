"""A model is never scored unawares on what it trained on."""

import json
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import rsma_agents
from rsma_gym.ladder import Video
from rsma_gym.streaming import LinkTrace, Viewing
from rsma_gym.wrappers import for_rl

sb3 = pytest.importorskip("stable_baselines3")
from rsma_gym.sb3 import make_vec_env  # noqa: E402

TINY = {"n_steps": 4, "batch_size": 4, "n_epochs": 1, "policy_kwargs": {"net_arch": []}}
RNG = np.random.default_rng(0)
VIEWINGS = [
    Viewing(np.arange(11) / 5, *RNG.normal(0, 0.1, (2, 11)), viewer=viewer, video=video)
    for video in "abcd"
    for viewer in "12345678"
]
VIDEOS = [
    Video(np.full((2, 8, 8, 2), [1e5, 2e5]), segment_s=1.0, viewings=VIEWINGS[8 * n : 8 * n + 8], name=name)
    for n, name in enumerate("abcd")
]
LINKS = [LinkTrace(np.ones(9), RNG.uniform(900, 2000, 9)) for _ in range(4)]
CHANNEL = RNG.normal(size=(60, 2, 16)).view(complex)


@pytest.fixture
def trained(tmp_path):
    def call(env_id, **kwargs):
        sb3.PPO("MlpPolicy", make_vec_env(env_id, 1, 0, kwargs), **TINY).learn(4).save(tmp_path / "model")
        return {"model": f"sb3:{tmp_path / 'model'}"}

    return call


def scored(env_id, agents, seeds, **kwargs):
    return rsma_agents.evaluate(env_id, agents, seeds, kwargs, n_jobs=1)


@pytest.mark.parametrize(
    ("env_id", "data"), [("VR-Tiles-v0", {"head_traces": VIEWINGS}), ("VR-Ladder-v0", {"videos": VIDEOS})]
)
def test_a_test_part_that_was_trained_on_is_refused_and_elsewhere_episodes_are_counted(trained, env_id, data):
    model = trained(env_id, split="train", split_by="video", **data)
    with pytest.raises(ValueError, match=r"6 of the 8 viewings of the test part.*split_by=video"):
        scored(env_id, model, 8, split="test", **data)
    test = scored(env_id, model, 8, split="test", split_by="video", **data)
    assert "seen_in_training" not in test and "had trained" not in rsma_agents.tabulate(test)

    everything = scored(env_id, model | {"random": "random"}, 32, **data)
    seen = (everything["agent"] == "model") & ~everything["video"].isin(test["video"])
    assert everything["seen_in_training"].notna().tolist() == seen.tolist()
    for form in ("text", "markdown", "latex", "csv"):
        assert "model had trained on a viewing of 24 of its 32 episodes" in rsma_agents.tabulate(everything, form)


def test_links_are_a_test_only_where_they_are_split(trained):
    data = {"head_traces": VIEWINGS, "link_traces": LINKS}
    model = trained("VR-Tiles-v0", split="train", **data)
    assert "a link trace of 4 of its 4" in rsma_agents.tabulate(scored("VR-Tiles-v0", model, 4, split="test", **data))
    with pytest.raises(ValueError, match="1 of the 1 link traces"):
        scored("VR-Tiles-v0", model, 4, split="test", split_by="viewer,trace", **data)


def test_other_recordings_of_the_same_names_are_not_mistaken_for_the_training(trained):
    others = [Viewing(each.time_s, each.pitch, each.yaw, viewer=each.viewer, video=each.video) for each in VIEWINGS]
    model = trained("VR-Tiles-v0", head_traces=VIEWINGS)
    assert "seen_in_training" not in scored("VR-Tiles-v0", model, 4, head_traces=others, split="test")


@pytest.mark.parametrize("env_id", ["RSMA-Small-v0", "RSMA-Beamforming-v0"])
def test_the_slots_of_a_channel_are_known_however_they_are_cut(trained, env_id):
    model = trained(env_id, channel=CHANNEL, channel_slots=(0, 40))
    assert "seen_in_training" not in scored(env_id, model, 3, channel=CHANNEL, channel_slots=(40, 60))
    assert scored(env_id, model, 3, channel=CHANNEL[39:])["seen_in_training"].tolist() == ["channel slot"] * 3

    # Episodes of 8 slots start evenly, so about 40 of 53 touch the first 40 slots.
    short = scored(env_id, model, 100, channel=CHANNEL, max_episode_steps=8)
    assert short["seen_in_training"].notna().mean() == pytest.approx(40 / 53, abs=0.13)


def test_the_seed_that_a_bare_env_was_trained_on_is_counted(cli):
    sb3.PPO("MlpPolicy", for_rl(gym.make("RSMA-Small-v0")), seed=1, **TINY).learn(4).save("model")
    output = cli("compare RSMA-Small-v0 --agent sb3:model --seeds 3 --env max_episode_steps=3 --jobs 1 --json")[1]
    assert json.loads(output)["seen_in_training"] == {"sb3:model": {"seed": 1}}


def test_an_older_file_says_that_it_cannot_tell():
    model = {"old": f"sb3:{Path(__file__).parents[1] / 'stored/format-2/models/streaming.zip'}"}
    table = rsma_agents.tabulate(scored("VR-Tiles-v0", model, 2, head_traces=VIEWINGS, split="test"))
    assert "The file of old does not say which recordings it trained on." in table
