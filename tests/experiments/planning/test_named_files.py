"""The files that a sweep's arguments name: where they are looked for, and that a change in them is noticed."""

from pathlib import Path

import pytest

import rsma_agents

AGENT = """
from pathlib import Path
import dial

def read(value):
    if isinstance(value, (list, dict)):
        return read(value["first"] if isinstance(value, dict) else value[0])
    path = Path(value).expanduser()
    return float((path / "deep/w.txt" if path.is_dir() else path).read_text())

def weighted(env, seed, weights="default.txt"):
    return dial.Steady(env, seed, read(weights))

def echo(env, seed, text):
    return dial.Steady(env, seed, {"2024_01": 0.25, "none": 0.5, "007": 0.75, "a,b=c": 1.0}[text])
"""


@pytest.fixture
def sweep(dial, write, no_plots, tmp_path, monkeypatch):
    write("mine.py", AGENT)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))

    def call(entry, file="grid.toml"):
        write(file, f'env = "dial:Dial-v0"\nseeds = 1\nagents = [{entry}]\n')
        assert rsma_agents.run_sweep(file, "out", n_jobs=1, overwrite=True) == 0
        return rsma_agents.load_results("out")

    return call


@pytest.mark.parametrize(
    ("file", "weights"),
    [
        ("w.txt", ', weights = [["w.txt"]]'),
        ("w.txt", ', weights = { first = "w.txt" }'),
        ("model/deep/w.txt", ', weights = "model"'),
        ("home/w.txt", ', weights = "~/w.txt"'),
        ("default.txt", ""),
    ],
)
def test_a_changed_file_is_noticed_wherever_it_is_named(sweep, file, weights):
    Path(file).parent.mkdir(parents=True, exist_ok=True)
    for level in (0.25, 0.125):
        Path(file).write_text(str(level))
        assert sweep(f'{{ name = "mine:weighted"{weights} }}')["cost"].item() == level


@pytest.mark.parametrize(
    "entry", ['{ name = "mine:weighted", weights = [["w.txt"]] }', '"mine:weighted,weights=w.txt"']
)
def test_an_agents_paths_start_from_the_sweeps_folder(sweep, write, entry):
    write("w.txt", "1")
    write("study/w.txt", "0.25")
    assert sweep(entry, "study/grid.toml")["cost"].item() == 0.25


def test_a_sweeps_text_stays_text(sweep):
    texts = ["2024_01", "none", "007", "a,b=c"]
    results = sweep(f'{{ name = "mine:echo", text = {texts} }}')
    assert results["cost"].tolist() == [0.25, 0.5, 0.75, 1] and results["agent_text"].tolist() == texts
    assert sweep('{ name = "mine:echo", text = "007" }')["agent_text"].item() == "007"
