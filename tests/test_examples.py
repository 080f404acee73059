"""Every example runs, copied out of the project, and so does every Python and TOML block of the docs."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rsma_agents.experiments.sweeps.grid import Sweep

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# The arguments of a tiny run, and the rows it must print with the range of their mean reward.
EXAMPLES = {
    "quickstart": ("2", {"pbr": (2.9, 3.4), "random": (2.8, 3.1), "oracle": (3.6, 4.2)}),
    "own_agent": ("2", {"CheapGreedy": (2.8, 3.8), "pbr": (2.9, 3.4)}),
    "own_predictor": ("3", {"hold": (0.85, 0.96), "levelling": (0.9, 1)}),
    "ppo_vs_pbr": ("1000 1", {"ppo": (2, 4), "pbr": (2.9, 3.4)}),
    "sac_scores": ("1200 1", {"sac": (1, 6), "random": (3, 3.6)}),
    "ppo_vs_cmab": ("1000 1", {"ppo": (0.01, 1), "cmab": (0.9, 1)}),
    "multi_cell": ("1000", {"ppo": (0.3, 5), "pbr": (1, 5)}),
    "multi_viewer": ("30", {"cmab": (0.8, 1), "calibrated": (0.8, 1), "reactive": (0.6, 1)}),
}


def run_script(script, *arguments):
    if "stable_baselines3" in script.read_text(encoding="utf-8"):
        pytest.importorskip("stable_baselines3")
    result = subprocess.run([sys.executable, script, *arguments], cwd=script.parent, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    return result.stdout


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.stem)
def test_an_example(script, tmp_path):
    arguments, expected = EXAMPLES[script.stem]
    output = run_script(Path(shutil.copy(script, tmp_path)), *arguments.split())
    rewards = dict(re.findall(r"^(\w+) +(\d+\.\d+)", output, re.MULTILINE))
    for label, (low, high) in expected.items():
        assert low <= float(rewards[label]) <= high, output


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")], ids=lambda path: path.stem)
def test_the_python_blocks_of_a_page_run_in_order(page, tmp_path):
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    run_script(tmp_path / "page.py")


def test_the_sweep_files_of_the_docs_are_valid(tmp_path):
    files = [text for page in PAGES for text in blocks(page, "toml")]
    assert files
    for text in files:
        (tmp_path / "grid.toml").write_text(text, encoding="utf-8")
        assert Sweep.read(tmp_path / "grid.toml").n_runs > 1


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
