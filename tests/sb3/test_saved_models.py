"""A model scores here what Stable-Baselines3's own evaluation scores, or is refused."""

import copy
import json
import sys
import zipfile
from pathlib import Path

import gymnasium as gym
import numpy as np
import pettingzoo
import pytest

import rsma_agents
import rsma_gym
from rsma_gym.wrappers import for_rl, wrap

sb3 = pytest.importorskip("stable_baselines3")
import torch  # noqa: E402
from stable_baselines3.common.evaluation import evaluate_policy  # noqa: E402
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize  # noqa: E402
from stable_baselines3.sac.policies import SACPolicy  # noqa: E402

from rsma_gym.sb3 import RowPolicy, SB3VecEnv, make_vec_env  # noqa: E402

SMALL = "RSMA-Small-v0"
QUICK = {"n_steps": 16, "batch_size": 16, "n_epochs": 1, "seed": 0}
SHORT = {"max_episode_steps": 20}
OFF_POLICY = {
    "buffer_size": 200,
    "learning_starts": 28,
    "batch_size": 8,
    "policy_kwargs": {"net_arch": [16]},
    "seed": 0,
}
STORED = Path(__file__).parents[1] / "stored/format-1"


def ours(model, env_id=SMALL, kwargs=SHORT, seeds=(7, 8), vec_normalize=None):
    """The mean return on two lanes."""
    envs = gym.make_vec(env_id, len(seeds), autoreset_mode="Disabled", **kwargs)
    agent = rsma_agents.from_sb3(model, vec_normalize)(envs, seeds[0])
    return np.nansum(rsma_agents.run(envs, agent, seeds[0])["reward"]) / len(seeds)


def theirs(model, env_id=SMALL, kwargs=SHORT, **wrapping):
    return evaluate_policy(model, make_vec_env(env_id, 2, 7, kwargs, first_seed=0, **wrapping), 2)[0]


def scramble(model):
    """Large random weights make every action depend on all that the policy sees and remembers."""
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.normal_(0, 0.7)
    return model


class Learned(BaseFeaturesExtractor):
    def __init__(self, space):
        super().__init__(space, 8)
        self.layer = torch.nn.Linear(space.shape[0], 8)

    def forward(self, obs):
        return self.layer(obs)


class OwnSACPolicy(SACPolicy):
    pass


UNSHARED = {"policy_kwargs": {"features_extractor_class": Learned, "share_features_extractor": False}}


@pytest.mark.parametrize(
    ("name", "policy", "action", "arguments"),
    [
        ("PPO", "MlpPolicy", "indices", QUICK | UNSHARED),
        ("PPO", "MlpPolicy", "scores", QUICK | {"use_sde": True}),
        ("PPO", RowPolicy, "rows", QUICK),
        ("A2C", "MlpPolicy", "indices", {"seed": 0}),
        ("SAC", OwnSACPolicy, "scores", OFF_POLICY),
        ("TD3", "MlpPolicy", "scores", OFF_POLICY),
        ("DQN", "MlpPolicy", "picks", OFF_POLICY),
        ("RecurrentPPO", "MlpLstmPolicy", "indices", QUICK | {"policy_kwargs": {"lstm_hidden_size": 8}}),
        ("RecurrentPPO", "MlpLstmPolicy", "picks", QUICK | {"policy_kwargs": {"lstm_hidden_size": 8}}),
        ("TRPO", "MlpPolicy", "indices", {"n_steps": 16, "batch_size": 16, "n_critic_updates": 1, "seed": 0}),
        ("TQC", "MlpPolicy", "scores", OFF_POLICY),
        ("QRDQN", "MlpPolicy", "picks", OFF_POLICY),
        ("CrossQ", "MlpPolicy", "scores", OFF_POLICY),
        ("ARS", "LinearPolicy", "scores", {"n_delta": 1, "seed": 0}),
    ],
)
def test_every_algorithm_scores_what_sb3_scores(name, policy, action, arguments, tmp_path):
    algorithm = getattr(sb3, name, None) or getattr(pytest.importorskip("sb3_contrib"), name)
    venv = make_vec_env(SMALL, 2, 0, SHORT, action=action)
    model = scramble(algorithm(policy, venv, **copy.deepcopy(arguments)).learn(32))
    model.save(tmp_path / "model")
    expected = theirs(model, action=action, price={"multiplier": 9})
    assert [ours(model), ours(tmp_path / "model")] == pytest.approx([expected] * 2)
    assert rsma_agents.from_sb3(tmp_path / "model").__name__ == name


@pytest.mark.parametrize("env_id", [next(reversed(family.ids)) for family in rsma_gym.FAMILIES.values()])
def test_a_model_of_each_family_scores_what_sb3_scores(env_id):
    short = {"max_episode_steps": 6}
    model = sb3.PPO("MlpPolicy", make_vec_env(env_id, 2, 0, short), **QUICK).learn(32)
    scored = rsma_agents.run(env := gym.make(env_id, **short), rsma_agents.from_sb3(model)(env, 7), 7)["reward"].sum()
    assert scored == pytest.approx(evaluate_policy(model, make_vec_env(env_id, 1, 7, short, first_seed=0), 1)[0])


@pytest.mark.parametrize(("name", "env_id"), [("precoding", SMALL), ("streaming", "VR-Tiles-v0")])
def test_models_of_format_1_score_what_they_did(name, env_id):
    (stored,) = json.loads((STORED / f"{name}.json").read_text(encoding="utf-8"))["agents"].values()
    kwargs, cost = ({"max_window": 1}, "waste") if name == "streaming" else ({}, "power")
    results = rsma_agents.evaluate(env_id, [f"sb3:{STORED / name}.zip"], 2, kwargs, n_jobs=1)
    assert results[["reward", cost]].mean().tolist() == pytest.approx([stored["reward"]["mean"], stored[cost]["mean"]])


@pytest.mark.parametrize("n_lanes", [1, 3])
def test_a_model_sees_what_it_saw_in_training(guess, n_lanes, monkeypatch):
    """With a transform that has a memory, episodes that end at different times, and a withheld key."""
    venv = SB3VecEnv(wrap(gym.make_vec(guess, n_lanes, autoreset_mode="Disabled"), "tally"), first_seed=0)
    model, seen = sb3.PPO("MlpPolicy", venv, **QUICK), []
    monkeypatch.setattr(
        type(model.policy), "predict", lambda _, obs, *a, **k: (seen.extend(obs) or np.ones(1, int), None)
    )
    env = gym.make(guess) if n_lanes == 1 else gym.make_vec(guess, n_lanes, autoreset_mode="Disabled")
    agent = rsma_agents.from_sb3(model)(env, 2)
    for _ in range(2):
        seen.clear()
        n_steps = len(rsma_agents.run(env, agent, 2)["reward"])
        venv.seed(2)
        expected = [venv.reset(), *(venv.step(np.ones(n_lanes, int))[0] for _ in range(n_steps - 1))]
        np.testing.assert_array_equal(seen, np.concatenate(expected))


def test_a_recurrent_model_forgets_between_episodes():
    recurrent = pytest.importorskip("sb3_contrib").RecurrentPPO
    model = recurrent("MlpLstmPolicy", make_vec_env(SMALL), policy_kwargs={"lstm_hidden_size": 8}, **QUICK)
    agent = rsma_agents.from_sb3(scramble(model))(env := gym.make(SMALL, **SHORT), 0)
    np.testing.assert_array_equal(*(rsma_agents.run(env, agent, 0)["reward"] for _ in range(2)))


def test_a_model_with_dict_observations_plays_the_bare_env(guess):
    model = scramble(sb3.PPO("MultiInputPolicy", gym.make(guess), **QUICK).learn(16))
    assert ours(model, guess, {}) == theirs(model, guess, {})


def test_a_model_plays_an_env_that_already_has_its_wrappers():
    model = scramble(sb3.PPO("MlpPolicy", make_vec_env(SMALL), **QUICK))
    envs = gym.make(SMALL, **SHORT), for_rl(gym.make(SMALL, **SHORT))
    np.testing.assert_array_equal(*(rsma_agents.run(env, rsma_agents.from_sb3(model)(env), 0)["power"] for env in envs))


def test_a_model_is_refused_on_another_codebook():
    model = rsma_agents.from_sb3(sb3.PPO("MlpPolicy", make_vec_env(SMALL), **QUICK))
    for kwargs in ({"scenario_seed": 1}, {"codebook": "random"}, {"n_sensed": 3}):
        with pytest.raises(ValueError, match="trained on another"):
            rsma_agents.evaluate(SMALL, [model], 1, kwargs)
    with pytest.raises(ValueError, match="vary_scenario"):
        rsma_agents.evaluate(SMALL, [model], 2, vary_scenario=True)
    with pytest.raises(ValueError, match="does not say"):
        rsma_agents.from_sb3(sb3.PPO("MlpPolicy", "CartPole-v1"))


def test_the_row_policy_plays_any_codebook_of_any_size(tmp_path):
    scramble(sb3.PPO(RowPolicy, make_vec_env(SMALL, action="rows"), **QUICK)).save(tmp_path / "rows")
    assert b"rsma_gym.sb3.policies" in zipfile.ZipFile(tmp_path / "rows.zip").read("data")
    other = SHORT | {"n_precoders": 50, "n_sensed": 4, "n_users": 3, "scenario_seed": 1}
    twin = sb3.PPO(RowPolicy, make_vec_env(SMALL, 1, 0, other, action="rows"), **QUICK)
    twin.set_parameters(tmp_path / "rows")
    assert ours(tmp_path / "rows", kwargs=other) == pytest.approx(theirs(twin, kwargs=other, action="rows"))


def test_another_policy_trained_on_many_codebooks_plays_any_of_their_size():
    model = sb3.PPO("MultiInputPolicy", make_vec_env(SMALL, action="rows", vary_scenario=True), **QUICK)
    assert ours(model) == pytest.approx(theirs(model, action="rows"))
    with pytest.raises(ValueError, match="another size"):
        ours(model, kwargs={"n_users": 3})


@pytest.mark.parametrize(("name", "action", "arguments"), [("PPO", "indices", QUICK), ("SAC", "scores", OFF_POLICY)])
def test_a_fine_tuned_model_belongs_to_its_last_codebook(name, action, arguments, tmp_path):
    algorithm, other = getattr(sb3, name), SHORT | {"scenario_seed": 1}
    first = algorithm("MlpPolicy", make_vec_env(SMALL, 2, action=action), **copy.deepcopy(arguments)).learn(32)
    first.save(tmp_path / "first")
    model = algorithm.load(tmp_path / "first", env=make_vec_env(SMALL, 2, 0, other, action=action))
    with pytest.raises(ValueError, match="has not learned on it"):
        rsma_agents.from_sb3(model)
    model.learn(48).save(tmp_path / "tuned")
    expected = theirs(model, kwargs=other, action=action)
    first.set_env(DummyVecEnv([lambda: for_rl(gym.make(SMALL, **other), action)] * 2))
    for each in (model, tmp_path / "tuned", first.learn(32)):
        assert each is first or ours(each, kwargs=other) == pytest.approx(expected)
        with pytest.raises(ValueError, match="another codebook"):
            ours(each)


def test_a_model_fine_tuned_on_a_plain_env_is_saved_with_the_space_that_it_is_given(tmp_path):
    other = SHORT | {"scenario_seed": 1}
    sb3.PPO("MlpPolicy", make_vec_env(SMALL), **QUICK).learn(16).save(tmp_path / "first")
    env = for_rl(gym.make(SMALL, **other))
    model = sb3.PPO.load(tmp_path / "first", env=env).learn(16)
    model.save(tmp_path / "unmarked")
    with pytest.raises(ValueError, match="trained_here=true"):
        ours(tmp_path / "unmarked", kwargs=other)
    told = rsma_agents.evaluate(SMALL, f"sb3:{tmp_path}/unmarked,trained_here=true", [7, 8], other, n_jobs=1)
    assert 20 * told["reward"].mean() == pytest.approx(theirs(model, kwargs=other))
    assert "was trained with scenario_seed=0" in rsma_agents.tabulate(told)
    model.observation_space = env.observation_space
    model.save(tmp_path / "tuned")
    assert ours(tmp_path / "tuned", kwargs=other) == pytest.approx(theirs(model, kwargs=other))
    with pytest.raises(ValueError, match="another codebook"):
        ours(tmp_path / "tuned")


def test_a_refusal_offers_varied_scenarios_only_where_they_would_help():
    model = sb3.PPO("MlpPolicy", make_vec_env("RSMA-Beamforming-v0"), **QUICK)
    for env_id in ("RSMA-Overloaded-v0", SMALL):
        with pytest.raises(ValueError, match=r"arguments of its training\."):
            ours(model, env_id)


@pytest.mark.parametrize(("name", "action", "arguments"), [("PPO", "indices", QUICK), ("SAC", "scores", OFF_POLICY)])
def test_normalisation_is_applied_or_asked_for(name, action, arguments, tmp_path):
    algorithm, path = getattr(sb3, name), tmp_path / "model.zip"
    venv = VecNormalize(make_vec_env(SMALL, 2, 0, SHORT, action=action, first_seed=0))
    model = scramble(algorithm("MlpPolicy", venv, **copy.deepcopy(arguments)).learn(32))
    model.save(path)
    for each in (path, algorithm.load(path), algorithm.load(path, env=make_vec_env(SMALL, action=action))):
        with pytest.raises(ValueError, match="VecNormalize"):
            rsma_agents.from_sb3(each)
    with pytest.raises(ValueError, match="the file that VecNormalize"):
        rsma_agents.from_sb3(path, path)
    scores = [ours(model), ours(path, vec_normalize=venv)]
    venv.training = False
    venv.seed(7)
    assert scores == pytest.approx([evaluate_policy(model, venv, 2)[0]] * 2)
    assert ours(path, vec_normalize=False) == pytest.approx(theirs(model, action=action)) != pytest.approx(scores[0])


@pytest.mark.parametrize(("name", "arguments"), [("PPO", QUICK), ("DQN", OFF_POLICY)])
def test_normalised_observations_are_noticed_within_a_roomy_space(guess, name, arguments, tmp_path):
    def saved(venv):
        getattr(sb3, name)("MultiInputPolicy", venv, **copy.deepcopy(arguments)).learn(32).save(tmp_path / "model")
        return tmp_path / "model"

    answer = None if name == "PPO" else False  # an off-policy file does not tell
    assert rsma_agents.from_sb3(saved(make_vec_env(guess, 8, 0)), answer).normalizer is None
    for n_lanes in (1, 8):
        with pytest.raises(ValueError, match="VecNormalize"):
            rsma_agents.from_sb3(saved(VecNormalize(make_vec_env(guess, n_lanes, 0), norm_obs_keys=["left"])))


def test_what_sb3_contrib_cannot_play_here_is_refused(tmp_path, monkeypatch):
    contrib = pytest.importorskip("sb3_contrib")
    contrib.MaskablePPO("MlpPolicy", make_vec_env(SMALL), **QUICK).save(tmp_path / "masked")
    with pytest.raises(ValueError, match="masks"):
        rsma_agents.from_sb3(tmp_path / "masked")
    contrib.TRPO("MlpPolicy", make_vec_env(SMALL)).save(tmp_path / "trpo")
    monkeypatch.setitem(sys.modules, "sb3_contrib", None)
    with pytest.raises(ValueError, match="needs the module sb3_contrib"):
        rsma_agents.from_sb3(tmp_path / "trpo")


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


def test_the_command_line_takes_the_statistics_or_their_absence(cli, tmp_path):
    """The files lie where RL Zoo puts them."""
    env_id, folder = "RSMA-Beamforming-v0", tmp_path / "sac/run_1"
    (folder / env_id).mkdir(parents=True)
    venv = VecNormalize(make_vec_env(env_id, 1, 0, SHORT, first_seed=0))
    model = scramble(sb3.SAC("MlpPolicy", venv, **copy.deepcopy(OFF_POLICY)).learn(32))
    model.save(folder / "normalised")
    venv.save(statistics := folder / env_id / "vecnormalize.pkl")
    plain = sb3.SAC("MultiInputPolicy", gym.make(env_id), **copy.deepcopy(OFF_POLICY)).learn(32)
    plain.save(folder / "plain")

    def score(agent):
        status, output, errors = cli(
            f"compare {env_id} --env max_episode_steps=20 --seeds 1 --jobs 1 --json --agent {agent}"
        )
        return errors if status else json.loads(output)["agents"][agent]["reward"]["mean"]

    assert f"vec_normalize={statistics}" in score(f"sb3:{folder}/normalised.zip")
    assert "vec_normalize=false" in score(f"sb3:{folder}/plain.zip")
    assert "saved with this model" in score(f"sb3:{folder}/plain.zip,vec_normalize={statistics}")
    assert "did you mean 'vec_normalize'" in score(f"sb3:{folder}/plain.zip,vec_normalise=false")
    venv.training = False
    venv.seed(0)
    expected = evaluate_policy(model, venv, 1)[0]
    assert 20 * score(f"sb3:{folder}/normalised.zip,vec_normalize={statistics}") == pytest.approx(expected)
    expected = evaluate_policy(plain, make_vec_env(env_id, 1, 0, SHORT, wrap=False, first_seed=0), 1)[0]
    assert 20 * score(f"sb3:{folder}/plain.zip,vec_normalize=false") == pytest.approx(expected)


def test_a_saved_ars_model_is_not_scored_without_its_statistics(tmp_path):
    venv = VecNormalize(make_vec_env("RSMA-Beamforming-v0", 1, 0, SHORT))
    pytest.importorskip("sb3_contrib").ARS("LinearPolicy", venv, n_delta=1, seed=0).learn(32).save(tmp_path / "ars")
    with pytest.raises(ValueError, match="VecNormalize"):
        rsma_agents.from_sb3(tmp_path / "ars")


def test_a_normalised_model_scores_the_same_in_workers():
    model = scramble(sb3.PPO("MlpPolicy", VecNormalize(make_vec_env(SMALL, 2, 0, SHORT)), **QUICK).learn(32))
    here, there = (rsma_agents.evaluate(SMALL, [rsma_agents.from_sb3(model)], 2, SHORT, n_jobs=n) for n in (1, 2))
    assert here["reward"].tolist() == there["reward"].tolist()
