"""A command says that it is compiling, whichever of its processes does so."""

import sys
import threading

import pytest

from rsma_agents.experiments.running.pools import LocalPool
from rsma_gym.numerics import compiling


@pytest.mark.parametrize("in_terminal", [True, False])
def test_a_command_in_a_terminal_says_once_that_it_compiles(cli, capsys, monkeypatch, in_terminal):
    monkeypatch.setattr(compiling, "listeners", [])
    monkeypatch.setattr(sys.stderr, "isatty", lambda: in_terminal)
    assert cli("--version")[0] == 0
    for _ in range(2):
        compiling.tell_listeners()
    assert capsys.readouterr().err.count("only this once") == in_terminal


def test_a_worker_that_compiles_tells_its_parent(monkeypatch):
    told = threading.Event()
    monkeypatch.setattr(compiling, "listeners", [told.set])
    pool = LocalPool(1)
    try:
        pool._executor.submit(compiling.tell_listeners).result()
        assert told.wait(30)
    finally:
        pool.close()
