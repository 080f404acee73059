"""What takes whole clusters, long sweeps or fresh processes to show. Run these with `-m slow`."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pandas as pd
import pytest

from rsma_agents import run_sweep

pytestmark = pytest.mark.slow


LONG = 'env = "VR-Tiles-v0"\nagents = ["cmab", "flare"]\nseeds = 3\n[grid]\nbandwidth_mhz = ' + str(
    list(range(300, 500, 4))
)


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
        "import resource, sys; from rsma_agents.experiments.commands.sweep import run_sweep; run_sweep(*sys.argv[1:]); "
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


@pytest.mark.parametrize(
    ("arguments", "extra"), [("train RSMA-Small-v0 --out m.zip", "sb3"), ("reproduce --out r --scheduler x", "cluster")]
)
def test_a_missing_extra_gets_a_remedy(tmp_path, arguments, extra):
    hide = "import sys; sys.modules.update(torch=None, stable_baselines3=None, distributed=None)"
    command = [
        sys.executable,
        "-c",
        f"{hide}; from rsma_agents.cli.main import main; main()",
        *arguments.split(),
    ]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stderr.count("\n")) == (2, 1) and f"[{extra}]" in result.stderr
