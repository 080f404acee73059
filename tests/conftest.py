import importlib
import os
import shutil
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

# Test processes run side by side, and threads within each would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")


EXAMPLES = Path(__file__).parents[1] / "examples"
TOY_ID = "own_family:PowerControl-v0"


def pytest_addoption(parser):
    parser.addoption("--env-id", action="append", help="Run the contract tests on this module:id alone.")


def pytest_generate_tests(metafunc):
    if metafunc.definition.path.name == "test_contracts.py":
        import rsma_gym

        ids = metafunc.config.getoption("--env-id") or [*rsma_gym.ENV_IDS, TOY_ID]
        metafunc.parametrize("env_id", ids, indirect=True)


@pytest.fixture
def env_id(request, register):
    """An id under the contract tests, with its module imported."""
    return register(request.param)


@pytest.fixture
def register(monkeypatch):
    """Imports the module of a `module:id`, from the examples or this folder, and unregisters its family afterwards."""
    import gymnasium

    import rsma_agents
    import rsma_gym

    registries = [gymnasium.registry, rsma_gym.FAMILIES, rsma_agents.SUITES, rsma_agents.AGENTS]
    before, modules = [dict(each) for each in registries], []

    def call(name=TOY_ID):
        module, _, bare_id = name.rpartition(":")
        if module:
            monkeypatch.setattr(sys, "path", [*sys.path, str(EXAMPLES), str(Path.cwd())])
            modules.append(importlib.import_module(module).__name__)
        return bare_id

    yield call
    for module in modules:
        del sys.modules[module]
    for registry, content in zip(registries, before, strict=True):
        registry.clear()
        registry.update(content)


@pytest.fixture(scope="session")
def data():
    """The folder of published traces, which is not part of the project."""
    if not os.environ.get("RSMA_GYM_DATA"):
        pytest.skip("RSMA_GYM_DATA does not name a folder of published data")
    return Path(os.environ["RSMA_GYM_DATA"])


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `rsma-gym` in this process, in an empty folder. Returns the exit status, the output and the errors."""
    from rsma_agents.cli.main import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    monkeypatch.setattr(warnings, "formatwarning", warnings.formatwarning)

    def call(*arguments):
        words = [word for each in arguments for word in (each.split() if isinstance(each, str) else [str(each)])]
        with pytest.raises(SystemExit) as exit_info:
            main(words)
        return exit_info.value.code or 0, *capsys.readouterr()

    return call


@pytest.fixture
def run_script():
    """Runs a Python file in its own folder, and returns what it printed."""

    def call(script, *arguments):
        text = script.read_text(encoding="utf-8")
        if "stable_baselines3" in text or "import torch" in text:
            pytest.importorskip("stable_baselines3")
        command = [sys.executable, script, *map(str, arguments)]
        result = subprocess.run(command, cwd=script.parent, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return call


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes a file into the working folder, from which modules can be imported until the test ends."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    # Bytecode's time stamps cannot tell two quick edits apart, in this process or in its workers.
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")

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
    shutil.copy(Path(__file__).parent / "experiments/dial.py", tmp_path)
    register("dial:Dial-v0")
    return sys.modules["dial"]


@pytest.fixture
def no_plots(monkeypatch):
    """A sweep then writes only its results, which takes a fraction of the time."""
    from rsma_agents.experiments.output import sweep_figures

    monkeypatch.setattr(sweep_figures, "write_outputs", lambda *args, **kwargs: None)


@pytest.fixture
def write_trace(tmp_path):
    """Write text to a new file, byte for byte. Each gets its own name, so no test meets the cache by chance."""

    def write_trace(text):
        path = tmp_path / f"trace{len(list(tmp_path.iterdir()))}.txt"
        path.write_bytes(text.encode())
        return path

    return write_trace


@pytest.fixture
def refusal():
    """The message of the ValueError that a call raises, which must be one line."""

    def refusal(function, *args, **kwargs):
        with pytest.raises(ValueError) as caught:
            function(*args, **kwargs)
        assert "\n" not in str(caught.value)
        return str(caught.value)

    return refusal


@pytest.fixture
def guess(register):
    """The id of the family in `guessing.py`, registered until the test ends."""
    from guessing import register_guess

    return register_guess()


def pytest_sessionfinish(session):
    """CI has every extra, so a skip there, unless for the data, means that something went unchecked."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skips = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("RSMA_GYM_NO_SKIPS") and any("RSMA_GYM_DATA" not in str(skip.longrepr) for skip in skips):
        reporter.write_line("\nRSMA_GYM_NO_SKIPS is set, so skipped tests fail the run")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
