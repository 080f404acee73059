"""The examples, each copied out of the project and run as a script."""

import ast
import re
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

TESTS = Path(__file__).parent
EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(run_script, tmp_path):
    """Runs an example, copied out of the project into `tmp_path`, and returns what it printed."""
    return lambda stem, *arguments: run_script(Path(shutil.copy(EXAMPLES / f"{stem}.py", tmp_path)), *arguments)


def rows(output):
    """The numbers on each line that starts with a label."""
    lines = re.findall(r"^([\w-]+) +(-?\d+\.\d+.*)", output, re.MULTILINE)
    return {label: [float(each) for each in re.findall(r"-?\d+\.\d+", rest)] for label, rest in lines}


def examples_run_by(function):
    """The examples that a test hands to one of the fixtures that run them."""
    calls = [node for node in ast.walk(function) if isinstance(node, ast.Call)]
    stems = [call.args[0] for call in calls if ast.unparse(call.func) in ("run_example", "example")]
    return {stem.value for stem in stems if isinstance(stem, ast.Constant)}


def test_every_example_is_run_by_a_test_that_asserts_something():
    run = set()
    for path in TESTS.glob("test_*.py"):
        for function in ast.parse(path.read_text(encoding="utf-8")).body:
            is_test = isinstance(function, ast.FunctionDef) and function.name.startswith("test_")
            if is_test and any(isinstance(node, ast.Assert) for node in ast.walk(function)):
                run |= examples_run_by(function)
    assert run == {path.stem for path in EXAMPLES.glob("*.py")}


def test_example_quickstart(run_example):
    table = rows(run_example("quickstart", "--seeds", 2))
    assert table["oracle"][0] > table["pbr"][0] > table["random"][0]
    assert table["pbr"][1] < 20.1 < table["random"][1]


def test_example_own_agent(run_example):
    table = rows(run_example("own_agent", "--seeds", 2))
    assert table["CheapGreedy"][0] > table["random"][0] and table["CheapGreedy"][1] <= 20


def test_example_own_predictor(run_example):
    table = rows(run_example("own_predictor", "--seeds", 3))
    assert table["levelling"][0] > table["hold"][0]


def test_example_multi_viewer(run_example):
    table = rows(run_example("multi_viewer", "--frames", 60))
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


def test_example_rate_vs_snr(run_example, tmp_path):
    table = rows(run_example("rate_vs_snr", "--seeds", 1))
    # From 30 to 40 dB, a scheme gains 3.3 bits for each stream's worth of freedom: 1.6, 1.2 and 1 in theory.
    slopes = {name: (rates[-1] - rates[-2]) / np.log2(10) for name, rates in table.items()}
    assert slopes == pytest.approx({"RSMA": 1.6, "SDMA": 1.2, "NOMA": 1.0}, abs=0.15)
    assert table["RSMA"][-1] > table["SDMA"][-1] > table["NOMA"][-1] and (tmp_path / "rate-vs-snr.png").exists()


def test_example_rate_vs_power(run_example, tmp_path):
    table = rows(run_example("rate_vs_power", "--seeds", 2))
    assert all((np.diff(table[name]) > 0).all() for name in ("RSMA", "SDMA"))
    # At high power the estimates' error stalls zero-forcing, while a common stream gains log₂ 10 in every 10 dB.
    assert table["RSMA"][-1] - table["RSMA"][-2] > 2.5 and table["RZF"][-1] - table["RZF"][-2] < 1
    assert table["RSMA"][-1] > table["SDMA"][-1] > table["MRT"][-1] and (tmp_path / "rate-vs-power.png").exists()


def test_example_surface_curves(run_example, tmp_path):
    lines = re.findall(r"^\D+, (?:RSMA|SDMA) +([\d. ]+)$", run_example("surface_curves", "--seeds", 4), re.MULTILINE)
    by_power, by_elements = (np.array([line.split() for line in part], float) for part in (lines[:4], lines[4:]))
    assert (np.diff(by_power) > 0).all() and (by_power[0] > by_power[2:]).all()
    optimised, _, _, bare = by_elements
    assert optimised[-1] > optimised[0] + 1 and np.ptp(bare) == 0 and (tmp_path / "surface-curves.png").exists()


def test_example_rate_region(run_example, tmp_path):
    table = rows(run_example("rate_region"))
    for corners in table.values():
        assert corners[:2] == pytest.approx(np.log2([1 + 400, 1 + 400 * 0.36]), abs=0.01)
    assert table["rsma"][2] > max(table["sdma"][2], table["noma"][2]) + 1 and (tmp_path / "rate-region.png").exists()


def stored(folder):
    """Each agent's mean reward, and a learner's before its training."""
    return pd.read_csv(folder / "results.csv").groupby("agent", sort=False)[["reward", "untrained"]].mean()


@pytest.mark.slow
def test_example_train_precoder_for_its_default_steps(run_example, tmp_path):
    assert "time per slot" in run_example("train_precoder", "--runs", 1, "--seeds", 10)
    means = stored(tmp_path / "precoder")
    assert means["reward"]["ByGradient"] > means["reward"]["rs-rzf"] > means["untrained"]["ByGradient"]


@pytest.mark.slow
def test_example_own_ppo(run_example, tmp_path):
    run_example("own_ppo", "--env", "RSMA-Beamforming-v0", "--steps", 40_000, "--runs", 1, "--seeds", 3)
    reward, untrained = stored(tmp_path / "own-ppo").loc["OwnPPO"]
    assert reward > untrained + 0.5


@pytest.mark.slow
def test_example_tune_optuna(run_example, tmp_path):
    pytest.importorskip("optuna")
    run_example("tune_optuna", "--env", "VR-Ladder-v0", "--trials", 2, "--steps", 2000, "--runs", 1, "--seeds", 2)
    shipped, tuned = stored(tmp_path / "tuned").index
    assert "learning_rate=" in tuned and "learning_rate=" not in shipped


@pytest.mark.slow
def test_example_rl_zoo(run_example, tmp_path):
    pytest.importorskip("rl_zoo3")
    shutil.copy(EXAMPLES / "rl_zoo.yml", tmp_path)
    output = run_example("rl_zoo", "--steps", 15_000, "--seeds", 3)
    by_chance, trained = (float(re.search(rf"^{name}.*? (\d+\.\d+) ±", output, re.M)[1]) for name in ("random", "zoo"))
    assert trained > by_chance + 0.5


def test_example_train_predictor(run_example, tmp_path):
    rows = {line.split()[0]: line.split()[1:] for line in run_example("train_predictor").splitlines()[2:]}
    hold, linear, trained = (np.array(rows[name], float) for name in ("hold", "linear", "trained"))
    assert trained[0] > hold[0] + 0.01 > 0.85
    assert (trained[1:] < hold[1:]).all() and trained[2] < linear[2]
    assert np.load(tmp_path / "predictor.npy").shape == (7, 16)


def test_example_ladder_agent(run_example):
    output = run_example("ladder_agent", "--seeds", 6)
    mixer, baseline = (float(re.search(rf"^{name} +(\S+)", output, re.MULTILINE)[1]) for name in ("mixer", "pyramid"))
    assert mixer > baseline


@pytest.mark.libraries
def test_example_sionna_channel(run_example):
    rows = re.findall(r"^(\w+) +(\d+\.\d+)", run_example("sionna_channel", "--slots", 100), re.MULTILINE)
    rewards = {agent: float(reward) for agent, reward in rows}
    assert rewards["genie"] > rewards["pbr"] > 1.5 * rewards["random"]


def test_example_xr_capacity(run_example, tmp_path):
    output = run_example("xr_capacity", "--seeds", 6, "--most-users", 7)
    lines = re.findall(r"^\d +(\S+) ± \S+ +(\S+) ± ", output, re.MULTILINE)
    (alone, _), *_, (split, plain) = [map(float, line) for line in lines]
    assert alone == 100 > split > plain
    assert re.search("capacity of SDMA is [1-6] users", output) and (tmp_path / "xr-capacity.png").exists()
    assert "capacity of RSMA is at least 1 " in run_example("xr_capacity", "--seeds", 2, "--most-users", 1)
