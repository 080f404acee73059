"""The examples that train with Stable-Baselines3."""

import re
import runpy
import sys
from pathlib import Path

import pytest

pytest.importorskip("stable_baselines3")

SMALL = "RSMA-Small-v0"


@pytest.fixture
def example(capsys, monkeypatch):
    """Runs an example in this process, which spares importing torch again, and returns its table by agent."""

    def call(stem, *arguments):
        monkeypatch.setattr(sys, "argv", [stem, *map(str, arguments)])
        runpy.run_path(str(Path(__file__).parents[2] / f"examples/{stem}.py"))
        rows = re.findall(r"^(\w+) +(\d+\.\d+) +(\d+\.\d+)", capsys.readouterr().out, re.MULTILINE)
        return {label: (float(reward), float(cost)) for label, reward, cost in rows}

    return call


def test_example_ppo_vs_pbr(example):
    table = example("ppo_vs_pbr", 12_000, 1, SMALL)
    assert table["ppo"][0] > 0.9 * table["pbr"][0]  # random precoders get 0.7 of it


def test_example_sac_scores(example):
    table = example("sac_scores", 3000, 1)
    assert table["sac"][0] > table["random"][0] + 0.8


def test_example_ppo_vs_cmab(example):
    table = example("ppo_vs_cmab", 12_000, 2)
    assert table["cmab"][0] > table["ppo"][0] > 0.7


def test_example_multi_cell(example):
    table = example("multi_cell", 8000)
    assert table["ppo"][0] > (table["random"][0] + table["pbr"][0]) / 2
