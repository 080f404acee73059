import os
import sys
import warnings
from pathlib import Path

import pytest

# Test processes run side by side, and threads within each would only fight over the cores.
os.environ.setdefault("OMP_NUM_THREADS", "1")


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


def pytest_sessionfinish(session):
    """CI has every extra, so a skip there, unless for the data, means that something went unchecked."""
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    skips = reporter.stats.get("skipped", []) if reporter else []
    if os.environ.get("RSMA_GYM_NO_SKIPS") and any("RSMA_GYM_DATA" not in str(skip.longrepr) for skip in skips):
        reporter.write_line("\nRSMA_GYM_NO_SKIPS is set, so skipped tests fail the run")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
