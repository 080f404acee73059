"""`rsma-gym train --resume`, and what a training leaves when it is cut short."""

import signal
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rsma_agents

sb3 = pytest.importorskip("stable_baselines3")
from rsma_agents.sb3.checkpoints import Checkpoint  # noqa: E402
from rsma_agents.sb3.learner import _Reporter  # noqa: E402

SMALL = "RSMA-Small-v0"
TRAIN, SHORT = f"train {SMALL}", "--env max_episode_steps=5"
PPO = "ppo,n_envs=2,n_steps=8,batch_size=16,n_epochs=1"
SAC = "sac,n_envs=2,learning_starts=16,batch_size=8,buffer_size=200,net_arch=[4]"


@pytest.fixture(autouse=True)
def no_curve_plots(monkeypatch):
    monkeypatch.setattr("rsma_agents.experiments.commands.train.save_curves", lambda *args: None)


@pytest.fixture
def signalled(monkeypatch):
    """Sends signals, once, when the training of this seed reaches this step."""

    def call(seed, step, *numbers):
        waiting, report = list(numbers), _Reporter._on_step

        def on_step(reporter):
            while waiting and (reporter.model.seed, reporter.num_timesteps) == (seed, step):
                signal.raise_signal(waiting.pop())
            return report(reporter)

        monkeypatch.setattr(_Reporter, "_on_step", on_step)

    return call


def latest(name="m.zip"):
    return Checkpoint(Path(f"{name}.resume"))


def experience(name="m.zip"):
    return rsma_agents.from_sb3(name).experience


def contents():
    return {file: file.read_bytes() for file in Path().iterdir()}


def test_a_resumed_training_goes_on_as_it_was(cli):
    algo = f"{PPO},learning_rate=0.0001,gamma=0.5,net_arch=[4],action=weights"
    assert cli(f"{TRAIN} --steps 32 --seed 7 --algo {algo} --env power_budget=19 {SHORT} --out m.zip")[0] == 0
    assert cli(f"{TRAIN} --out m.zip --resume")[0] == 0
    model = latest().model
    assert (model.num_timesteps, model.seed, model.gamma, model.n_envs) == (64, 7, 0.5, 2)
    assert model.policy.optimizer.param_groups[0]["lr"] == 0.0001
    assert {episode["l"] for episode in model.ep_info_buffer} == {5}
    assert experience().differences(gym.make(SMALL)) == ["power_budget=19"]


def test_an_argument_that_is_given_anew_takes_effect_stays_and_shows_in_the_notes(cli):
    assert cli(f"{TRAIN} --steps 32 --algo {PPO} --env power_budget=19 {SHORT} --out m.zip")[0] == 0
    anew = "--algo ppo,learning_rate=0.02 --env power_budget=21 --env max_episode_steps=4"
    assert cli(f"{TRAIN} {anew} --out m.zip --resume")[0] == 0 and cli(f"{TRAIN} --out m.zip --resume")[0] == 0
    assert latest().model.policy.optimizer.param_groups[0]["lr"] == 0.02
    assert {episode["l"] for episode in latest().model.ep_info_buffer} == {4}
    table = cli(f"compare {SMALL} --agent sb3:m.zip {SHORT} --seeds 1 --jobs 1")[1]
    assert "learning_rate=0.02 from step 32, max_episode_steps=4 from step 32, power_budget=19 and 21." in table


def test_what_cannot_change_is_refused_and_changes_no_file(cli):
    assert cli(f"{TRAIN} --steps 32 --algo {SAC} {SHORT} --out m.zip")[0] == 0
    before = contents()
    for arguments, message in [
        ("--algo sac,net_arch=[8]", "net_arch=[4], which --resume cannot change to [8]"),
        ("--algo sac,activation_fn=torch.nn:Tanh", "activation_fn=ReLU"),
        ("--algo sac,buffer_size=400", "buffer_size=200"),
        ("--algo sac,ent_coef=0.1", "ent_coef=auto"),
        ("--algo sac,n_envs=4", "n_envs=2"),
        ("--algo sac,action=weights", "other wrappers"),
        ("--algo sac,runs=2", "no training at m.zip"),
        ("--algo ppo", "algo=sac"),
        ("--seed 3", "seed=0"),
        ("--vary-scenario", "vary_scenario=False"),
        ("--env n_precoders=20", "other observations or actions"),
        ("--env scenario_seed=1", "another codebook"),
    ]:
        status, _, errors = cli(f"{TRAIN} {arguments} --out m.zip --resume")
        assert status == 2 and message in errors.splitlines()[-1] and contents() == before, errors
    assert cli(f"{TRAIN} --out m.zip --resume")[0] == 0 and latest().model.replay_buffer.size() == 32


def test_a_model_knows_the_recordings_of_every_sitting_even_where_no_episode_ended(cli, monkeypatch):
    np.save("h.npy", np.random.default_rng(0).normal(size=(160, 2, 16)).view(complex))
    channel = "--env channel=h.npy --env channel_axes=slot,user,antenna"
    assert cli(f"{TRAIN} --steps 16 --algo {PPO} {channel} --env channel_slots=0,40 --out m.zip")[0] == 0
    Path("elsewhere").mkdir()
    monkeypatch.chdir("elsewhere")
    for slots in ("40,80", "80,120"):
        assert cli(f"{TRAIN} --env channel_slots={slots} --resume --out ../m.zip")[0] == 0
    seen = [
        "seen_in_training" in rsma_agents.evaluate(SMALL, "sb3:../m.zip", 1, arguments, n_jobs=1)
        for arguments in ({"channel": np.load("../h.npy"), "channel_slots": (n, n + 40)} for n in range(0, 160, 40))
    ]
    assert seen == [True, True, True, False]


def test_a_training_is_not_resumed_on_the_test_part(cli):
    rows = [f"{viewer},{n / 5},{viewer + n / 9},{n / 7}" for viewer in range(8) for n in range(11)]
    Path("heads.csv").write_text("\n".join(["viewer,time_s,yaw_deg,pitch_deg", *rows]), encoding="utf-8")
    command = f"train VR-Tiles-v0 --algo {PPO} --steps 16 {SHORT} --out m.zip"
    assert cli(command, "--env head_traces=heads.csv --env split=train")[0] == 0
    before = contents()
    status, _, errors = cli(command, "--env split=test --resume")
    assert status == 2 and "give split=train" in errors and contents() == before


def test_names_that_differ_after_a_dot_share_no_file(cli):
    for rate in (0.001, 0.003):
        assert cli(f"{TRAIN} --steps 16 --algo {PPO},learning_rate={rate} {SHORT} --out lr{rate}")[0] == 0
    other = {file: content for file, content in contents().items() if "0.003" in file.name}
    assert cli(f"{TRAIN} --out lr0.001 --resume")[0] == 0
    assert len(other) == 3 and other.items() <= contents().items()
    assert (latest("lr0.001").steps, latest("lr0.001").model.learning_rate) == (32, 0.001)


def test_several_runs_go_on_from_the_one_that_was_stopped(cli, signalled):
    command = f"{TRAIN} --steps 32 --algo {PPO},runs=3,gamma=0.5 {SHORT} --out"
    signalled(1, 20, signal.SIGTERM)
    assert cli(command, "m.zip")[0] == 128 + signal.SIGTERM and not Path("m-2.zip").exists()
    first = Path("m-0.zip").read_bytes()
    assert cli(f"{TRAIN} --out m.zip --resume")[0] == 0 and Path("m-0.zip").read_bytes() == first
    assert [experience(f"m-{n}.zip").steps for n in range(3)] == [32, 36, 32]
    assert cli(command, "whole.zip")[0] == 0
    pd.testing.assert_frame_equal(pd.read_csv("m-2-curve.csv"), pd.read_csv("whole-2-curve.csv"))

    assert cli(f"{TRAIN} --out m.zip --resume")[0] == 0
    assert all(experience(f"m-{n}.zip").steps >= 64 for n in range(3))
    assert "(3 runs" in cli(f"compare {SMALL} --agent sb3:m-*.zip {SHORT} --seeds 1 --jobs 1")[1]


def test_a_run_of_an_earlier_command_is_not_taken_for_one_that_has_begun(cli, signalled):
    assert cli(f"{TRAIN} --steps 16 --algo {PPO},runs=2 {SHORT} --out m.zip")[0] == 0
    signalled(0, 4, signal.SIGINT)
    assert cli(f"{TRAIN} --steps 16 --algo {PPO},runs=2,gamma=0.5 {SHORT} --out m.zip --overwrite")[0] == 130
    assert "m-1.zip already exists" in cli(f"{TRAIN} --out m.zip --resume")[2]
    assert cli(f"{TRAIN} --out m.zip --resume --overwrite")[0] == 0 and latest("m-1.zip").model.gamma == 0.5


def test_steps_given_anew_move_the_end_of_a_stopped_training(cli, signalled):
    signalled(0, 32, signal.SIGINT)
    assert cli(f"{TRAIN} --steps 640 --algo {PPO} {SHORT} --out m.zip")[0] == 130
    assert "has reached 32" in cli(f"{TRAIN} --steps 16 --out m.zip --resume")[2]
    assert cli(f"{TRAIN} --steps 64 --out m.zip --resume")[0] == 0 and experience().steps == 64


def test_a_second_interrupt_leaves_the_last_validation_to_go_on_from(cli, signalled, monkeypatch):
    monkeypatch.setattr("rsma_agents.core.course._FEWEST_STEPS_BETWEEN", 32)
    signalled(0, 40, signal.SIGINT, signal.SIGINT)
    assert cli(f"{TRAIN} --steps 80 --algo {PPO} {SHORT} --out m.zip")[0] == 130
    assert experience().steps == latest().steps == 32
    Path("m.zip").unlink()  # the state alone is enough
    assert cli(f"{TRAIN} --out m.zip --resume")[0] == 0 and experience().steps == 80


@pytest.mark.parametrize(
    "algo",
    [
        f"{PPO},learning_rate=1e30",
        f"{PPO},learning_rate=1e4,action=weights",
        f"{SAC},learning_rate=1e30",
        "td3,n_envs=2,learning_starts=8,learning_rate=1e30",
        "dqn,n_envs=2,learning_starts=8,learning_rate=1e30",
    ],
)
def test_a_divergence_gives_one_line_and_leaves_the_best_model(cli, algo):
    status, _, errors = cli(f"{TRAIN} --steps 160 --algo {algo} {SHORT} --out m.zip")
    assert status == 1 and "Traceback" not in errors, errors
    assert "has diverged" in errors.splitlines()[-1] and "until then is m.zip" in errors.splitlines()[-1]
    assert np.isfinite(rsma_agents.evaluate(SMALL, "sb3:m.zip", 1, {"max_episode_steps": 5}, n_jobs=1)["reward"]).all()
    assert cli(f"{TRAIN} --algo {algo[:3]},learning_rate=0.001 --out m.zip --resume")[0] == 0


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_a_disk_that_is_full_for_tensorboard_gives_one_line(tmp_path):
    pytest.importorskip("tensorboard")
    code = "import resource; from rsma_agents.cli.main import main; resource.setrlimit(resource.RLIMIT_FSIZE, (60, 60))"
    arguments = f"{TRAIN} --steps 16 --algo {PPO} {SHORT} --out m.zip --tensorboard logs".split()
    command = [sys.executable, "-c", f"{code}; main()", *arguments]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 2 and "Traceback" not in result.stderr and "free some space" in result.stderr


def test_a_missing_or_damaged_state_is_named(cli):
    assert "no training at m.zip" in cli(f"{TRAIN} --out m.zip --resume")[2]
    assert cli(f"{TRAIN} --steps 16 --algo {PPO} {SHORT} --out m.zip")[0] == 0
    state = Path("m.zip.resume")
    state.write_bytes(state.read_bytes()[:-100])
    status, _, errors = cli(f"{TRAIN} --out m.zip --resume")
    assert status == 2 and "m.zip.resume is damaged" in errors
