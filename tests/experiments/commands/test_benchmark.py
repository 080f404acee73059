import re
import sqlite3
from contextlib import closing
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

import rsma_agents
import rsma_gym
from rsma_agents.core.catalogue import reference_for
from rsma_agents.experiments.commands.benchmark import protocol
from rsma_agents.experiments.commands.benchmark.leaderboard import Leaderboard
from rsma_agents.experiments.commands.benchmark.scores import Standings, score
from rsma_agents.experiments.output.pages import write_page
from rsma_agents.experiments.results.context import Context

TRIAL = "benchmark RSMA-Small-v0 --quick --jobs 1 --agent pbr"


def standings(**agents):
    """Each agent is its true score, that score's deviation over 30 seeds, and its power."""
    rng = np.random.default_rng(0)
    agents = {"random": (0, 0, 23), "oracle": (1, 0, 20)} | agents
    floor, noise = rng.normal(3, 0.5, 30), np.tile([-1, 1], 15)
    parts = [
        pd.DataFrame({"agent": name, "seed": range(30), "reward": floor + 2 * (mean + spread * noise), "power": power})
        for name, (mean, spread, power) in agents.items()
    ]
    context = Context(env_id="RSMA-PBR-v0", family_name="precoding", budget=20, metrics=["reward", "power"])
    return Standings.of(context.attach(pd.concat(parts).assign(budget=20)), "oracle")


def test_the_scores_interval_misses_one_time_in_twenty():
    """The scenario moves all three rewards and the gap between them, and each has noise of its own."""
    rng, misses, trials = np.random.default_rng(0), 0, 1500
    for _ in range(trials):
        floor, gap = rng.normal(3, 1, 30), rng.normal(2, 0.6, 30)
        rewards = (pd.Series(floor + share * gap + rng.normal(0, 0.2, 30)) for share in (0.8, 0, 1))
        mean, ci95, _ = score(*rewards)
        misses += abs(mean - 0.8) > ci95
    assert misses / trials == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / trials))


def test_only_the_floor_may_overspend():
    found = standings(greedy=(1.2, 0, 20.2), fair=(0.5, 0, 20.05), worse=(-0.25, 0, 10))
    assert found.rows["agent"].tolist() == ["oracle", "fair", "random", "worse", "greedy"]
    np.testing.assert_allclose(found.rows["score_mean"], [1, 0.5, 0, -0.25, np.nan], atol=1e-12)
    assert (found.best["agent"], found.status) == ("fair", "headroom")


@pytest.mark.parametrize(
    ("agents", "status"),
    [
        ({"a": (0.99, 0.02, 20), "b": (0.5, 0, 20)}, "solved"),
        ({"a": (0.99, 0.03, 20)}, "undecided"),
        ({"a": (0.97, 0.03, 20), "b": (0.5, 0, 20)}, "undecided"),
        ({"a": (0.97, 0.02, 20)}, "headroom"),
        ({"a": (0.5, 0, 20), "genie": (1.5, 0, 20)}, "headroom"),
        ({"a": (1, 0, 25)}, "undecided"),
    ],
)
def test_an_ids_status_follows_the_intervals(agents, status):
    assert standings(**agents).status == status


def test_version_1_is_fixed_and_covers_every_id():
    assert (protocol.VERSION, protocol.N_SEEDS, protocol.FLOOR, protocol.SOLVED) == (1, 30, "random", 0.98)
    assert {env_id: reference_for(gym.make(env_id)) for env_id in rsma_gym.ENV_IDS} == protocol.REFERENCES


def test_an_agent_plays_the_ids_of_its_own_family():
    sweeps = protocol.descriptions([], ["cmab", "pbr,v=60"], 30)
    assert sweeps["VR-Tiles-v0"]["agents"] == ["cmab", "random", "clairvoyant"]
    assert sweeps["RSMA-PBR-v0"]["agents"] == ["pbr,v=60", "random", "oracle"]
    assert "VR-Ladder-v0" not in sweeps


def test_a_trial_varies_the_scenario_and_resumes(cli, tmp_path):
    status, output, _ = cli(TRIAL)
    agents = ["pbr", "random", "oracle"]
    runs = rsma_agents.evaluate("RSMA-Small-v0", agents, 3, vary_scenario=True, n_jobs=1)
    pbr, floor, oracle = runs.groupby("agent")["reward"].mean()[agents]
    scores = pd.read_csv(tmp_path / "benchmark/scores.csv", index_col="agent")
    assert status == 0 and scores["score_mean"]["pbr"] == pytest.approx((pbr - floor) / (oracle - floor))
    for text in (output, *((tmp_path / f"benchmark/leaderboard.{kind}").read_text() for kind in ("md", "html"))):
        assert f"{scores['score_mean']['pbr']:.3f} ± " in text and "which is not benchmark v1" in text
        assert "distribution" in text and "Each seed has its own" in text

    with closing(sqlite3.connect(tmp_path / "benchmark/runs.sqlite")) as store, store:
        store.execute("UPDATE runs SET metrics = json_set(metrics, '$.reward', json_extract(metrics, '$.reward') + 9)")
    assert cli(TRIAL, "--agent prior")[0] == 2
    assert cli(TRIAL, "--agent prior --overwrite")[0] == 0
    again = pd.read_csv(tmp_path / "benchmark/scores.csv", index_col="agent")["reward_mean"]
    assert again["pbr"] == pytest.approx(pbr + 9) and again["prior"] < 9


def test_the_page_stands_alone_and_text_stays_text(tmp_path):
    board = Leaderboard({"RSMA-PBR-v0": standings(**{"<i>": (0.5, 0.1, 20)})}, 30)
    write_page(tmp_path / "page.html", "leaderboard.html", board=board)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "<i>" not in page and "&lt;i&gt;" in page and "<b>0.500 ± 0.038</b>" in page
    assert not re.search(r'(src|href)="(?!#)', page) and "not benchmark" not in page


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("RSMA-Smal-v0", "did you mean 'RSMA-Small-v0'"),
        ("RSMA-Small-v0 --agent cmab", "the agent='cmab'"),
        ("--agent mine:Agent", "which ids can mine:Agent play?"),
    ],
)
def test_mistakes_are_named(cli, tmp_path, arguments, message):
    status, _, errors = cli("benchmark", arguments)
    assert status == 2 and message in errors and not list(tmp_path.iterdir())


def test_a_model_of_one_codebook_is_refused(cli):
    pytest.importorskip("stable_baselines3")
    model = Path(__file__).parents[2] / "stored/format-1/precoding.zip"
    status, _, errors = cli("benchmark RSMA-Small-v0 --agent", Path(f"sb3:{model}"))
    assert status == 2 and "The benchmark gives each seed its own scenario" in errors
