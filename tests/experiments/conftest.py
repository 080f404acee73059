import importlib
import shutil
import sys
from pathlib import Path

import pytest

from rsma_agents.experiments.output import sweep_figures


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into the working folder, from which modules can be imported until the test ends."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)  # whose time stamps cannot tell two quick edits apart

    def call(name, text):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text, encoding="utf-8")
        importlib.invalidate_caches()

    yield call
    for name, module in list(sys.modules.items()):
        if str(tmp_path) in str(vars(module).get("__file__") if module else ""):
            del sys.modules[name]


@pytest.fixture
def dial(write, register, tmp_path):
    """The module `dial.py`, imported from the working folder."""
    shutil.copy(Path(__file__).with_name("dial.py"), tmp_path)
    register("dial:Dial-v0")
    return sys.modules["dial"]


@pytest.fixture
def no_plots(monkeypatch):
    """A sweep then writes only its results, which takes a fraction of the time."""
    monkeypatch.setattr(sweep_figures, "write_outputs", lambda *args, **kwargs: None)
