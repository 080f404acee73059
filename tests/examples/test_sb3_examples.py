"""The examples that train with Stable-Baselines3."""

import re
import runpy
import sys
from pathlib import Path

import pytest

pytest.importorskip("stable_baselines3")

SMALL = "RSMA-Small-v0"


@pytest.fixture
def example(capsys, monkeypatch, tmp_path):
    """Runs an example in this process, which spares importing torch again, and returns each agent's reward."""

    def call(stem, *arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", [stem, "--seeds", "2", *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[2] / f"examples/{stem}.py"), run_name="__main__")
        assert len(list(tmp_path.glob("*.zip"))) == 1
        rows = re.findall(r"^(\w+)(?: \(.*?\))? +(\d+\.\d+) ±", capsys.readouterr().out, re.MULTILINE)
        # A wide table goes on in a second part, so only an agent's first row starts with its reward.
        return {label: float(reward) for label, reward in reversed(rows)}

    return call


def test_example_ppo_vs_pbr(example):
    table = example("ppo_vs_pbr", "--steps", 12_000, "--env", SMALL)
    assert table["ppo"] > 0.9 * table["pbr"]  # random precoders get 0.7 of it


def test_example_sac_scores(example):
    table = example("sac_scores", "--steps", 3000)
    assert table["sac"] > table["random"] + 0.8


def test_example_ppo_vs_cmab(example):
    table = example("ppo_vs_cmab", "--steps", 12_000)
    assert table["ppo"] > table["reactive"] > 0.7  # random tiles get 0.3


def test_example_multi_cell(example):
    table = example("multi_cell", "--steps", 8000)
    assert table["ppo"] > (table["random"] + table["pbr"]) / 2
