import json
import signal
import subprocess
import sys
import time
from functools import partial

import gymnasium as gym
import numpy as np
import pandas as pd
import pettingzoo
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.wrappers import for_rl
from same import assert_same

sb3 = pytest.importorskip("stable_baselines3")
from stable_baselines3.common.env_checker import check_env  # noqa: E402
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402
from stable_baselines3.common.monitor import Monitor  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize  # noqa: E402

from rsma_gym.sb3 import PowerMultiplier, make_vec_env  # noqa: E402

SMALL = "RSMA-Small-v0"
QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}


@pytest.mark.parametrize("env_id", rsma_gym.ENV_IDS)
def test_sb3s_checker(env_id, recwarn):
    for action in [None] if env_id.startswith("VR") else ["indices", "scores", "picks"]:
        check_env(for_rl(gym.make(env_id), action))
    assert not recwarn
    check_env(gym.make(env_id))  # the bare spaces draw advice that the wrappers follow
    forced = ("infinity", "unconventional shape", "image", "symmetric and normalized")
    assert [str(each.message) for each in recwarn if not any(text in str(each.message) for text in forced)] == []


@pytest.mark.parametrize("env_id", [SMALL, "VR-Tiles-v0"])
@pytest.mark.parametrize("wrap", [True, False])
def test_the_adapter_matches_dummy_vec_env(env_id, wrap):
    def single():
        env = Monitor(gym.make(env_id, max_episode_steps=3))
        return for_rl(env) if wrap else env

    ours, theirs = make_vec_env(env_id, 2, 5, {"max_episode_steps": 3}, wrap=wrap), DummyVecEnv([single] * 2)
    theirs.seed(1_000_005)
    assert_same(ours.reset(), theirs.reset())
    for _ in range(7):
        actions = np.array([ours.action_space.sample() for _ in range(2)])
        first, second = ours.step(actions), theirs.step(actions)
        assert_same(first[:3], second[:3])
        assert_same(tuple(ours.reset_infos), tuple(theirs.reset_infos))
        for info, expected in zip(first[3], second[3], strict=True):
            if "episode" in expected:
                assert info.pop("episode")["r"] == pytest.approx(expected.pop("episode")["r"], abs=1e-5)
            assert_same(info, expected)
    assert ours.get_attr("render_mode") == [None, None] and ours.env_is_wrapped(gym.wrappers.ClipAction) == [False] * 2
    assert rsma_gym.problem(ours).horizon == 3


@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_subprocesses(method):
    makers = [partial(gym.make, f"rsma_gym:{SMALL}")] * 2
    remote, local = SubprocVecEnv(makers, start_method=method), DummyVecEnv(makers)
    for venv in (remote, local):
        venv.seed(0)
        venv.reset()
    assert_same(remote.step(np.ones((2, 2), int))[0], local.step(np.ones((2, 2), int))[0])
    remote.close()


@pytest.mark.parametrize(("env_id", "policy"), [("RSMA-PBR-v0", "MlpPolicy"), ("VR-Tiles-v0", "MultiInputPolicy")])
def test_ppo_trains_on_the_bare_env_and_is_scored_as_it_plays(env_id, policy):
    env = gym.make(env_id, max_episode_steps=20)
    model = sb3.PPO(policy, env, **QUICK)
    before = model.policy.parameters_to_vector()
    assert (model.learn(32).policy.parameters_to_vector() != before).any()
    obs, _ = env.reset(seed=3)
    played = rsma_agents.run(env, rsma_agents.from_sb3(model)(env, 3), 3)
    assert played["reward"][0] == (env.reset(seed=3) and env.step(model.predict(obs, deterministic=True)[0])[1])


@pytest.mark.parametrize(
    ("algorithm", "env_id", "action"),
    [("PPO", SMALL, "indices"), ("A2C", SMALL, "indices"), ("SAC", SMALL, "scores"), ("DQN", SMALL, "picks"),
     ("PPO", "VR-Delayed-v0", None)],
)  # fmt: skip
def test_a_saved_model_carries_its_wrappers_and_is_scored_on_the_true_reward(algorithm, env_id, action, tmp_path):
    short = {"max_episode_steps": 30}
    extra = {"PPO": QUICK, "A2C": {}}.get(algorithm, {"buffer_size": 500})
    model = getattr(sb3, algorithm)("MlpPolicy", make_vec_env(env_id, 2, 0, short, action=action), **extra).learn(120)
    model.save(tmp_path / "model")
    scored = rsma_agents.evaluate(env_id, [f"sb3:{tmp_path / 'model'}"], [7], short)["reward"].item()
    venv = make_vec_env(env_id, 1, 7, short, action=action, price={"multiplier": 9}, first_seed=0)
    assert evaluate_policy(model, venv, 1)[0] == pytest.approx(30 * scored)


def test_a_model_is_refused_on_another_codebook():
    model = rsma_agents.from_sb3(sb3.PPO("MlpPolicy", make_vec_env(SMALL), **QUICK))
    for kwargs in ({"scenario_seed": 1}, {"codebook": "random"}, {"n_sensed": 3}):
        with pytest.raises(ValueError, match="trained on another"):
            rsma_agents.evaluate(SMALL, [model], 1, kwargs)
    with pytest.raises(ValueError, match="vary_scenario"):
        rsma_agents.evaluate(SMALL, [model], 2, vary_scenario=True)
    with pytest.raises(ValueError, match="does not say"):
        rsma_agents.from_sb3(sb3.PPO("MlpPolicy", "CartPole-v1"))


def test_normalisation_is_applied_or_asked_for(tmp_path):
    short = {"max_episode_steps": 30}
    venv = VecNormalize(make_vec_env(SMALL, 2, 0, short, first_seed=0))
    model = sb3.PPO("MlpPolicy", venv, **QUICK).learn(64)
    model.save(tmp_path / "model.zip")
    with pytest.raises(ValueError, match="VecNormalize"):
        rsma_agents.from_sb3(tmp_path / "model.zip")
    agents = {"live": rsma_agents.from_sb3(model), "saved": rsma_agents.from_sb3(tmp_path / "model.zip", venv)}
    venv.training = False
    venv.seed(4)
    expected = evaluate_policy(model, venv, 2)[0] / 30
    scored = rsma_agents.evaluate(SMALL, agents, [4, 5], short).groupby("agent")["reward"].mean()
    assert scored.tolist() == pytest.approx([expected] * 2)


@pytest.mark.parametrize(("env_id", "name"), [(SMALL, "pbr"), ("VR-Tiles-v0", "cmab"), ("VR-Tiles-v0", "clairvoyant")])
def test_our_agents_under_evaluate_policy(env_id, name):
    env = gym.make(env_id)
    expected = [rsma_agents.run(env, rsma_agents.make(name, env, seed), seed)["reward"].sum() for seed in (3, 4)]
    for venv, n in ((env, 1), (make_vec_env(env_id, 2, 3, wrap=False, first_seed=0), 2)):
        policy = rsma_agents.SB3Policy(name, venv, seed=3)
        returns, _ = evaluate_policy(policy, policy.env, n, callback=policy.callback, return_episode_rewards=True)
        assert returns == pytest.approx(expected[:n])
    with pytest.raises(ValueError, match="callback"):
        evaluate_policy(policy, policy.env, 2)


@pytest.mark.parametrize("env_id", rsma_gym.MULTI_AGENT_IDS)
def test_a_shared_policy_plays_each_seat_as_it_was_trained(env_id):
    kwargs = {"max_cycles": 12} | ({"n_precoders": 40} if "cell" in env_id else {})
    venv = make_vec_env(env_id, 1, 0, kwargs, first_seed=0)
    model = sb3.PPO("MlpPolicy", venv, **QUICK).learn(100)
    venv.seed(6)
    expected, _ = evaluate_policy(model, venv, 3, return_episode_rewards=True)
    env, trained = pettingzoo.make("parallel", env_id, **kwargs), rsma_agents.from_sb3(model)
    agents = {name: rsma_agents.make(trained, env, agent=name) for name in env.possible_agents}
    assert rsma_agents.run(env, agents, 6)["reward"].sum(axis=0) == pytest.approx(expected, rel=1e-4)


def test_the_multiplier_rises_while_the_policy_overspends():
    venv = make_vec_env(SMALL, 4, 0, power_budget=19)
    sb3.PPO("MlpPolicy", venv, **QUICK).learn(256, callback=PowerMultiplier(rate=1, period=256))
    assert venv.get_attr("multiplier")[0] == pytest.approx(22.3 / 19 - 1, abs=0.04)


def test_ppo_learns_through_the_command_line(cli, tmp_path):
    assert cli("train", SMALL, "--steps 40000 --out ppo.zip")[0] == 0
    scores = json.loads(cli("compare", SMALL, "--agent sb3:ppo.zip --agent oracle --seeds 3 --jobs 1 --json")[1])
    ppo, oracle = scores["agents"].values()
    assert ppo["reward"]["mean"] > 0.93 * oracle["reward"]["mean"] and ppo["power"]["mean"] < 20.4
    assert "40,960 training steps" in cli("compare", SMALL, "--agent sb3:ppo.zip --seeds 1")[1]
    curve = pd.read_csv(tmp_path / "ppo-curve.csv")["reward"]
    assert curve[-10:].mean() > curve[:10].mean() + 1 and (tmp_path / "ppo-curve.png").exists()
    for arguments, message in (
        (f"train {SMALL} --out ppo.zip", "--overwrite"),
        ("train VR-Tiles-v0 --algo dqn --out x.zip", "--algo ppo"),
        ("compare --agent sb3:ppo.zip", "trained on another"),
        ("compare --agent sb3:ppo-curve.csv", "not a Stable-Baselines3 model"),
    ):
        status, _, errors = cli(arguments)
        assert status == 2 and message in errors and errors.count("\n") == 1


def test_a_model_trained_on_one_part_of_a_file_is_scored_on_another(cli, tmp_path):
    np.save(tmp_path / "h.npy", np.random.default_rng(0).normal(size=(60, 2, 8)))
    source = "--env channel=h.npy --env channel_axes=slot,user,antenna --env"
    assert cli("train", SMALL, source, "channel_slots=0,40 --steps 1000 --out m.zip")[0] == 0
    assert cli("compare", SMALL, source, "channel_slots=40,60 --agent sb3:m.zip --seeds 1 --out scored")[0] == 0
    assert len(pd.read_csv(tmp_path / "scored" / "curves.csv")) == 20


def test_ctrl_c_keeps_the_model_so_far(tmp_path):
    code = "from rsma_agents.cli.main import main; main()"
    command = [sys.executable, "-c", code, "train", SMALL, "--steps", "1000000000", "--out", "new/model.zip"]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        try:
            while not (tmp_path / "new").exists():  # made just before the training starts
                assert process.poll() is None
                time.sleep(0.1)
            time.sleep(3)
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
        finally:
            process.kill()
    assert 0 < rsma_agents.from_sb3(tmp_path / "new/model.zip").training_steps < 10**9
