"""What an earlier release stored must open whole. These samples are frozen: add to them, never edit them."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rsma_agents
import rsma_gym
from rsma_agents.experiments.commands.evaluate import run_plan
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.saved.loading import load_curves, load_results
from rsma_agents.experiments.saved.store import RunStore
from rsma_gym.wrappers import for_rl

FORMAT_1 = Path(__file__).parents[2] / "stored/format-1"
FORMAT_2 = FORMAT_1.with_name("format-2")
FORMAT_3 = FORMAT_1.with_name("format-3")
MODELS_3 = json.loads((FORMAT_3 / "models/scores.json").read_text(encoding="utf-8"))
MODELS_2 = json.loads((FORMAT_2 / "models/scores.json").read_text(encoding="utf-8"))
# The arguments that give the results of the release that stored the model.
AS_THEN = {"ladder": {"startup_penalty": 0}}
METRICS = ["reward", "power", "regret"]


@pytest.fixture
def old(tmp_path):
    """A copy of the samples."""
    return Path(shutil.copytree(FORMAT_1, tmp_path / "old"))


def content(store):
    with closing(sqlite3.connect(store)) as db:
        return {
            *db.execute("SELECT key, json FROM settings"),
            *db.execute("SELECT key, seed, metrics, curves FROM runs"),
        }


@pytest.mark.parametrize(("folder", "budgets"), [("compare", [20] * 6), ("sweep", [19] * 9 + [21] * 9)])
def test_a_folder_of_format_1(old, folder, budgets):
    table = load_results(old / folder)
    pd.testing.assert_frame_equal(table.drop(columns="budget"), pd.read_csv(old / folder / "results.csv"))
    context = Context.of(table)
    assert (context.env_id, context.family_name, context.reference) == ("RSMA-Small-v0", "precoding", "oracle")
    assert (context.arguments, context.metrics) == ({"max_episode_steps": 20}, METRICS)
    assert table["budget"].tolist() == budgets


def test_a_summary_of_format_1_can_be_made_again(old):
    summary, stored = rsma_agents.summarize(load_results(old / "sweep")), pd.read_csv(old / "sweep/summary.csv")
    for statistic in ("mean", "ci95"):
        np.testing.assert_allclose(summary["regret", statistic], stored[f"regret_{statistic}"])


def test_a_store_of_format_1_opens_whole_and_unchanged(old):
    store, columns = old / "sweep/runs.sqlite", ["power_budget", "agent", "seed"]
    table, curves = load_results(store), load_curves(store)
    expected = pd.read_csv(old / "sweep/results.csv").set_index(columns)[METRICS].sort_index()
    pd.testing.assert_frame_equal(table.set_index(columns)[METRICS].sort_index(), expected)
    pd.testing.assert_frame_equal(curves.groupby(columns)[METRICS].mean(), expected)
    assert store.read_bytes() == (FORMAT_1 / "sweep/runs.sqlite").read_bytes()


def test_a_sweep_into_format_1_keeps_its_runs_and_reuses_none(old, cli, no_plots):
    store, command = old / "sweep/runs.sqlite", ["sweep", old / "grid.toml", "--jobs 1 --out", old / "sweep"]
    before = content(store)
    assert cli(*command)[0] == 2 and store.read_bytes() == (FORMAT_1 / "sweep/runs.sqlite").read_bytes()
    assert "18 new, 0 reused" in cli(*command, "--overwrite")[1]
    assert before < content(store) and not (old / "sweep/power.png").exists()
    both = load_results(store)
    assert len(both) == 36 and both["key"].nunique() == 12 and "key" in Context.of(both).swept
    assert len(load_curves(store)) == 36 * 20


def test_a_folder_of_a_later_format_is_refused(old, cli):
    (old / "compare/settings.json").write_text(json.dumps({"format_version": 99}))
    with pytest.raises(ValueError, match="newer"):
        load_results(old / "compare")
    assert "newer" in cli("sweep", old / "grid.toml", "--overwrite --out", old / "compare")[2]


@pytest.mark.parametrize(
    ("env_id", "codebook"),
    [
        ("RSMA-PBR-v0", [0.4238514, 0.6634326, -1.0513386]),
        ("RSMA-Clustered-v0", [0.0695187, -0.5962233, 0.0075366]),
        ("RSMA-Small-v0", [-0.8049375, -0.4312422, 0.7843583]),
    ],
)
def test_saved_models_still_find_their_codebook(env_id, codebook):
    assert rsma_gym.problem(gym.make(env_id)).signature()["codebook"] == pytest.approx(codebook, abs=1e-6)


def test_a_model_recipe_keeps_what_format_1_had():
    recipe = for_rl(gym.make("VR-Tiles-v0")).observation_space.recipe
    assert recipe["signatures"] == [{"size (window, rows, columns, link states)": [5, 4, 6, 2]}]
    assert recipe["wrappers"] == [["priorities", {}]]


@pytest.mark.parametrize(
    "sample",
    [grid.parent for samples in (FORMAT_2, FORMAT_3) for grid in sorted(samples.glob("*/grid.toml"))],
    ids=lambda sample: f"{sample.parent.name}-{sample.name}",
)
def test_folders_and_stores_open_whole_and_unchanged(sample, tmp_path):
    old = Path(shutil.copytree(sample, tmp_path / "old"))
    for folder in (*old.glob("compare"), old / "sweep"):
        table, stored = load_results(folder), json.loads((folder / "context.json").read_text(encoding="utf-8"))
        pd.testing.assert_frame_equal(table, pd.read_csv(folder / "results.csv", dtype={"run": "Int64"}))
        context, summary = Context.of(table), pd.read_csv(folder / "summary.csv")
        assert (context.env_id, context.reference) == (stored["env_id"], stored["reference"])
        np.testing.assert_allclose(rsma_agents.summarize(table)["reward", "ci95"], summary["reward_ci95"])
    store = old / "sweep/runs.sqlite"
    assert sorted(load_results(store)["reward"]) == pytest.approx(sorted(table["reward"]))
    assert load_curves(store)["reward"].mean() == pytest.approx(table["reward"].mean())
    assert store.read_bytes() == (sample / "sweep/runs.sqlite").read_bytes()


@pytest.mark.parametrize("samples", [FORMAT_2, FORMAT_3], ids=["format-2", "format-3"])
def test_a_sweep_into_an_older_folder_keeps_its_runs(samples, tmp_path, cli, no_plots):
    old = Path(shutil.copytree(samples / "streaming", tmp_path / "old"))
    before = content(old / "sweep/runs.sqlite")
    assert "8 new, 0 reused" in cli("sweep", old / "grid.toml", "--jobs 1 --overwrite --out", old / "sweep")[1]
    assert before < content(old / "sweep/runs.sqlite") and len(load_results(old / "sweep/runs.sqlite")) == 16


@pytest.mark.parametrize("name", MODELS_2)
def test_models_of_format_2_score_what_they_did(name):
    pytest.importorskip("stable_baselines3")
    stored, agent = MODELS_2[name], f"sb3:{FORMAT_2 / 'models' / name}.zip"
    results = rsma_agents.evaluate(stored["env"], [agent], 2, stored["arguments"] | AS_THEN.get(name, {}), n_jobs=1)
    assert results["reward"].tolist() == pytest.approx(stored["rewards"], rel=1e-5)


@pytest.mark.parametrize("name", MODELS_3)
def test_models_of_format_3_score_what_they_did(name):
    pytest.importorskip("stable_baselines3")
    stored, loader = MODELS_3[name], "sb3" if name.endswith(".zip") else "pickle"
    agent = f"{loader}:{FORMAT_3 / 'models' / name}"
    sweep = {"env": stored["env"], "agents": [agent], "seeds": 2, "fixed": stored["arguments"], "regret": False}
    results, _ = run_plan(plan_sweep(sweep), n_jobs=1)
    assert results["reward"].tolist() == pytest.approx(stored["rewards"], rel=1e-5)


def test_models_of_format_3_know_what_they_trained_on():
    pytest.importorskip("stable_baselines3")
    mixed = rsma_agents.from_sb3(FORMAT_3 / "models/precoding-mixture.zip").experience
    assert mixed.steps == 64 and "power_budget=19 and 21" in mixed.differences(gym.make("RSMA-Small-v0"))

    agent, channel = (
        f"sb3:{FORMAT_3 / 'models/recorded-channel.zip'}",
        np.load(FORMAT_3 / "models/recorded-channel.npy"),
    )
    seen, unseen = (
        rsma_agents.evaluate("RSMA-Small-v0", [agent], 1, {"channel": channel, "channel_slots": slots}, n_jobs=1)
        for slots in [(10, 20), (20, 30)]
    )
    assert seen["seen_in_training"].tolist() == ["channel slot"] and "seen_in_training" not in unseen


def test_a_store_of_format_3_keeps_its_trainings(tmp_path):
    old = Path(shutil.copytree(FORMAT_3 / "precoding/compare", tmp_path / "old"))
    with closing(RunStore(old / "runs.sqlite", read_only=True)) as store:
        keys = json.loads((old / "settings.json").read_text(encoding="utf-8"))["trainings"]
        models = {store.training(key).model for key in keys} - {b""}
    assert len(models) == 2 and models == {file.read_bytes() for file in old.glob("models/*/*.zip")}


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("ppo", {"algorithm": "PPO", "learning_rate": 0.0001, "gamma": 0.5, "n_steps": 16, "n_envs": 2}),
        ("sac", {"algorithm": "SAC", "buffer_size": 64, "learning_starts": 32, "net_arch": [4]}),
        ("annealed", {"policy": "RowPolicy", "learning_rate": 0.004}),
    ],
)
def test_a_training_of_format_3_goes_on_as_it_was(cli, tmp_path, name, settings):
    pytest.importorskip("stable_baselines3")
    from rsma_agents.sb3.checkpoints import Checkpoint
    from rsma_agents.sb3.settings import settings_of

    shutil.copytree(FORMAT_3 / "states", tmp_path, dirs_exist_ok=True)
    assert cli(f"train RSMA-Small-v0 --env max_episode_steps=10 --out {name}.zip --resume")[0] == 0
    now = Checkpoint(Path(f"{name}.zip.resume"))
    assert now.steps == 128 and settings.items() <= settings_of(now.model).items()
    assert now.last_envs.arguments[0]["power_budget"] == (19 if name == "ppo" else 20)
    assert now.varied == (name == "annealed") and pd.read_csv(f"{name}-curve.csv")["step"].tolist() == [0, 64, 128]


def test_a_state_of_format_3_is_not_taken_for_that_of_another_model(cli):
    pytest.importorskip("stable_baselines3")
    shutil.copy(FORMAT_3 / "states/ppo.resume", "lr0.resume")
    shutil.copy(FORMAT_3 / "states/ppo.zip", "lr0.0001")
    shutil.copy(FORMAT_3 / "models/precoding-indices.zip", "lr0.003")
    for out, first_step in [("lr0.0001", 0), ("lr0.003", 64)]:  # only the state has the curve of the first sitting
        assert cli(f"train RSMA-Small-v0 --env max_episode_steps=10 --out {out} --resume")[0] == 0
        assert pd.read_csv(f"{out}-curve.csv")["step"][0] == first_step


@pytest.mark.parametrize(
    "name", ["streaming-rows", "ladder-pair", "scheduling-rows", "multi-cell", "precoding-mixture"]
)
def test_a_model_of_format_3_trains_on_without_its_state(cli, name):
    pytest.importorskip("stable_baselines3")
    shutil.copy(FORMAT_3 / f"models/{name}.zip", "m.zip")
    before = rsma_agents.from_sb3("m.zip").experience
    env_id = MODELS_3[f"{name}.zip"]["env"]
    status, _, errors = cli(f"train {env_id} --env max_episode_steps=10 --steps 1 --out m.zip --resume")
    assert status == 0, errors
    after = rsma_agents.from_sb3("m.zip").experience
    assert after.steps > before.steps
    assert {each.get("power_budget") for each in after.arguments} == {
        each.get("power_budget") for each in before.arguments
    }
