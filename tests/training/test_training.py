"""`rsma-gym train`."""

import signal

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rsma_agents

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402

from rsma_agents.sb3.learner import _Reporter  # noqa: E402
from rsma_gym.sb3 import make_vec_env  # noqa: E402

SMALL = "RSMA-Small-v0"
OVERSPENDS = 20 * 1.005  # where the tables mark it
USER_IDS = """
import gymnasium as gym
from gymnasium import wrappers

def halved(**kwargs):
    env = wrappers.TransformReward(gym.make("RSMA-Small-v0", **kwargs), lambda reward: reward / 2)
    return wrappers.RecordEpisodeStatistics(env)

def rooted(**kwargs):
    env = gym.make("RSMA-Small-v0", **kwargs)
    return wrappers.TransformObservation(env, lambda obs: obs**0.5, gym.spaces.Box(0, 99, env.observation_space.shape))

gym.register("Halved-v0", halved)
gym.register("Rooted-v0", rooted)
"""


def play(agent, env_id, seeds, vary_scenario=False):
    """The mean reward and power. `evaluate` would also run the reference."""
    envs = [gym.make(env_id, **({"scenario_seed": seed} if vary_scenario else {})) for seed in seeds]
    runs = [
        rsma_agents.run(env, rsma_agents.make(agent, env, seed), seed) for env, seed in zip(envs, seeds, strict=True)
    ]
    return [np.mean([each[key].mean() for each in runs]) for key in runs[0]][:2]


def test_ppo_learns_through_the_command_line(cli, tmp_path):
    assert cli("train", SMALL, "--steps 35000 --out ppo.zip")[0] == 0
    reward, power = play("sb3:ppo.zip", SMALL, [0, 1])
    assert reward > play("pbr", SMALL, [0, 1])[0] and power <= OVERSPENDS
    assert "35,840 training steps" in cli("compare", SMALL, "--agent sb3:ppo.zip --seeds 1 --jobs 1")[1]
    curve = pd.read_csv(tmp_path / "ppo-curve.csv")
    assert curve["reward"][-5:].mean() > curve["reward"][0] + 0.5 and (tmp_path / "ppo-curve.png").exists()
    assert curve.loc[curve["kept"], "reward"].item() >= curve.loc[curve["power"] <= 20.05, "reward"].max()
    for arguments, message in (
        (f"train {SMALL} --out ppo.zip", "--overwrite"),
        ("train VR-Tiles-v0 --algo dqn --out x.zip", "such as ppo"),
        (f"train {SMALL} --algo sac,action=scores --vary-scenario --out x.zip", "belongs to one codebook"),
        ("compare --agent sb3:ppo.zip", "trained on another"),
        ("compare --agent sb3:ppo-curve.csv", "not a Stable-Baselines3 model"),
    ):
        status, _, errors = cli(arguments)
        assert status == 2 and message in errors and errors.count("\n") == 1


def test_a_model_trained_on_many_scenarios_plays_unseen_ones(cli):
    assert cli("train", SMALL, "--vary-scenario --steps 8000 --out any.zip")[0] == 0
    (reward, power), (by_chance, _) = (play(agent, SMALL, range(3), True) for agent in ("sb3:any.zip", "random"))
    assert reward > by_chance + 0.5 and power < 21  # random precoders spend over 22 W
    assert (
        cli("compare", SMALL, "--agent sb3:any.zip --vary-scenario --seeds 2 --jobs 1 --env max_episode_steps=5")[0]
        == 0
    )


def test_a_family_without_a_scenario_trains_as_if_none_were_varied(cli):
    assert cli("train VR-Tiles-v0 --vary-scenario --env max_episode_steps=5 --steps 1 --out any.zip")[0] == 0
    assert rsma_agents.from_sb3("any.zip").recipe.varied is None


def test_a_family_without_training_settings_learns(cli, guess):
    assert cli("train", guess, "--steps 4000 --out guess.zip")[0] == 0
    assert play("sb3:guess.zip", guess, range(9)) == [1]


@pytest.mark.parametrize("name", ["Halved-v0", "Rooted-v0"])
def test_a_users_id_trains_under_its_own_wrappers(cli, register, tmp_path, name):
    (tmp_path / "my_ids.py").write_text(USER_IDS, encoding="utf-8")
    register(f"my_ids:{name}")
    assert cli(f"train my_ids:{name} --steps 100 --out m.zip")[0] == 0
    expected = evaluate_policy(sb3.PPO.load("m.zip"), make_vec_env(f"my_ids:{name}", seed=3, first_seed=0), 1)[0]
    assert play("sb3:m.zip", name, [3])[0] == pytest.approx(expected / 500)
    if name == "Halved-v0":
        assert play("sb3:m.zip", SMALL, [3])[0] == pytest.approx(2 * expected / 500)
    else:
        with pytest.raises(ValueError, match="score it on that id"):
            play("sb3:m.zip", SMALL, [3])


def test_a_model_trained_on_one_part_of_a_file_is_scored_on_another(cli, tmp_path):
    np.save(tmp_path / "h.npy", np.random.default_rng(0).normal(size=(60, 2, 16)).view(complex))
    source = "--env channel=h.npy --env channel_axes=slot,user,antenna --env"
    assert cli("train", SMALL, source, "channel_slots=0,40 --steps 1000 --out m.zip")[0] == 0
    env = gym.make(SMALL, channel="h.npy", channel_axes="slot,user,antenna", channel_slots=(40, 60))
    assert 19 <= len(rsma_agents.run(env, rsma_agents.make("sb3:m.zip", env), 0)["reward"]) <= 20


def during_training(monkeypatch, action):
    """Call `action` once, after 160 steps."""
    step = _Reporter._on_step
    monkeypatch.setattr(_Reporter, "_on_step", lambda self: (self.num_timesteps == 160 and action(), step(self))[1])


@pytest.fixture
def handle(request):
    """Sets a signal's handler for one test, so that it does not matter which signals pytest was started to ignore."""

    def set_handler(number, handler):
        earlier = signal.signal(number, handler)
        request.addfinalizer(lambda: signal.signal(number, earlier))

    return set_handler


@pytest.mark.parametrize("number", [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")])
def test_a_signal_keeps_the_model_so_far(cli, handle, monkeypatch, tmp_path, number):
    handle(number, signal.default_int_handler)
    during_training(monkeypatch, lambda: signal.raise_signal(number))
    assert cli("train", SMALL, "--algo dqn --steps 2000 --out new/model.zip")[0] == 128 + number
    assert rsma_agents.from_sb3("new/model.zip").experience.steps == 160
    assert signal.getsignal(number) is signal.default_int_handler
    assert pd.read_csv("new/model-curve.csv")["step"].tolist() == [0, 160]
    monkeypatch.undo()
    assert cli("train", SMALL, "--algo dqn --resume --out", tmp_path / "new/model.zip")[0] == 0
    assert rsma_agents.from_sb3(tmp_path / "new/model.zip").experience.steps == 2000


@pytest.mark.skipif(not hasattr(signal, "SIGHUP"), reason="this system has no hang-up signal")
def test_under_nohup_a_hang_up_does_not_stop_a_training(cli, handle, monkeypatch):
    handle(signal.SIGHUP, signal.SIG_IGN)
    during_training(monkeypatch, lambda: signal.raise_signal(signal.SIGHUP))
    assert cli("train", SMALL, "--algo dqn --steps 320 --out m.zip")[0] == 0
    assert pd.read_csv("m-curve.csv")["step"].max() == 320


def test_a_second_training_into_the_same_file_is_refused_before_it_starts(cli, monkeypatch):
    second = []
    cells = "rsma/multi_cell-v0 --env n_precoders=30 --env n_cells=4 --env max_episode_steps=9"
    during_training(monkeypatch, lambda: second.append(cli("train", SMALL, "--steps 1 --out m.zip --overwrite")))
    assert cli("train", cells, "--steps 1 --out m.zip")[0] == 0
    assert second[0][0] == 2 and "another run" in second[0][2]
    assert len(rsma_agents.from_sb3("m.zip").recipe.signatures) == 4
