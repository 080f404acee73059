import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import rsma_agents
from rsma_agents.experiments.sweeps import run_sweep

GRID = """
env = "RSMA-Small-v0"
agents = ["random", { name = "pbr", v = [5, 50] }]
seeds = 4
[fixed]
max_episode_steps = 30
[grid]
power_budget = [19.0, 21.0]
"""
LONG = 'env = "VR-Tiles-v0"\nagents = ["cmab", "flare"]\nseeds = 3\n[grid]\nbandwidth_mhz = ' + str(
    list(range(300, 500, 4))
)
AGENTS = """
import os, pathlib, rsma_agents
class Fragile(rsma_agents.Agent):
    def __init__(self, env, seed, crash=False):
        if seed == 2 and pathlib.Path("broken").exists():
            os._exit(1) if crash else 1 / 0
    def act(self, obs):
        return [0, 1]
"""
MAIN = [sys.executable, "-c", "from rsma_agents.cli.main import main; main()"]


def stored(folder, query="SELECT count(*) FROM runs"):
    try:
        with closing(sqlite3.connect(f"file:{folder}/runs.sqlite?mode=rw", uri=True)) as db, db:
            return (db.execute(query).fetchone() or [0])[0]
    except sqlite3.OperationalError:
        return 0


def wait_for_some_runs(folder, running):
    while not stored(folder):
        assert running()
        time.sleep(0.01)


@pytest.fixture(scope="module")
def long_sweep(tmp_path_factory):
    """A sweep file, and its results when nothing goes wrong."""
    folder = tmp_path_factory.mktemp("long")
    (folder / "grid.toml").write_text(LONG)
    run_sweep(folder / "grid.toml", folder / "out")
    return folder / "grid.toml", (folder / "out/results.csv").read_bytes()


def test_a_sweep_equals_evaluate(cli, tmp_path):
    (tmp_path / "grid.toml").write_text("curves = true" + GRID, encoding="utf-8-sig")
    assert cli("sweep grid.toml --out out")[0] == 0
    table = pd.read_csv(tmp_path / "out/results.csv")
    assert list(table) == ["env", "power_budget", "agent", "agent_v", "seed", "reward", "power", "regret"]
    kwargs = {"power_budget": 21.0, "max_episode_steps": 30}
    expected = rsma_agents.evaluate("RSMA-Small-v0", ["random", "pbr,v=5", "pbr,v=50"], 4, kwargs, n_jobs=1)
    pd.testing.assert_frame_equal(table[12:][list(expected)].reset_index(drop=True), expected)
    summary, curves = (pd.read_csv(tmp_path / f"out/{name}.csv") for name in ("summary", "curves"))
    np.testing.assert_allclose(summary["reward_mean"], table["reward"].to_numpy().reshape(6, 4).mean(axis=1))
    np.testing.assert_allclose(curves.query("slot == 29")["regret_ci95"], summary["regret_ci95"])
    assert summary["overspends"][0] and (tmp_path / "out/regret.png").exists()


def test_leaving_out_regret_changes_no_other_metric(cli, tmp_path):
    for name, head in (("with", ""), ("without", "regret = false")):
        (tmp_path / "grid.toml").write_text(head + GRID.partition("[grid]")[0])
        assert cli("sweep grid.toml --out", name)[0] == 0
    full, lean = (pd.read_csv(tmp_path / name / "results.csv") for name in ("with", "without"))
    pd.testing.assert_frame_equal(lean, full.drop(columns="regret"))


def test_only_matching_runs_are_reused_and_nothing_is_overwritten_unasked(cli, tmp_path):
    (tmp_path / "study").mkdir()
    grid, channel = tmp_path / "study/grid.toml", tmp_path / "study/h.npy"
    text = GRID.replace("[fixed]", '[fixed]\nchannel = "h.npy"\nchannel_axes = "slot,user,antenna"')

    def marked_after(*options):
        """Stored runs are marked, so that a reused one shows in the table."""
        stored(tmp_path / "out", "UPDATE runs SET metrics = json_set(metrics, '$.reward', -1)")
        status = cli("sweep study/grid.toml --out out", *options)[0]
        return status, (pd.read_csv(tmp_path / "out/results.csv")["reward"] == -1).sum()

    grid.write_text(text)
    np.save(channel, np.ones((40, 2, 8)))
    assert [marked_after(), marked_after()] == [(0, 0), (0, 24)]
    grid.write_text(text.replace("21.0", "22.0"))
    assert [marked_after(), marked_after("--overwrite")] == [(2, 24), (0, 12)]
    np.save(channel, 2 * np.ones((40, 2, 8)))
    assert [marked_after(), marked_after("--overwrite")] == [(2, 12), (0, 0)]
    assert stored(tmp_path / "out") == 24 + 12 + 24


@pytest.mark.parametrize(("crash", "error"), [("false", "ZeroDivisionError"), ("true", "died")])
def test_a_failing_run_costs_no_other_and_is_tried_again(cli, tmp_path, crash, error):
    (tmp_path / f"fragile_{crash}.py").write_text(AGENTS)
    (tmp_path / "broken").touch()
    (tmp_path / "grid.toml").write_text(GRID.replace('"random"', f'"fragile_{crash}:Fragile,crash={crash}"'))
    status, _, errors = cli("sweep grid.toml --out out")
    failures = pd.read_csv(tmp_path / "out/failures.csv")
    assert status == 1 and error in errors and failures["seed"].tolist() == [2, 2]
    assert len(pd.read_csv(tmp_path / "out/results.csv")) == 22
    (tmp_path / "broken").unlink()
    assert cli("sweep grid.toml --out out")[0] == 0
    assert len(pd.read_csv(tmp_path / "out/results.csv")) == 24 and not (tmp_path / "out/failures.csv").exists()


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ("seeds", "seed", "did you mean 'seeds'"),
        ("power_budget", "power_budgt", "did you mean 'power_budget'"),
        ("21.0", "2.0", "cheapest"),
        ("21.0", "19.0", "distinct"),
        ("[19.0, 21.0]", "19.0", "list"),
        (" v = ", " w = ", "unexpected keyword argument 'w'"),
        ("50", "-50", "v=-50"),
        ('"random"', '"randm"', "did you mean 'random'"),
        ("[fixed]", "[fixed]\ncurves = true", "move it"),
        ("[fixed]", "[fixed", "line 5"),
    ],
)
def test_a_typo_is_caught_before_any_work(cli, tmp_path, right, wrong, message):
    (tmp_path / "grid.toml").write_text(GRID.replace(right, wrong))
    status, _, errors = cli("sweep grid.toml --out out")
    assert (status, errors.count("\n")) == (2, 1) and message in errors and not (tmp_path / "out").exists()


def test_users_text_stays_text_and_a_newer_store_is_left_alone(cli, tmp_path):
    np.save(tmp_path / "=$x^$.npy", np.ones((5, 2, 8)))
    grid = (
        'env="RSMA-Small-v0"\nagents="pbr"\nseeds=1\nfixed.channel_axes="slot,user,antenna"\ngrid.channel=["=$x^$.npy"]'
    )
    (tmp_path / "grid.toml").write_text(grid)
    assert cli("sweep grid.toml --out out")[0] == 0
    assert pd.read_csv(tmp_path / "out/results.csv")["channel"].item() == "'=$x^$.npy"
    stored(tmp_path / "out", "PRAGMA user_version = 99")
    assert "newer" in cli("sweep grid.toml --out out")[2]


def test_a_killed_sweep_resumes_to_the_same_table(long_sweep, tmp_path):
    file, expected = long_sweep
    with subprocess.Popen([*MAIN, "sweep", file, "--out", tmp_path], start_new_session=True) as process:
        wait_for_some_runs(tmp_path, lambda: process.poll() is None)
        os.killpg(process.pid, signal.SIGKILL)
    assert 0 < stored(tmp_path) < 300 and not (tmp_path / "results.csv").exists()
    assert run_sweep(file, tmp_path) == 0 and (tmp_path / "results.csv").read_bytes() == expected


def test_a_cluster_gives_the_same_table_though_a_worker_is_killed(long_sweep, tmp_path):
    distributed = pytest.importorskip("distributed")
    file, expected = long_sweep
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(**options) as cluster,
        distributed.Client(cluster) as client,
        ThreadPoolExecutor() as pool,
    ):
        victim, _ = client.run(os.getpid).values()
        sweep = pool.submit(run_sweep, file, tmp_path, cluster.scheduler_address)
        wait_for_some_runs(tmp_path, lambda: not sweep.done())
        os.kill(victim, signal.SIGKILL)
        assert stored(tmp_path) < 300
        assert sweep.result(300) == 0
    assert (tmp_path / "results.csv").read_bytes() == expected


def test_memory_stays_flat_over_ten_thousand_runs(tmp_path):
    code = (
        "import resource, sys; from rsma_agents.experiments.sweeps import run_sweep; run_sweep(*sys.argv[1:]); "
        "print(max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)))"
    )
    peaks = []
    for n in (1, 1, 20):  # the first compiles
        grid = 'env = "RSMA-Small-v0"\nagents = ["pbr", "random"]\nseeds = 250\n'
        grid += f"grid.pilot_overhead = {[k / 100 for k in range(n)]}"
        (tmp_path / "grid.toml").write_text(grid)
        out = tmp_path / str(len(peaks))
        peaks.append(
            int(subprocess.check_output([sys.executable, "-c", code, tmp_path / "grid.toml", out]).split()[-1])
        )
    # Holding on to the curves alone would add 160 MB.
    assert len(pd.read_csv(out / "results.csv")) == 10_000 and peaks[2] < 1.1 * peaks[1]
