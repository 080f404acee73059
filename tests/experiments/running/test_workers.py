"""Other processes: they get the user's code as it is now, and their ends are explained."""

import importlib
import logging
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd
import pytest

from rsma_agents import evaluate
from rsma_agents.experiments.commands.sweep import run_sweep
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.provenance import code as provenance
from rsma_agents.experiments.running import pools
from rsma_agents.experiments.saved.loading import load_results
from rsma_agents.experiments.saved.runner import Runner

PATIENCE_S = 120  # reached only when a test fails
MINE = """
import functools, pkgutil, dial
from .helper import LEVEL
assert pkgutil.get_data("mine", "helper.py")  # a package's data can still be read
agent = functools.partial(dial.Steady, level=LEVEL * {})
"""
# On seed 3 it calls the test, and waits for that to hang up.
CALLER = """
import contextlib, socket, dial
def agent(env, seed, port):
    if seed == 3:
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)) as line:
            line.recv(1)
    return dial.Steady(env, seed)
"""
SCRIPT = """
import gymnasium as gym
from rsma_agents.experiments.saved.runner import Runner
from rsma_agents.experiments.planning.grid import plan_sweep

def one():
    return int("a" in {"a", "b", "c", "d", "e", "f"})  # a set, whose order differs between processes

gym.register("Mine-v0", lambda **kwargs: gym.Wrapper(gym.make("Dial-v0", **kwargs)))
agents = ["steady", "__main__:Picky", lambda env, seed: rsma_agents.make("steady,level=0.25", env, seed)]
plan = plan_sweep({"env": "Mine-v0", "agents": agents, "seeds": 2, "fixed": {"offset": "__main__:one"}})
with Runner(Path(), n_jobs=1) as runner:
    report = runner.run(plan)
    report.check()
    print(report.reused, *runner.results(plan)["regret"].round(6))
"""


@pytest.fixture
def mine(dial, write):
    """Writes a package whose agent is a partial, with the level `helper * factor`."""

    def call(helper, factor):
        write("mine/__init__.py", "")
        write("mine/helper.py", f"LEVEL = {helper}")
        write("mine/agents.py", MINE.format(factor))

    return call


@pytest.fixture
def phone(dial, write):
    """A socket that the agent `caller:agent` calls, and a sweep in which it does."""
    write("caller.py", CALLER)
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_S)
        agent = f"caller:agent,port={server.getsockname()[1]}"
        write("grid.toml", f'env = "dial:Dial-v0"\nagents = ["{agent}"]\nseeds = 5\nvary_scenario = true')
        yield server


def costs(out="out", scheduler=None):
    options = {"scheduler": scheduler} if scheduler else {"n_jobs": 1}
    assert run_sweep({"env": "Dial-v0", "agents": "mine.agents:agent", "seeds": 2}, out, overwrite=True, **options) == 0
    return set(load_results(out)["cost"])


def test_results_depend_on_neither_workers_nor_batches():
    arguments = {"env_id": "VR-Delayed-v0", "agents": ["cmab", "random"], "env_kwargs": {"max_episode_steps": 20}}
    together = evaluate(seeds=9, n_jobs=1, **arguments)
    pd.testing.assert_frame_equal(evaluate(seeds=9, n_jobs=2, **arguments), together, check_exact=True)
    alone = evaluate(seeds=[4], **arguments)
    pd.testing.assert_frame_equal(alone, together.query("seed == 4").reset_index(drop=True), check_exact=True)


def test_evaluate_runs_a_reloaded_agent(mine):
    mine(1, 0.5)
    assert set(evaluate("Dial-v0", "mine.agents:agent", 1)["cost"]) == {0.5}
    mine(1, 0.25)
    importlib.reload(sys.modules["mine.agents"])
    assert set(evaluate("Dial-v0", "mine.agents:agent", 1)["cost"]) == {0.25}


def test_a_sweep_runs_an_edited_helper_though_this_process_has_the_old_one(mine, no_plots):
    mine(1, 0.5)
    assert costs() == {0.5}
    mine(0.5, 0.5)
    assert costs() == {0.25}


def test_a_family_an_id_and_agents_from_a_script_reach_workers_and_resume(write, run_script, tmp_path):
    write("study.py", (Path(__file__).parents[1] / "dial.py").read_text(encoding="utf-8") + SCRIPT)
    regrets = ["0.5", "0.5", "0.0", "0.0", "0.75", "0.75"]
    assert [run_script(tmp_path / "study.py").split() for _ in range(2)] == [["0", *regrets], ["6", *regrets]]


def test_a_bug_in_a_worker_shows_its_traceback(dial, write, cli):
    write("buggy.py", "import numpy as np\ndef agent(env, seed):\n    return np.ones(2) + np.ones(3)\n")
    status, output, errors = cli("compare Dial-v0 --agent buggy:agent --seeds 1")
    assert (status, output) == (1, "")
    assert all(part in errors for part in ("could not be broadcast", 'buggy.py", line 3', "buggy:agent on seed 0"))


def test_a_dead_worker_gets_one_line(dial, write, cli):
    write("fatal.py", "import os\ndef agent(env, seed):\n    os._exit(1)\n")
    status, _, errors = cli("compare Dial-v0 --agent fatal:agent --seeds 1")
    assert status == 2 and "Traceback" not in errors
    assert "fatal:agent on seed 0, the worker process died" in errors.splitlines()[-1]


def test_a_worker_with_other_code_of_this_package_refuses(dial, tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "digest_on_disk", lambda package: "edited since the worker began")
    monkeypatch.setattr(provenance, "IMPORTED_AT", 0)
    with Runner(tmp_path, n_jobs=1) as runner, pytest.raises(ChildProcessError, match="other code of rsma_gym"):
        runner.run(plan_sweep({"env": "VR-Tiles-v0", "agents": "cmab", "seeds": 1}))


def test_a_killed_sweep_takes_its_workers_along_and_resumes(phone, cli, no_plots):
    main = [sys.executable, "-c", "from rsma_agents.cli.main import main; main()"]
    with subprocess.Popen([*main, "sweep", "grid.toml", "--out=out", "--jobs=1"]) as sweep:
        line, _ = phone.accept()
        try:
            status, _, errors = cli("sweep grid.toml --out out --overwrite")
        finally:
            sweep.kill()
    assert status == 2 and "another run is writing to out" in errors
    with line:
        line.settimeout(20)
        assert line.recv(1) == b""  # the worker was waiting for an answer, so only its end hangs up
    phone.close()

    kept = len(load_results("out"))
    assert 0 < kept < 5 and f"{5 - kept} new, {kept} reused" in cli("sweep grid.toml --out out --jobs 1")[1]
    expected = evaluate("Dial-v0", "steady", 5, vary_scenario=True, n_jobs=1)
    assert load_results("out")["reward"].tolist() == pytest.approx(expected["reward"].tolist(), rel=1e-14)


@pytest.fixture
def cluster(monkeypatch):
    """Ask for it before the user's modules, so that its worker's path lacks their folder."""
    distributed = pytest.importorskip("distributed")
    options = {"n_workers": 1, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    monkeypatch.setattr(pools, "_CONNECT_SECONDS", 4)  # also how long a lost scheduler is waited for
    cluster = distributed.LocalCluster(**options)
    yield cluster
    with pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "0.1s"}):
        cluster.close()


def test_a_cluster_is_sent_the_users_code_and_its_loss_gets_one_line(
    cluster, mine, phone, no_plots, caplog, monkeypatch
):
    monkeypatch.setattr(logging.getLogger("distributed.client"), "handlers", [caplog.handler])
    for helper in (1, 0.5):
        mine(helper, 0.5)
        assert costs(scheduler=cluster.scheduler_address) == {helper / 2}
    shutil.rmtree("out")

    with ThreadPoolExecutor() as threads:
        sweep = threads.submit(run_sweep, "grid.toml", "out", cluster.scheduler_address)
        with phone.accept()[0]:
            cluster.sync(cluster.scheduler.close)
        with pytest.raises(ConnectionError, match=r"scheduler at .* was lost"):
            sweep.result(PATIENCE_S)
    assert not [each for each in caplog.records if each.name == "distributed.client" and each.exc_info]
