"""`rsma-gym reproduce`: the figures, their tables and the report."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from rsma_agents.core.catalogue import SUITES
from rsma_agents.core.claims import TOLERANCE, VERDICTS
from rsma_agents.core.paper import Exhibit, Paper
from rsma_agents.experiments.commands.reproduce.lab import StoredLab
from rsma_agents.experiments.output.pages import write_page
from rsma_agents.experiments.output.plots import Labels, figure_files, mean_figure, save_plot
from rsma_agents.experiments.provenance.arguments import header
from rsma_agents.experiments.provenance.files import file_digest
from rsma_agents.experiments.saved import files
from rsma_agents.experiments.saved.runner import Runner
from rsma_gym.core import InputError, checks
from rsma_gym.core.lazy import load

SEEDS, QUICK_SEEDS = 30, 3


class Chapter(NamedTuple):
    """One paper's part of the report."""

    title: str
    introduction: str
    exhibits: Mapping[str, Exhibit]

    @property
    def tally(self) -> str:
        """How many claims have each verdict, such as "3 reproduced, 1 not reproduced, 0 inconclusive"."""
        counts = Counter(claim.verdict for exhibit in self.exhibits.values() for claim in exhibit.claims)
        return ", ".join(f"{counts[verdict]} {verdict}" for verdict in VERDICTS)


class Report(NamedTuple):
    """The page that was written, and a chapter for each paper that has a figure in it."""

    path: Path
    chapters: Sequence[Chapter]

    def summary(self) -> str:
        """A line with each paper's tally of verdicts, and one that says where the page is."""
        tallies = [f"{chapter.title}: {chapter.tally}." for chapter in self.chapters]
        return "\n".join([*tallies, f"The report is {self.path}."])


def papers() -> list[Paper]:
    """The papers of all the registered suites."""
    return [load(f"{suite.paper}:PAPER") for suite in SUITES.values() if suite.paper]


def reproduce(
    out: str | Path,
    figures: Sequence[str] = (),
    quick: bool = False,
    data: Mapping[str, Path] | None = None,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    overwrite: bool = False,
) -> Report:
    """Make `figures`, by default all, and their report in `out`. `data` holds data sets by name."""
    out, n_seeds, data = Path(out), QUICK_SEEDS if quick else SEEDS, data or {}
    makers = {name: maker for paper in papers() for name, maker in paper.figures.items()}
    names = _chosen([checks.choice("--figure", str(name), makers) for name in figures] or None, data)
    settings = header() | {"figures": names, "seeds": n_seeds} | _digests(data)
    stems = [f"figure-{name}" for name in makers]
    outputs = ["report.html", "claims.csv", *figure_files(stems), *(f"{stem}.csv" for stem in stems)]
    exhibits = {}
    with files.result_folder(out, settings, outputs, overwrite, resume=True) as stage:
        with Runner(out, scheduler, n_jobs) as runner:
            for name in names:
                lab = StoredLab(runner, n_seeds, data, f"figure {name}")
                exhibits[name] = makers[name](lab)
                _save(exhibits[name], " ".join(filter(None, dict.fromkeys(lab.notes))), stage, f"figure-{name}")
        chapters = [_chapter(paper, exhibits, data) for paper in papers() if exhibits.keys() & paper.figures.keys()]
        write_report(stage, chapters, n_seeds)
    return Report(out / "report.html", chapters)


def write_report(folder: Path, chapters: Sequence[Chapter], n_seeds: int) -> None:
    """`claims.csv` and `report.html`, in the folder that holds the exhibits' figures."""
    claims = [
        {"figure": name, **claim._asdict(), "source": chapter.title}
        for chapter in chapters
        for name, exhibit in chapter.exhibits.items()
        for claim in exhibit.claims
    ]
    files.write_csv(folder / "claims.csv", pd.DataFrame(claims))
    pictures = {name: folder / f"figure-{name}.png" for chapter in chapters for name in chapter.exhibits}
    content = {"chapters": chapters, "pictures": pictures, "n_seeds": n_seeds, "tolerance": f"{TOLERANCE:.0%}"}
    write_page(folder / "report.html", "report.html", **content)


def _chosen(asked: Sequence[str] | None, data: Mapping[str, Path]) -> list[str]:
    """The figures to make, in the papers' order. By default, all whose data is there."""
    names = []
    for paper in papers():
        lacking = {figure: name for name, each in paper.data.items() if name not in data for figure in each.figures}
        for figure in paper.figures:
            if figure in lacking and figure in (asked or ()):
                raise InputError(f"the figure {figure} needs recorded data; give it with --{lacking[figure]}")
            if figure not in lacking and (asked is None or figure in asked):
                names.append(figure)
    return names


def _digests(data: Mapping[str, Path]) -> dict[str, dict[str, str]]:
    known = {name: each for paper in papers() for name, each in paper.data.items()}
    files = {name: known[checks.choice("the data set", name, known)].files(path) for name, path in data.items()}
    return {f"{name}_sha256": {file.name: file_digest(file) for file in files.get(name, ())} for name in known}


def _chapter(paper: Paper, exhibits: Mapping[str, Exhibit], data: Mapping[str, Path]) -> Chapter:
    sources = [each.with_it if name in data else each.without_it for name, each in paper.data.items()]
    own = {name: exhibit for name, exhibit in exhibits.items() if name in paper.figures}
    return Chapter(paper.title, " ".join([paper.introduction, *sources]).strip(), own)


def _save(exhibit: Exhibit, caption: str, folder: Path, stem: str) -> None:
    table = pd.concat({name: line.rename_axis("x") for name, line in exhibit.lines.items()}, names=["line"])
    files.write_csv(folder / f"{stem}.csv", table.reset_index())
    labels = Labels(exhibit.x_label, exhibit.y_label, caption=caption)
    save_plot(mean_figure(exhibit.lines, labels, exhibit.levels, exhibit.log_y), folder, stem)
