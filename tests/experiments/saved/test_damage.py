"""Stored results load whole, or the message names the damaged file."""

import shutil
from pathlib import Path

import pytest

import rsma_agents
from rsma_agents import load_results
from rsma_agents.experiments.provenance.arguments import header

STORED = Path(__file__).parents[2] / "stored"
LABELS = ["'=x", "=x", "''-1", "'quoted", "007"]


@pytest.fixture
def saved(dial, no_plots, tmp_path):
    rsma_agents.run_sweep({"env": "Dial-v0", "agents": ["steady", "full"], "seeds": 3}, "out", n_jobs=1)
    return tmp_path / "out"


def refuses_every_cut(file):
    whole = file.read_bytes()
    ends = [place + 1 for place, byte in enumerate(whole[:-1]) if byte == ord("\n")]
    for end in (0, *ends, *(end + 9 for end in ends), len(whole) - 2):
        file.write_bytes(whole[: min(end, len(whole) - 2)])
        with pytest.raises(ValueError, match=f"{file.name} is damaged"):
            load_results(file.parent)


@pytest.mark.parametrize("name", ["results.csv", "timings.csv", "context.json"])
def test_a_cut_file_is_named(saved, name):
    refuses_every_cut(saved / name)


@pytest.mark.parametrize("folder", ["format-1/compare", "format-1/sweep", "format-2/ladder/sweep"])
def test_a_cut_table_of_an_older_format_is_named(folder, tmp_path):
    refuses_every_cut(Path(shutil.copytree(STORED / folder, tmp_path / "old")) / "results.csv")


@pytest.mark.parametrize(
    ("name", "text"), [("context.json", "[]"), ("context.json", "{}"), ("timings.csv", "a\nb\nc\n")]
)
def test_a_file_with_other_content_is_named(saved, name, text):
    (saved / name).write_text(text)
    with pytest.raises(ValueError, match=f"{name} is damaged"):
        load_results(saved)


def test_a_table_that_a_spreadsheet_saved_again_loads(saved):
    before = load_results(saved)
    (saved / "results.csv").write_text((saved / "results.csv").read_text(), "utf-8-sig", newline="\r\n")
    assert load_results(saved).equals(before)


def test_labels_come_back_as_they_were(dial, tmp_path):
    from rsma_agents.experiments.saved import files, loading

    results = rsma_agents.evaluate("Dial-v0", dict.fromkeys(LABELS, "steady"), 1, n_jobs=1)
    with files.result_folder(tmp_path / "out", header(), [], overwrite=False) as stage:
        loading.save_results(results, stage)
    assert load_results(tmp_path / "out").equals(results)


def test_a_store_opens_on_a_network_path(saved, monkeypatch):
    """There, `as_uri` gives an address with a host, which SQLite refuses."""
    monkeypatch.setattr(Path, "as_uri", lambda path: f"file://server{path}")
    assert len(load_results(saved / "runs.sqlite")) == 6
