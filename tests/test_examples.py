"""The examples that need no training. Those of the other areas are tested in their folders."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

TESTS = Path(__file__).parent


def rows(output):
    """The numbers on each line that starts with a label."""
    lines = re.findall(r"^([\w-]+) +(-?\d+\.\d+.*)", output, re.MULTILINE)
    return {label: [float(each) for each in re.findall(r"-?\d+\.\d+", rest)] for label, rest in lines}


def test_every_example_has_a_test():
    tests = "".join(path.read_text(encoding="utf-8") for path in TESTS.rglob("test_*.py"))
    stems = [path.stem for path in (TESTS.parent / "examples").glob("*.py")]
    assert stems and [stem for stem in stems if f"def test_example_{stem}(" not in tests] == []


def test_example_quickstart(run_example):
    table = rows(run_example("quickstart", 2))
    assert table["oracle"][0] > table["pbr"][0] > table["random"][0]
    assert table["pbr"][1] < 20.1 < table["random"][1]


def test_example_own_agent(run_example):
    table = rows(run_example("own_agent", 2))
    assert table["CheapGreedy"][0] > table["random"][0] and table["CheapGreedy"][1] <= 20


def test_example_own_predictor(run_example):
    table = rows(run_example("own_predictor", 3))
    assert table["levelling"][0] > table["hold"][0]


def test_example_multi_viewer(run_example):
    table = rows(run_example("multi_viewer", 60))
    assert min(table["cmab"][0], table["calibrated"][0]) > table["reactive"][0] > 0.75  # random tiles get about half


def test_example_own_family(run_example):
    def expected(function):
        return quad(lambda gain: function(gain) * np.exp(-gain), 0, 40, limit=200)[0]

    level = brentq(lambda level: expected(lambda gain: max(level - 1 / gain, 0)) - 0.5, 0.5, 4)
    truth = {
        "steady": lambda gain: np.log2(1 + 0.5 * gain),
        "water-filling": lambda gain: np.log2(max(level * gain, 1)),
    }
    table = rows(run_example("own_family"))
    for agent, rate in truth.items():
        # Over 30,000 slots, a standard error of each is under 0.005.
        assert table[agent][:2] == pytest.approx([expected(rate), 0.5], abs=0.015)
