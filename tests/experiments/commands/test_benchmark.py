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
from rsma_agents.core.catalogue import reference_for, suite_named
from rsma_agents.experiments.commands.benchmark import protocol
from rsma_agents.experiments.commands.benchmark.leaderboard import Leaderboard
from rsma_agents.experiments.commands.benchmark.scores import Standings, score
from rsma_agents.experiments.output.pages import write_page
from rsma_agents.experiments.results.context import Context

TRIAL = "benchmark RSMA-Small-v0 --quick --jobs 1 --agent pbr"


def standings(reference="oracle", all_played=True, trained=None, **agents):
    """Each agent is its true score, that score's deviation over 30 seeds, and its power.

    `trained` gives the runs and the steps of some.
    """
    rng = np.random.default_rng(0)
    agents = {"random": (0, 0, 23), reference: (1, 0, 20)} | agents
    floor, noise = rng.normal(3, 0.5, 30), np.tile([-1, 1], 15)
    parts = [
        pd.DataFrame({"agent": name, "seed": range(30), "reward": floor + 2 * (mean + spread * noise), "power": power})
        for name, (mean, spread, power) in agents.items()
    ]
    trained = trained or {}
    for n, name in enumerate(agents):
        if name in trained:
            parts[n] = pd.concat(parts[n].assign(run=run) for run in range(trained[name][0]))
    steps = {name: each[1] for name, each in trained.items()}
    context = Context(
        env_id="RSMA-PBR-v0", family_name="precoding", budget=20, metrics=["reward", "power"], training_steps=steps
    )
    return Standings.of(context.attach(pd.concat(parts, ignore_index=True).assign(budget=20)), reference, all_played)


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
    assert (found.best()["agent"], found.status) == ("fair", "headroom")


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


@pytest.mark.parametrize(("mean", "status"), [(0.5, "open"), (0.98, "open"), (1, "solved")])
def test_a_gap_to_a_reference_that_sees_the_truth_is_no_headroom(mean, status):
    assert standings("genie", a=(mean, 0.02, 20)).status == status


def test_there_is_no_status_unless_all_built_in_agents_played():
    board = Leaderboard({"RSMA-PBR-v0": standings(all_played=False, a=(0.5, 0, 20))}, 30)
    assert "status" not in board.overview().headings and "headroom" not in board.written("text")


def test_the_overview_names_the_best_of_each_kind_within_the_protocol():
    trained = {"ppo": (3, 5_000_000), "lucky": (1, 1000), "long": (3, 5_000_001)}
    scores = {"pbr": 0.3, "thompson": 0.4, "ppo": 0.6, "covariance": 0.7, "lucky": 0.8, "long": 0.9}
    found = standings(trained=trained, **{name: (mean, 0, 20) for name, mean in scores.items()})
    board = Leaderboard({"RSMA-PBR-v0": found}, 30)
    (row,) = board.overview().rows
    assert [cell.text.split(" ±")[0] for cell in row[2:]] == ["thompson 0.400", "covariance 0.700", "ppo 0.600"]
    assert "these do not compete: long, lucky." in " ".join(board.table("RSMA-PBR-v0").notes)


def test_all_stands_for_the_built_in_agents_that_can_play():
    (sweep,) = protocol.descriptions(["RSMA-Overloaded-v0"], ["all", "ppo"], 30).values()
    assert {"ppo", "mrt", "direct", "oracle"} <= set(sweep["agents"]) and "noma" not in sweep["agents"]


def test_a_learner_gets_its_row_its_models_and_its_curves(cli, tmp_path):
    pytest.importorskip("stable_baselines3")
    status, output, _ = cli("benchmark VR-Tiles-v0 --quick --jobs 1 --agent ppo,steps=1024")
    assert status == 0 and "best learner" in output and "(3 runs, 1,024 training steps, action rows)" in output
    assert len(list(tmp_path.glob("benchmark/models/*/run-*.zip"))) == 3
    assert (tmp_path / "benchmark/leaderboard.html").read_text(encoding="utf-8").count('<img src="data:image/png') == 2


def test_version_2_is_fixed_and_covers_every_id():
    assert (protocol.VERSION, protocol.N_SEEDS, protocol.FLOOR, protocol.SOLVED) == (2, 30, "random", 0.98)
    assert (protocol.N_RUNS, protocol.MOST_STEPS) == (3, 5_000_000)
    assert {env_id: reference_for(gym.make(env_id)) for env_id in rsma_gym.ENV_IDS} == protocol.REFERENCES


def test_the_shipped_settings_follow_the_protocol():
    shipped = [each for family in rsma_gym.FAMILIES for each in suite_named(family).training.values()]
    assert max((each.varied or each).steps for each in shipped) < protocol.MOST_STEPS
    assert rsma_agents.Learner.runs == protocol.N_RUNS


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
        assert f"{scores['score_mean']['pbr']:.3f} ± " in text and "which is not benchmark v2" in text
        assert "distribution" in text and "Each seed has its own" in text

    with closing(sqlite3.connect(tmp_path / "benchmark/runs.sqlite")) as store, store:
        store.execute("UPDATE runs SET metrics = json_set(metrics, '$.reward', json_extract(metrics, '$.reward') + 9)")
    assert cli(TRIAL, "--agent prior")[0] == 2
    assert cli(TRIAL, "--agent prior --overwrite")[0] == 0
    again = pd.read_csv(tmp_path / "benchmark/scores.csv", index_col="agent")["reward_mean"]
    assert again["pbr"] == pytest.approx(pbr + 9) and again["prior"] < 9


def test_the_page_stands_alone_and_text_stays_text(tmp_path):
    board = Leaderboard({"RSMA-PBR-v0": standings(**{"<i>": (0.5, 0.1, 20)})}, 30)
    write_page(tmp_path / "page.html", "leaderboard.html", board=board, pictures={"RSMA-PBR-v0": {}})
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
