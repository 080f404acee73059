"""The manual agrees with the code. Running its blocks takes minutes, so it needs `-m manual` or `-m libraries`."""

import math
import os
import re
import runpy
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from rsma_agents.experiments.planning.grid import plan_sweep

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
LIBRARIES, TUTORIAL = DOCS / "libraries.md", DOCS / "tutorial.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


def save_named_blocks(page, write):
    """Saves each block whose first line is a comment with a file's name as that file."""
    for text in blocks(page, "python") + blocks(page, "toml"):
        if name := re.match(r"# (\w+\.(?:py|toml))\n", text):
            write(name[1], text)


def as_script(page, folder):
    (folder / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    return folder / "page.py"


@pytest.mark.manual
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") and page not in (LIBRARIES, TUTORIAL)],
    ids=lambda p: p.stem,
)
def test_the_python_blocks_of_a_page_run_in_order(page, tmp_path, run_script):
    run_script(as_script(page, tmp_path))


@pytest.mark.libraries
def test_the_other_libraries_work_as_shown(tmp_path):
    """Ray asks cloud metadata servers where it runs, so the page gets a network with nothing but loopback on it."""
    settings = {"MINARI_DATASETS_PATH": str(tmp_path), "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    offline = ["unshare", "--net", "--map-root-user", "sh", "-ec", 'ip link set lo up; exec "$@"', "sh"]
    command = [*offline, sys.executable, as_script(LIBRARIES, tmp_path)]
    subprocess.run(command, cwd=tmp_path, env=os.environ | settings, check=True, timeout=900)


@pytest.mark.manual
@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=lambda page: page.stem)
def test_the_sweep_files_of_a_page_are_valid(page, write):
    """Planning makes every env and finds every agent, those that the page has the reader save among them."""
    save_named_blocks(page, write)
    for sweep in map(tomllib.loads, blocks(page, "toml")):
        plan = plan_sweep(sweep)
        assert len(plan.scenarios) == math.prod(map(len, sweep.get("grid", {}).values()))
        assert len({entrant.label for entrant in plan.entrants}) >= len(sweep["agents"])


@pytest.mark.manual
def test_the_tutorial_works_as_written(tmp_path, write):
    """Its files are saved, and all its commands but the install are run."""
    save_named_blocks(TUTORIAL, write)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for commands in blocks(TUTORIAL, "sh")[1:]:
        subprocess.run(["bash", "-ec", commands], cwd=tmp_path, env=os.environ | path, check=True)
    promised = re.findall(r"`([\w/-]+\.(?:tex|pdf|png|zip|csv))`", TUTORIAL.read_text(encoding="utf-8"))
    assert promised and [name for name in promised if not (tmp_path / name).exists()] == []


@pytest.mark.manual
def test_the_notebook_runs_and_shows_its_table_and_pictures(tmp_path):
    """Its trainings and its seeds are cut short, since the tutorial's test runs the same ones in full."""
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(ROOT / "examples/tutorial.ipynb", as_version=4)
    for cell in notebook.cells:
        cell.source = re.sub(r"(steps=|\.learn\()[\d_]+", r"\g<1>2048", cell.source)
        cell.source = re.sub(r'(seeds=|"seeds": )\d+', r"\g<1>2", cell.source)
    nbclient.execute(notebook, cwd=tmp_path)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 2
    assert any(r"\begin{tabular}" in output.get("text", "") for output in outputs)


def test_the_argument_tables_are_those_of_the_code():
    refreshed = runpy.run_path(str(DOCS / "arguments.py"))["refreshed"]
    texts = {page.name: page.read_text(encoding="utf-8") for page in PAGES}
    assert [name for name, text in texts.items() if refreshed(text) != text] == [], "run docs/arguments.py"


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
