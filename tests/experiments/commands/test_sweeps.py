import errno
import sqlite3
import tracemalloc
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

import rsma_agents
from rsma_agents.experiments.commands.sweep import run_sweep
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.running import executor
from rsma_agents.experiments.saved import files
from rsma_agents.experiments.saved.loading import load_curves, load_results
from rsma_agents.experiments.saved.runner import Runner

GRID = """
env = "dial:Dial-v0"
agents = ["full", { name = "steady", level = [0.25, 0.5] }]
seeds = 4
[fixed]
max_episode_steps = 5
[grid]
gain = [1.0, 2.0]
"""
FRAGILE = """
import os, pathlib, sys, dial
def agent(env, seed, how):
    if seed == 2 and pathlib.Path("broken").exists():
        {"raise": lambda: 1 / 0, "exit": lambda: sys.exit(0), "crash": lambda: os._exit(1)}[how]()
    return dial.Steady(env, seed)
"""


@pytest.fixture
def no_workers(monkeypatch):
    """Spares the start of a process where no code is edited."""
    monkeypatch.setattr(executor.Executor, "_runs_here", lambda self, plans: True)


def sql(query, file="out/runs.sqlite"):
    with closing(sqlite3.connect(file)) as db, db:
        return db.execute(query).fetchall()


def test_a_sweep_equals_evaluate(dial, write, cli, no_workers):
    write("grid.toml", "\ufeffcurves = true" + GRID)
    status, output, errors = cli("sweep grid.toml --out out --table csv --baseline steady,level=0.5 --by take")
    assert status == 0 and "24 new, 0 reused" in errors and "take" in output.splitlines()[0]
    table = load_results("out")
    assert list(table)[:8] == ["env", "gain", "agent", "agent_level", "seed", "reward", "cost", "regret"]
    agents, kwargs = ["full", "steady,level=0.25", "steady,level=0.5"], {"gain": 2.0, "max_episode_steps": 5}
    expected = rsma_agents.evaluate("Dial-v0", agents, 4, kwargs, n_jobs=1)
    pd.testing.assert_frame_equal(table[12:][list(expected)].reset_index(drop=True), expected)
    summary, curves = (pd.read_csv(f"out/{name}.csv") for name in ("summary", "curves"))
    np.testing.assert_allclose(summary["difference_mean"], [0.5, -0.25, 0, 1, -0.5, 0])
    np.testing.assert_allclose(curves.query("slot == 4")["regret_mean"], [0, 0.75, 0.5, 0, 1.5, 1])
    assert Context.of(table).decision_seconds.keys() == set(agents) and Path("out/regret.png").exists()


def test_a_sweep_on_a_pettingzoo_id_keeps_every_seat(tmp_path):
    kwargs = {"max_episode_steps": 5, "n_viewers": 2}
    plan = plan_sweep({"env": "rsma/multi_viewer-v0", "agents": "cmab", "seeds": 2, "fixed": kwargs, "curves": True})
    with Runner(tmp_path, n_jobs=1) as runner:
        runner.run(plan).check()
        table, (curves,) = runner.results(plan), runner.curves(plan)
    expected = rsma_agents.evaluate("rsma/multi_viewer-v0", "cmab", 2, kwargs, n_jobs=1)
    pd.testing.assert_frame_equal(table.drop(columns="env"), expected, check_exact=True)
    assert curves["reward"].mean() == pytest.approx(table["reward"].mean())


def test_cases_keep_their_own_budget_and_reference(dial, tmp_path, no_workers):
    grid = {"gain": [1, -1], "budget": [0.1, 0.2]}
    plan = plan_sweep({"env": "Dial-v0", "seeds": 1, "grid": grid, "curves": True})
    with Runner(tmp_path) as runner:
        runner.run(plan)
        table, curves = runner.results(plan), list(runner.curves(plan))
    assert list(plan.left_out) == ["full"] and Context.of(table).swept == ["gain", "env_budget"]
    assert table["budget"].tolist() == [0.1, 0.2] * 2 and Context.of(table).budget is None
    np.testing.assert_allclose(table["regret"], [0.5, 0.5, np.nan, np.nan])
    np.testing.assert_allclose([each["regret"].mean() for each in curves], table["regret"])


def test_leaving_out_regret_changes_no_other_metric(dial, no_plots, no_workers):
    for out, regret in (("with", True), ("without", False)):
        run_sweep({"env": "Dial-v0", "seeds": 2, "regret": regret}, out)
    pd.testing.assert_frame_equal(load_results("without"), load_results("with").drop(columns="regret"))


def test_only_matching_runs_are_reused_and_nothing_is_overwritten_unasked(dial, write, cli, no_plots, no_workers):
    text = GRID.replace("[fixed]", '[fixed]\noffset = "offset.txt"')

    def marked_after(*options):
        """Stored runs are marked, so that a reused one shows in the table."""
        sql("UPDATE runs SET metrics = json_set(metrics, '$.reward', -1)")
        status, output, _ = cli("sweep study/grid.toml --out out", *options)
        marked = (load_results("out")["reward"] == -1).sum()
        assert status or f"{24 - marked} new, {marked} reused" in output
        return status, marked

    write("study/grid.toml", text)
    write("study/offset.txt", "1")
    cli("sweep study/grid.toml --out out")
    assert marked_after() == (0, 24)
    write("study/grid.toml", text.replace("2.0", "3.0"))
    assert [marked_after(), marked_after("--overwrite")] == [(2, 24), (0, 12)]
    write("study/offset.txt", "20")
    assert [marked_after(), marked_after("--overwrite")] == [(2, 12), (0, 0)]
    assert len(load_results("out/runs.sqlite")) == 24 + 12 + 24


def test_runs_gain_their_curves_later(dial, no_plots, no_workers):
    run_sweep({"env": "Dial-v0", "agents": "steady", "seeds": 3}, "out")
    run_sweep({"env": "Dial-v0", "agents": "steady", "seeds": 2, "curves": True}, "out", overwrite=True)
    assert len(load_results("out/runs.sqlite")) == 3 and len(load_curves("out")) == 2 * 6


def test_a_failing_run_costs_no_other_and_is_tried_again(dial, write, cli, no_plots):
    write("fragile.py", FRAGILE)
    write("broken", "")
    agents = '["steady", {name = "fragile:agent", how = ["raise", "exit", "crash"]}]'
    write("grid.toml", f'env = "Dial-v0"\nagents = {agents}\nseeds = [1, 2]')
    status, _, errors = cli("sweep grid.toml --out out --jobs 1")
    failures = pd.read_csv("out/failures.csv").sort_values("agent")
    assert status == 1 and len(load_results("out")) == 5 and failures["seed"].tolist() == [2, 2, 2]
    assert failures["error"].str.extract("(died|SystemExit|ZeroDivision)")[0].tolist() == [
        "died",
        "SystemExit",
        "ZeroDivision",
    ]
    assert "agent=fragile:agent,how=raise, seed=2" in errors and 'fragile.py", line 5' in errors
    Path("broken").unlink()
    assert "3 new, 5 reused" in cli("sweep grid.toml --out out --jobs 1")[1]
    assert len(load_results("out")) == 8 and not Path("out/failures.csv").exists()


def test_data_that_changes_during_a_sweep_is_not_stored_under_its_old_digest(dial, write, tmp_path, no_workers):
    write("offset.txt", "1")
    plan = plan_sweep({"env": "Dial-v0", "seeds": 1, "fixed": {"offset": "offset.txt"}})
    plan.settings()
    write("offset.txt", "20")
    with Runner(tmp_path) as runner, pytest.raises(RuntimeError, match=r"another .*offset\.txt"):
        runner.run(plan).check()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("seeds", "seed", "did you mean 'seeds'"),
        ("gain", "gainn", "did you mean 'gain'"),
        ("2.0", "1", "distinct"),
        ("[1.0, 2.0]", "1.0", "list"),
        ("[1.0, 2.0]", "[1.0]\nn_steps = [5, 4]", "max_episode_steps=5 would have no effect"),
        ("max_episode_steps", "gain", "both"),
        (" level = ", " w = ", "unexpected keyword argument 'w'"),
        ('"full"', '"ful"', "did you mean 'full'"),
        ("[fixed]", "[fixed]\ncurves = true", "move it"),
        ("[fixed]", "[fixed", "line 5"),
    ],
)
def test_a_typo_is_caught_before_any_work(dial, write, cli, right, wrong, message):
    write("grid.toml", GRID.replace(right, wrong))
    status, _, errors = cli("sweep grid.toml --out out")
    assert (status, errors.count("\n")) == (2, 1) and message in errors and not Path("out").exists()


def test_paths_start_from_the_file_and_names_stay_names(dial, write, tmp_path):
    write("study/a.txt", "1")
    write("pack/age.py", "def one(): return 1")
    plan = plan_sweep({"env": "Dial-v0", "grid": {"offset": ["zero", "a.txt", "pack.age:one"]}}, Path("study"))
    expected = ["zero", str(tmp_path / "study/a.txt"), "pack.age:one"]
    assert [case.setup.kwargs["offset"] for case in plan.scenarios] == expected


def test_users_text_stays_text_and_loads_as_it_was(dial, write, no_plots, no_workers):
    write("=1.txt", "1")
    run_sweep({"env": "Dial-v0", "agents": "steady", "seeds": 2, "grid": {"offset": ["=1.txt"]}}, "out")
    assert set(pd.read_csv("out/results.csv")["offset"]) == {"'=1.txt"}
    assert load_results("out")[["offset", "take"]].to_numpy().tolist() == [["=1.txt", "007"], ["=1.txt", "NA"]]


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda: sql("PRAGMA user_version = 99"), "newer rsma-gym"),
        (lambda: sql("UPDATE runs SET metrics = '{'"), "is damaged"),
        (lambda: Path("out/runs.sqlite").write_text("not a database" * 99), "is damaged"),
        (
            lambda: Path("out/runs.sqlite").write_bytes(Path("out/runs.sqlite").read_bytes()[:4096].ljust(99_999)),
            "damaged",
        ),
    ],
)
def test_a_store_that_cannot_be_used_gets_one_line_and_is_left_alone(
    dial, write, cli, no_plots, no_workers, harm, message
):
    write("grid.toml", GRID)
    cli("sweep grid.toml --out out")
    harm()
    before = {path.name: path.read_bytes() for path in Path("out").iterdir()}
    status, _, errors = cli("sweep grid.toml --out out")
    assert status == 2 and message in errors.splitlines()[-1] and "Traceback" not in errors
    assert before == {path.name: path.read_bytes() for path in Path("out").iterdir()}


@pytest.mark.parametrize("full_at", ["store", "table"])
def test_a_full_disk_gets_one_line_and_the_sweep_resumes(dial, write, cli, monkeypatch, no_plots, no_workers, full_at):
    connect = sqlite3.connect

    def small_store(*args, **kwargs):
        db = connect(*args, **kwargs)
        db.execute("PRAGMA max_page_count = 11")  # the empty tables take 7 pages
        return db

    no_space = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    write("grid.toml", "curves = true" + GRID)
    with monkeypatch.context() as patch:
        patch.setattr(*{"store": (sqlite3, "connect", small_store), "table": (files, "csv_text", no_space)}[full_at])
        status, _, errors = cli("sweep grid.toml --out out")
    assert status == 2 and "free some space" in errors.splitlines()[-1] and "Traceback" not in errors
    assert [path.name for path in Path("out").iterdir()] == ["runs.sqlite"]
    assert ", 0 reused" not in cli("sweep grid.toml --out out")[1] and len(load_results("out")) == 24


def test_memory_does_not_grow_with_the_curves_of_more_cases(dial, tmp_path, no_workers):
    peaks = []
    for n_cases in (1, 1, 4):  # the first fills caches
        grid = {"gain": [len(peaks) + n / 10 for n in range(n_cases)], "n_steps": [100]}
        plan = plan_sweep({"env": "Dial-v0", "agents": "full", "seeds": 12, "curves": True, "grid": grid})
        with Runner(tmp_path, n_jobs=1) as runner:
            runner.run(plan)
            tracemalloc.start()
            assert sum(map(len, runner.curves(plan))) == n_cases * 1200
            peaks.append(tracemalloc.get_traced_memory()[1])
            tracemalloc.stop()
    assert peaks[2] < 2.5 * peaks[1]
