"""The example of a policy with memory."""

import runpy
import sys
from pathlib import Path

import pandas as pd
import pytest

pytest.importorskip("torch")


@pytest.fixture
def example(monkeypatch, tmp_path):
    """Runs an example in this process, which spares importing torch again."""

    def call(stem, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [stem, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[2] / f"examples/{stem}.py"), run_name="__main__")

    return call


@pytest.mark.slow
def test_the_network_starts_as_zero_forcing_and_learns_from_its_memory(example, tmp_path):
    example("recurrent_policy", "--steps", 20_000, "--runs", 1, "--seeds", 3)
    means = pd.read_csv(tmp_path / "recurrent/results.csv").groupby("agent")[["reward", "untrained"]].mean()
    reward, untrained = means.loc["Recurrent"]
    forgetful = means["reward"]["rzf,forecast=false"]
    assert untrained == pytest.approx(forgetful, rel=1e-4) and reward > forgetful + 3
