"""`rsma-gym sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.errors import FAILED
from rsma_agents.cli.options import (
    SEEDS_HELP,
    Baseline,
    By,
    Jobs,
    Metrics,
    OutFolder,
    Overwrite,
    Scheduler,
    TableFormat,
)


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The grid; see docs/experiments.md.")],
    out: OutFolder,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
    table: TableFormat = None,
    baseline: Baseline = None,
    by: By = None,
    metrics: Metrics = None,
    seeds: Annotated[str | None, typer.Option(metavar="N", help=f"{SEEDS_HELP} The file's by default.")] = None,
) -> None:
    """Run a grid of environments, agents and seeds. Run it again to resume."""
    from rsma_agents.experiments.commands.sweep import run_sweep

    if run_sweep(
        file,
        out,
        scheduler,
        jobs,
        overwrite,
        table=table,
        baseline=baseline,
        by=by or (),
        metrics=metrics or (),
        seeds=seeds,
    ):
        raise typer.Exit(FAILED)
