"""The algorithms of Stable-Baselines3 as learners."""

import pickle
import random
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rsma_agents
from rsma_agents import Context, evaluate, tabulate
from rsma_agents.experiments.planning.plan import plan_comparison
from rsma_gym.streaming import Viewing

sb3 = pytest.importorskip("stable_baselines3")
import torch  # noqa: E402

from rsma_agents.sb3.checkpoints import Checkpoint  # noqa: E402
from rsma_gym.sb3 import SB3VecEnv, make_vec_env  # noqa: E402
from rsma_gym.training.lanes import prices_of  # noqa: E402

SMALL, BEAMS, SHORT = "RSMA-Small-v0", "RSMA-Beamforming-v0", {"max_episode_steps": 5}
TINY = "steps=32,runs=1,n_envs=2"
QUICK = f"ppo,{TINY},n_steps=8,batch_size=16"
RNG = np.random.default_rng(0)
VIEWINGS = [Viewing(np.arange(11) / 5, *RNG.normal(0, 0.1, (2, 11)), viewer=viewer) for viewer in "12345678"]
CHANNEL = RNG.normal(size=(60, 2, 16)).view(complex)


def model_of(agent, env_id=SMALL, **kwargs):
    """The model that the first run would start with."""
    training = plan_comparison(env_id, agent, 1, **kwargs).trainings[0]
    learner = training.entrant.learner
    return learner.build(training.syllabus.course(learner, 0), 0)


@pytest.mark.parametrize(
    ("agent", "env_id"),
    [
        ("ppo,n_steps=16,batch_size=32", "rsma/multi_viewer-v0"),
        ("a2c", "VR-Tiles-v0"),
        ("sac,learning_starts=8", BEAMS),
        ("td3,learning_starts=8", "VR-Ladder-v0"),
        ("ddpg,learning_starts=8", SMALL),
        ("dqn,learning_starts=8", SMALL),
        ("sb3_contrib:TRPO,n_steps=16,batch_size=32", SMALL),
        ("sb3_contrib:RecurrentPPO,n_steps=16,batch_size=32,lstm_hidden_size=4", BEAMS),
    ],
)
def test_a_kept_model_scores_what_its_learner_scored(cli, agent, env_id):
    if agent.startswith("sb3_contrib"):
        pytest.importorskip("sb3_contrib")
    sweep = {"env": env_id, "agents": [f"{agent},{TINY}"], "seeds": 2, "fixed": SHORT, "regret": False}
    assert rsma_agents.run_sweep(sweep, "out", n_jobs=1) == 0
    trained, (file,) = rsma_agents.load_results("out"), Path("out/models").glob("*/run-0.zip")
    again = evaluate(env_id, f"sb3:{file}", 2, SHORT, n_jobs=1)
    assert again["reward"].tolist() == trained["reward"].tolist() and trained["untrained"].notna().all()
    assert [*Context.of(again).training_steps.values()] == [*Context.of(trained).training_steps.values()]
    assert [*Context.of(again).actions.values()] == [*Context.of(trained).actions.values()] != []


@pytest.mark.parametrize(
    ("agent", "expected"),
    [
        ("ppo,n_steps=8,batch_size=8,n_epochs=3", {"action": "indices", "ent_coef": "0.01", "max_grad_norm": "0.5"}),
        ("a2c,action=scores", {"action": "scores", "n_steps": "8"}),
        ("dqn,learning_starts=0,train_freq=4", {"action": "picks", "buffer_size": "50000", "price.rate": "0.02"}),
    ],
)
def test_the_hyperparameters_are_those_that_were_used(monkeypatch, agent, expected):
    updates = []
    for optimizer in (torch.optim.Adam, torch.optim.RMSprop):
        monkeypatch.setattr(optimizer, "step", lambda self: updates.append(self))
    results = evaluate(SMALL, f"{agent},{TINY},label=mine", 1, SHORT, n_jobs=1)
    used = {row["setting"]: row["value"] for row in Context.of(results).hyperparameters}
    assert expected.items() <= used.items() and float(used["updates_per_step"]) == len(updates) / 32
    assert f"mine (one run, 32 training steps, action {expected['action']})" in tabulate(results)


def test_a_training_does_not_depend_on_where_it_runs():
    here, there = (
        evaluate(BEAMS, "ppo,steps=64,n_envs=2,n_steps=16,batch_size=32", 2, SHORT, n_jobs=n) for n in (1, 2)
    )
    pd.testing.assert_frame_equal(here, there)
    assert here.groupby("run")["reward"].mean().nunique() == 3


def test_arguments_reach_the_algorithm_and_its_network():
    model = model_of("sac,tau=0.1,net_arch=[7],activation_fn=torch.nn:Tanh,n_envs=3", BEAMS)
    assert (model.tau, model.gamma, model.n_envs) == (0.1, 0, 3)  # gamma is the family's
    assert [getattr(each, "out_features", type(each)) for each in model.actor.latent_pi] == [7, torch.nn.Tanh]
    assert model_of("ppo,action=precoder", BEAMS).action_space.shape == (40,)
    assert model_of("td3", BEAMS).action_noise is not None and model_of("ppo,device=cpu").device.type == "cpu"
    assert type(model_of("a2c,action=rows").policy).__name__ == "RowPolicy"


def test_an_algorithm_of_ones_own_gets_the_settings_of_the_one_it_extends():
    class Mine(sb3.PPO):
        pass

    assert model_of(Mine).n_steps == model_of("ppo").n_steps != 2048


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{SMALL} --agent ppo,learning_rat=0.1", "did you mean 'learning_rate'"),
        (f"{SMALL} --agent ppo,policy_kwargs={{'net_arc':[4]}}", "did you mean 'net_arch'"),
        (f"{SMALL} --agent pop", "did you mean 'ppo'"),
        (f"{SMALL} --agent ppo,action=wieghts", "did you mean 'weights'"),
        (f"{SMALL} --agent ppo,policy=MplPolicy", "did you mean 'MlpPolicy'"),
        (f"{SMALL} --agent ppo,batch_size=1", "cannot train here"),
        (f"{SMALL} --agent ppo,action=indices --vary-scenario", "belongs to one codebook"),
        (f"{SMALL} --agent ppo,action=indices,train_on={{'scenario_seed':4}}", "another codebook"),
        (f"{BEAMS} --agent ppo,train_on={{'n_users':[2,3]}}", "differ in their spaces"),
        (f"{BEAMS} --agent dqn", "cannot train here"),
        ("RSMA-Small-RL-v0 --agent ppo", f"name {SMALL}"),
    ],
)
def test_a_mistake_is_refused_before_any_work(cli, monkeypatch, arguments, message):
    monkeypatch.setattr("rsma_agents.experiments.commands.evaluate.run_plan", None)
    status, _, errors = cli("compare", arguments)
    assert status == 2 and message in errors and errors.count("\n") == 1


def test_a_training_that_diverges_fails_and_the_others_are_kept(cli):
    agents = [{"name": "dqn", "steps": 64, "runs": 1, "n_envs": 2, "learning_starts": 4, "learning_rate": [1e-3, 1e30]}]
    assert rsma_agents.run_sweep({"env": SMALL, "agents": agents, "seeds": 1, "fixed": SHORT}, "out", n_jobs=1) == 1
    assert "diverged" in pd.read_csv("out/failures.csv")["error"].item()
    assert rsma_agents.load_results("out")["agent_learning_rate"].tolist() == [1e-3]


@pytest.mark.parametrize("out", ["", "--out C"])
def test_a_divergence_in_compare_gives_one_line(cli, out):
    status, _, errors = cli(f"compare {SMALL} --agent {QUICK},learning_rate=1e30 --seeds 1 --jobs 1 {out}")
    assert status == 1 and "Traceback" not in errors and "has diverged by step" in errors.splitlines()[-1]


@pytest.mark.parametrize(("steps", "shares"), [(20, [1]), (128, [1, 0.75, 0.5, 0.25]), (80, [1, 0.6, 0.2])])
def test_each_annealed_update_has_the_rate_at_which_its_rollout_began(monkeypatch, steps, shares):
    rates, step = [], torch.optim.Adam.step
    monkeypatch.setattr(torch.optim.Adam, "step", lambda self: (rates.append(self.param_groups[0]["lr"]), step(self)))
    agent = f"ppo,steps={steps},runs=1,n_envs=2,n_steps=16,batch_size=32,n_epochs=1,learning_rate=0.01"
    evaluate(SMALL, agent, 1, SHORT, vary_scenario=True, n_jobs=1)
    assert rates == pytest.approx([0.01 * share for share in shares])


def test_a_learner_leaves_the_callers_generators_and_the_temporary_directory_alone(monkeypatch, tmp_path):
    def states():
        return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()])  # noqa: NPY002

    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    before = states()
    evaluate(SMALL, QUICK, 1, SHORT, n_jobs=1)
    assert states() == before and not list(tmp_path.glob("SB3-*"))


def test_trainings_in_threads_of_one_process_follow_their_seeds():
    """That is how a Dask worker with several threads makes them."""

    def curve(_):
        return Context.of(evaluate(SMALL, f"{QUICK},seed=3", 1, SHORT, n_jobs=1)).learning

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(curve, range(3))) == [curve(None)] * 3


def test_a_pattern_pools_only_separate_trainings_of_one_method(tmp_path, refusal):
    def saved(folder, models):
        (tmp_path / folder).mkdir()
        for n, model in enumerate(models):
            model.save(tmp_path / folder / f"{n}.zip")
        return f"sb3:{tmp_path / folder}/*.zip"

    def trained(algorithm, seed, **arguments):
        return algorithm("MlpPolicy", make_vec_env(SMALL, 1, 0, SHORT), n_steps=8, seed=seed, **arguments).learn(8)

    def checkpoints(model):
        yield from (model.learn(8, reset_num_timesteps=False) for _ in range(2))

    ppo, a2c = trained(sb3.PPO, 0, batch_size=8), trained(sb3.A2C, 1)
    for folder, models, message in [
        ("algorithms", [ppo, a2c], "algorithm=PPO and A2C"),
        ("settings", [a2c, trained(sb3.A2C, 2, gamma=0.5)], "gamma=0.99 and 0.5"),
        ("actions", [a2c, sb3.A2C("MlpPolicy", make_vec_env(SMALL, 1, action="weights"), n_steps=8)], "actions="),
        ("seeded", checkpoints(a2c), "the seed 1"),
        ("unseeded", checkpoints(trained(sb3.A2C, None)), "checkpoints at steps 16 and 24"),
    ]:
        assert message in refusal(plan_comparison, SMALL, saved(folder, models), 1)
    for folder, seeds in [("runs", [1, 2]), ("unseeded-runs", [None, None])]:
        agent = saved(folder, [trained(sb3.A2C, seed) for seed in seeds])
        assert [entrant.run for entrant in plan_comparison(SMALL, agent, 1).entrants] == [0, 1]


def test_a_mixture_has_each_parts_own_wrappers():
    venv = model_of("ppo,n_envs=4,train_on={'snr_db':[0,30]}", BEAMS).env
    venv.reset()
    infos = venv.step(np.ones((4, 5), np.float32))[3]
    assert [info["power"] for info in infos] == pytest.approx([1, 1000, 1, 1000], rel=1e-5)


@pytest.mark.parametrize(
    ("env_id", "data", "test", "training"),
    [
        ("VR-Tiles-v0", {"head_traces": VIEWINGS}, {"split": "test"}, "split=train"),
        (SMALL, {"channel": CHANNEL}, {"channel_slots": (40, 60)}, "channel_slots=[0, 40]"),
        (BEAMS, {"channel": CHANNEL}, {"channel_slots": (0, 20)}, "channel_slots=[20, None]"),
    ],
)
def test_on_recordings_a_learner_trains_on_the_other_part(env_id, data, test, training):
    results = evaluate(env_id, {"a2c": f"a2c,{TINY}"}, 4, data | test | SHORT, n_jobs=1)
    assert "seen_in_training" not in results and f"a2c was trained with {training}." in tabulate(results)
    with pytest.raises(ValueError, match="hold a part out"):
        evaluate(env_id, f"a2c,{TINY}", 4, data)
    (name,) = test
    told = evaluate(env_id, {"a2c": f"a2c,{TINY},train_on={{'{name}':None}}"}, 4, data | SHORT, n_jobs=1)
    assert "of 4 of its 4 episodes" in tabulate(told)


def test_a_learner_is_refused_its_test_part_as_training():
    with pytest.raises(ValueError, match="no test"):
        plan_comparison("VR-Tiles-v0", "a2c,train_on={'split':None}", 1, {"head_traces": VIEWINGS, "split": "test"})


@pytest.mark.parametrize("algo", ["ppo,n_steps=64", "sac,learning_starts=10000"])
def test_a_resumed_training_keeps_its_price_and_goes_on_to_new_episodes(cli, monkeypatch, algo):
    starts, reset = [], SB3VecEnv.reset

    def noting(venv):
        obs = reset(venv)
        starts.append((prices_of(venv.vector_env)[0].multiplier, {each["sweep_rates"][0] for each in venv.reset_infos}))
        return obs

    monkeypatch.setattr(SB3VecEnv, "reset", noting)
    command = f"train {SMALL} --algo {algo} --steps 2048 --env max_episode_steps=20 --out m.zip"
    assert cli(command)[0] == 0
    price = Checkpoint(Path("m.zip.resume")).multipliers[0]
    assert cli(command, "--resume")[0] == 0 and cli(command, "--resume")[0] == 0
    assert [each[0] for each in starts[:2]] == [0, price] and price > 0
    assert len(set().union(*(each[1] for each in starts))) == 3 * 16
    curve = pd.read_csv("m-curve.csv")
    assert curve["step"].is_monotonic_increasing and curve["step"].agg(["min", "max"]).tolist() == [0, 3 * 2048]
    assert curve["kept"].sum() == 1 and rsma_agents.from_sb3("m.zip").experience.steps == 3 * 2048
    if algo.startswith("sac"):
        assert sb3.SAC.load("m.zip.resume").replay_buffer.size() == 3 * 2048 / 16


def test_tensorboard_gets_the_budgets_use_and_the_familys_metrics(cli):
    events = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    assert cli(f"train {SMALL} --steps 2048 --env max_episode_steps=20 --out m.zip --tensorboard logs")[0] == 0
    log = events.EventAccumulator("logs/m").Reload()
    assert log.Scalars("rollout/budget_use")[0].value == pytest.approx(22.3 / 20, abs=0.03)  # as random precoders do
    curve = pd.read_csv("m-curve.csv")
    assert [each.value for each in log.Scalars("validation/jain")] == pytest.approx(curve["jain"].tolist())
    assert {"rollout/price", "train/loss"} <= set(log.Tags()["scalars"])


def test_the_benchmark_scores_a_learner_over_its_runs(cli):
    learner = "ppo,steps=32,runs=2,n_envs=2,n_steps=16,batch_size=32"
    assert cli(f"benchmark VR-Ladder-v0 --quick --agent {learner} --jobs 1")[0] == 0
    rewards = pd.read_csv("benchmark/results.csv").groupby("agent")["reward"].mean()
    expected = (rewards[learner] - rewards["random"]) / (rewards["clairvoyant"] - rewards["random"])
    assert pd.read_csv("benchmark/scores.csv", index_col="agent")["score_mean"][learner] == pytest.approx(expected)
    assert len(list(Path("benchmark/models").glob("*/*.zip"))) == 2
