"""`rsma-gym reproduce`: the figures, their tables and the report."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import pandas as pd

from rsma_agents.experiments import storage
from rsma_agents.experiments.plots import line_figure, save_figure
from rsma_agents.experiments.report import pbr_paper, report, vr_paper
from rsma_agents.experiments.report.lab import Exhibit, Lab
from rsma_agents.experiments.sweeps.pools import open_pool
from rsma_agents.experiments.sweeps.store import RunStore
from rsma_gym.core import checks
from rsma_gym.streaming import read_head_traces
from rsma_gym.video.traces import trace_files

FIGURES = pbr_paper.FIGURES | vr_paper.FIGURES
SEEDS, QUICK_SEEDS = 30, 3
_PBR_INTRODUCTION = (
    "Each seed draws its own codebook. Our copy of the paper lacks the swept values of Figs. 2, 5, 7 and 8, so those "
    "are our choice. Its absolute sum-rates are compared with a measured ceiling after Fig. 13."
)
_VR_TITLE = "Chen and Hsieh: cross-frame resource allocation for 360° video"


def reproduce(
    out: str | Path,
    figures: Sequence[str] = (),
    quick: bool = False,
    salient360: Path | None = None,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    overwrite: bool = False,
) -> Path:
    """Make `figures`, by default all, in `out`, and return the report's path."""
    out, n_seeds = Path(out), QUICK_SEEDS if quick else SEEDS
    asked = {checks.choice("--figure", str(name), FIGURES) for name in figures}
    if salient360 is None and "vr-video" in asked:
        raise ValueError("the figure vr-video compares recorded videos; give their folder with --salient360")
    names = [name for name in FIGURES if (name in asked if asked else salient360 or name != "vr-video")]
    data = {}
    if salient360 is not None:
        read_head_traces(salient360, "salient360")
        data = {file.name: storage.file_digest(file) for file in trace_files(salient360)}

    settings = storage.header() | {"figures": names, "seeds": n_seeds, "salient360_sha256": data}
    outputs = [f"figure-{name}.{suffix}" for name in FIGURES for suffix in ("png", "pdf", "csv")]
    exhibits = {}
    with closing(open_pool(scheduler, n_jobs)) as pool:
        storage.claim_folder(out, settings, ["report.html", "claims.csv", *outputs], overwrite)
        with closing(RunStore(out)) as store:
            for name in names:
                exhibits[name] = FIGURES[name](Lab(store, pool, n_seeds, salient360, f"figure {name}"))
                _save(exhibits[name], out / f"figure-{name}")

    claims = [{"figure": name} | claim._asdict() for name, exhibit in exhibits.items() for claim in exhibit.claims]
    storage.write_csv(out / "claims.csv", pd.DataFrame(claims))
    viewers = (
        "The viewers are synthetic. With --salient360 they are the paper's, and videos are compared too."
        if salient360 is None
        else "The viewers are those of Salient360 (David et al., MMSys 2018)."
    )
    papers = {
        title: (introduction, {name: exhibits[name] for name in names if name in paper.FIGURES})
        for title, introduction, paper in (
            ("The PBR paper", _PBR_INTRODUCTION, pbr_paper),
            (_VR_TITLE, viewers, vr_paper),
        )
    }
    page = report.html(papers, {name: out / f"figure-{name}.png" for name in names}, n_seeds)
    with storage.atomic(out / "report.html") as scratch:
        scratch.write_text(page, encoding="utf-8")
    return out / "report.html"


def _save(exhibit: Exhibit, stem: Path) -> None:
    table = pd.concat({name: line.rename_axis("x") for name, line in exhibit.lines.items()}, names=["line"])
    storage.write_csv(stem.with_suffix(".csv"), table.reset_index())
    lines = {name: (line.index, line["mean"], line["ci95"]) for name, line in exhibit.lines.items()}
    figure = line_figure(lines, exhibit.x_label, exhibit.y_label, references=exhibit.references, log_y=exhibit.log_y)
    for suffix in (".png", ".pdf"):
        save_figure(figure, stem.with_suffix(suffix))
