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
from rsma_agents.core.intervals import estimate
from rsma_agents.experiments.commands.benchmark import protocol
from rsma_agents.experiments.commands.benchmark.leaderboard import Leaderboard
from rsma_agents.experiments.commands.benchmark.learning import OVERALL, learning_scores, mean_score
from rsma_agents.experiments.commands.benchmark.lineup import lineups, plan_of
from rsma_agents.experiments.commands.benchmark.scores import Standings, score_samples
from rsma_agents.experiments.output.pages import write_page
from rsma_agents.experiments.results.context import Context

TRIAL = "benchmark RSMA-Small-v0 --quick --jobs 1 --agent pbr"


def standings(reference="oracle", all_played=True, trained=None, rival=None, **agents):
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
    results = context.attach(pd.concat(parts, ignore_index=True).assign(budget=20))
    return Standings.of(results, reference, all_played, rival)


def test_the_scores_interval_misses_one_time_in_twenty():
    """The scenario moves all three rewards and the gap between them, and each has noise of its own."""
    rng, misses, trials = np.random.default_rng(0), 0, 1500
    for _ in range(trials):
        floor, gap = rng.normal(3, 1, 30), rng.normal(2, 0.6, 30)
        rewards = (pd.Series(floor + share * gap + rng.normal(0, 0.2, 30)) for share in (0.8, 0, 1))
        mean, ci95, _ = estimate(score_samples(*rewards))
        misses += abs(mean - 0.8) > ci95
    assert misses / trials == pytest.approx(0.05, abs=3 * np.sqrt(0.05 * 0.95 / trials))


@pytest.mark.parametrize(("run_luck", "most_covered"), [(0, 1), (0.2, 0.99)])
def test_the_one_figures_interval_covers(run_luck, most_covered):
    """Two ids on different scales, which share part of the luck of each seed and of each run."""
    rng, trials, truths, covered = np.random.default_rng(0), 200, {1: 0.2, 50: 0.8}, 0
    index = pd.MultiIndex.from_product([range(30), list("012")], names=["seed", "run"])
    for _ in range(trials):
        shared = rng.normal(0, 0.2, (30, 1)) + rng.normal(0, run_luck, 3)
        samples = []
        for unit, truth in truths.items():
            constant, lead = unit * rng.normal(3, 1, 30), unit * rng.normal(1, 0.3, 30)
            share = truth + shared + rng.normal(0, run_luck / 2, 3) + rng.normal(0, 0.1, (30, 3))
            learner = pd.Series((constant[:, None] + share * lead[:, None]).ravel(), index)
            samples.append(score_samples(learner, pd.Series(constant), pd.Series(constant + lead)))
        mean, ci95, _ = mean_score(samples)
        covered += abs(mean - 0.5) <= ci95
    assert 0.95 - 2 * np.sqrt(0.05 * 0.95 / trials) <= covered / trials <= most_covered


def test_the_one_figure_needs_a_score_on_every_learning_id():
    ids, trained = list(protocol.LEARNING_IDS), {"ppo": (3, 1000), "greedy": (3, 1000), "lucky": (1, 1000)}
    found = {}
    for n, env_id in enumerate(ids):
        learners = {"ppo": (0.5 + 0.04 * n, 0, 20), "greedy": (0.6, 0, 21 if env_id == ids[-1] else 20)}
        others = {"constant": (0.5, 0, 20), "covariance": (0.9, 0, 20), "lucky": (0.8, 0, 20)}
        found[env_id] = standings(trained=trained, rival="covariance", **learners, **others)
    scores = learning_scores(found).set_index(["agent", "over"])["mean"]
    assert scores["ppo"][ids].tolist() == pytest.approx([n / 10 for n in range(len(ids))])
    assert scores["ppo", OVERALL] == pytest.approx((len(ids) - 1) / 20)
    assert OVERALL not in scores["greedy"] and scores["greedy", "the family beamforming"] == pytest.approx(0.25)
    table = Leaderboard(found, 30).learning()
    first = dict(zip(table.headings, next(table.rows), strict=True))
    assert first["over"].text == OVERALL and first["ppo"].best and first["lucky"].text.startswith("0.750")
    assert "covariance" not in first and "do not compete: lucky." in table.notes[-1]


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
    scores = {"pbr": 0.3, "thompson": 0.4, "constant": 0.5, "ppo": 0.6, "covariance": 0.7, "lucky": 0.8, "long": 0.9}
    found = standings(trained=trained, **{name: (mean, 0, 20) for name, mean in scores.items()})
    board = Leaderboard({"RSMA-PBR-v0": found}, 30)
    (row,) = board.overview().rows
    shown = [cell.text.split(" ±")[0] for cell in row[2:]]
    assert shown == ["thompson 0.400", "0.500", "covariance 0.700", "ppo 0.600"]
    assert found.landmarks == ["constant", "thompson", "covariance"]
    assert "these do not compete: long, lucky." in " ".join(board.table("RSMA-PBR-v0").notes)


def test_all_stands_for_the_built_in_agents_that_can_play():
    plan = plan_of("RSMA-Overloaded-v0", ["all", "mrt"], 30)
    labels = {entrant.label for entrant in plan.entrants}
    assert {"constant", "mrt", "direct", "oracle"} <= labels and "noma" in plan.left_out.keys() - labels


def test_a_learner_gets_its_row_its_models_and_its_curves(cli, tmp_path):
    pytest.importorskip("stable_baselines3")
    status, output, _ = cli("benchmark VR-Tiles-v0 --quick --jobs 1 --agent ppo,steps=1024")
    assert status == 0 and "best learner" in output and "(3 runs, 1,024 training steps, action rows)" in output
    assert len(list(tmp_path.glob("benchmark/models/*/run-*.zip"))) == 3
    assert (tmp_path / "benchmark/leaderboard.html").read_text(encoding="utf-8").count('<img src="data:image/png') == 2


def test_learning_plays_only_what_its_figure_needs(cli, tmp_path):
    env_id, learner = "VR-Ladder-v0", "constant,action=pair,steps=8,candidates=2,rounds=1,runs=2,label=mine"
    status, output, _ = cli(f"benchmark {env_id} --learning --quick --jobs 1 --agent {learner}")
    rewards = pd.read_csv(tmp_path / "benchmark/results.csv").groupby("agent")["reward"].mean()
    best = protocol.LEARNING_IDS[env_id]
    assert status == 0 and set(rewards.index) == {"mine", "constant", best}
    expected = (rewards["mine"] - rewards["constant"]) / (rewards[best] - rewards["constant"])
    (row,) = pd.read_csv(tmp_path / "benchmark/learning-scores.csv").to_dict("records")
    assert (row["over"], row["mean"]) == (env_id, pytest.approx(expected)) and f"{-expected:.3f} ± " in output


def test_version_3_is_fixed_and_covers_every_id():
    assert (protocol.VERSION, protocol.N_SEEDS, protocol.FLOOR, protocol.SOLVED) == (3, 30, "random", 0.98)
    assert (protocol.N_RUNS, protocol.MOST_STEPS) == (3, 5_000_000)
    assert {env_id: reference_for(gym.make(env_id)) for env_id in rsma_gym.ENV_IDS} == protocol.REFERENCES
    assert {env_id: np.shape(values) for env_id, values in protocol.CONSTANTS.items()} == {
        env_id: gym.make(env_id.replace("-v", "-RL-v")).action_space.shape for env_id in protocol.REFERENCES
    }


def test_the_shipped_settings_follow_the_protocol():
    shipped = [each for family in rsma_gym.FAMILIES for each in suite_named(family).training.values()]
    assert max((each.varied or each).steps for each in shipped) < protocol.MOST_STEPS
    assert rsma_agents.Learner.runs == protocol.N_RUNS


def test_an_agent_plays_the_ids_of_its_own_family():
    found = lineups([], ["cmab", "pbr,v=60"])
    assert found["VR-Tiles-v0"] == ["cmab", "random", "clairvoyant"]
    assert found["RSMA-PBR-v0"] == ["pbr,v=60", "random", "oracle"]
    assert "VR-Ladder-v0" not in found


def test_a_learner_brings_the_agent_that_sets_its_scale():
    expected = {env_id: ["mine:Learner", best] for env_id, best in protocol.LEARNING_IDS.items()}
    assert lineups([], ["mine:Learner"], learning=True) == expected
    assert lineups(["RSMA-Mobile-v0"], ["ppo"]) == {"RSMA-Mobile-v0": ["ppo", "covariance", "random", "genie"]}


def test_a_trial_varies_the_scenario_and_resumes(cli, tmp_path):
    status, output, _ = cli(TRIAL)
    agents = ["pbr", "random", "oracle"]
    runs = rsma_agents.evaluate("RSMA-Small-v0", agents, 3, vary_scenario=True, n_jobs=1)
    pbr, floor, oracle = runs.groupby("agent")["reward"].mean()[agents]
    scores = pd.read_csv(tmp_path / "benchmark/scores.csv", index_col="agent")
    assert status == 0 and scores["score_mean"]["pbr"] == pytest.approx((pbr - floor) / (oracle - floor))
    for text in (output, *((tmp_path / f"benchmark/leaderboard.{kind}").read_text() for kind in ("md", "html"))):
        assert f"{scores['score_mean']['pbr']:.3f} ± " in text and "which is not benchmark v3" in text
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
        ("--learning", "needs a learner"),
        ("--learning --agent constant", "needs a learner"),
        ("VR-Tiles-v0 --learning --agent ppo", "the learning id='VR-Tiles-v0'"),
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
