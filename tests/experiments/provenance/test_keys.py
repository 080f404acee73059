"""A run's key changes with the code and the files that the run uses, and with nothing else."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest

import rsma_agents
from rsma_agents.core.experience import Experience
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.provenance import code as provenance
from rsma_agents.experiments.running import executor


def key(agent="steady", env="Dial-v0", **fixed):
    plan = plan_sweep({"env": env, "agents": [agent], "fixed": fixed})
    return plan.key(plan.scenarios[0], plan.entrants[0])


@pytest.mark.parametrize(
    ("use", "text"),
    [
        ({"agent": "mine:code"}, "import functools, dial, helper\ncode = functools.partial(dial.Steady)"),
        ({"agent": "mine:code"}, "def code(env, seed):\n    from helper import X"),
        ({"agent": "steady,level=helper.py"}, ""),
        ({"offset": "mine:code"}, "from helper import X\ndef code(): return X"),
        ({"env": "mine:Dial-v0"}, "import helper"),
    ],
)
def test_a_key_follows_the_code_that_a_run_uses_and_no_other(dial, write, use, text):
    write("mine.py", text)
    write("helper.py", "X = 1")
    first = key(**use)
    write("other.py", "X = 1")
    assert key(**use) == first
    write("helper.py", "X = 22")
    assert key(**use) != first


def test_a_key_follows_the_references_code(dial, write):
    agents = {"steady": rsma_agents.Listing(dial.Steady), "best": rsma_agents.Listing("best:Best")}
    rsma_agents.register_suite(rsma_agents.Suite(family="dial", agents=agents, references=("best",)))
    write("best.py", "from dial import Steady as Best")
    first = key()
    write("best.py", "from dial import Picky as Best")
    assert key() != first


def test_a_key_follows_objects_that_no_file_holds(dial):
    def constant(value):
        return lambda: value

    agents = [partial(dial.Steady, level=level) for level in (np.zeros(2000), np.eye(2000)[1000], np.zeros(2000))]
    for keys in ([key(agent) for agent in agents], [key(offset=constant(value)) for value in (1, 2, 1)]):
        assert keys[0] == keys[2] != keys[1]


def test_a_key_follows_this_package_and_installed_ones(write, monkeypatch, tmp_path):
    write("site-packages/bought.py", "def agent(env, seed): ...")
    monkeypatch.syspath_prepend(tmp_path / "site-packages")
    first = key("bought:agent", "VR-Tiles-v0")
    write("site-packages/bought.py", "def agent(env, seed): pass")
    second = key("bought:agent", "VR-Tiles-v0")
    monkeypatch.setattr(rsma_agents.__spec__, "submodule_search_locations", [str(tmp_path)])
    assert len({first, second, key("bought:agent", "VR-Tiles-v0")}) == 3
    assert not provenance.Snapshot().code(["bought:agent"]).sources


def test_a_saved_model_keeps_its_key_until_its_file_changes(dial, write):
    def loaded(address):
        """A stand-in for a model, whose pickle holds addresses in memory."""
        model = partial(lambda env, seed, address: dial.Steady(env), address=None)
        model.path, model.experience, model.address = Path("model.zip"), Experience(10), address
        return model

    write("model.zip", "1")
    first = key(loaded(1))
    assert key(loaded(2)) == first
    write("model.zip", "22")
    assert key(loaded(1)) != first


def test_runs_are_not_made_in_a_process_that_is_older_than_this_packages_code(monkeypatch):
    plans, stored = [plan_sweep({"env": "VR-Tiles-v0", "agents": "cmab"})], executor.Executor(1, stored=True)
    monkeypatch.setattr(provenance, "IMPORTED_AT", float("inf"))
    assert stored._runs_here(plans)
    monkeypatch.setattr(provenance, "IMPORTED_AT", 0)
    assert not stored._runs_here(plans)


def test_a_key_holds_the_catalogue_name_and_no_module():
    plan = plan_sweep({"env": "VR-Tiles-v0", "agents": "cmab"})
    settings = plan.run_settings(plan.scenarios[0], plan.entrants[0])
    assert settings["agent"]["name"] == "cmab" and "rsma_agents." not in str(settings)
