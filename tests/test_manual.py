"""The manual agrees with the code. Running its blocks takes minutes, so it needs `-m manual` or `-m libraries`."""

import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
LIBRARIES, TUTORIAL = DOCS / "libraries.md", DOCS / "tutorial.md"


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.mark.parametrize(
    "page",
    [
        pytest.param(page, marks=pytest.mark.libraries if page == LIBRARIES else pytest.mark.manual, id=page.stem)
        for page in PAGES
        if blocks(page, "python") and page != TUTORIAL
    ],
)
def test_the_python_blocks_of_a_page_run_in_order(page, tmp_path, run_script, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # keeps Ray on the loopback address
    (tmp_path / "page.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    run_script(tmp_path / "page.py")


@pytest.mark.manual
def test_the_tutorial_works_as_written(tmp_path):
    """Each block whose first line is a comment with a file's name is saved as that; all but the install then run."""
    for text in blocks(TUTORIAL, "python") + blocks(TUTORIAL, "toml"):
        (tmp_path / text.split()[1]).write_text(text, encoding="utf-8")
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    for commands in blocks(TUTORIAL, "sh")[1:]:
        subprocess.run(["bash", "-ec", commands], cwd=tmp_path, env=os.environ | path, check=True)
    promised = re.findall(r"`([\w/-]+\.(?:tex|pdf|png|zip|csv))`", TUTORIAL.read_text(encoding="utf-8"))
    assert promised and [name for name in promised if not (tmp_path / name).exists()] == []


def test_the_argument_tables_are_those_of_the_code():
    refreshed = runpy.run_path(str(DOCS / "arguments.py"))["refreshed"]
    texts = {page.name: page.read_text(encoding="utf-8") for page in PAGES}
    assert [name for name, text in texts.items() if refreshed(text) != text] == [], "run docs/arguments.py"


def test_links_between_pages_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text("utf-8"))]
    assert links and [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
