"""`rsma-gym sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import Jobs, OutFolder, Overwrite, Scheduler


def sweep(
    file: Annotated[Path, typer.Argument(metavar="FILE.toml", help="The grid; see docs/experiments.md.")],
    out: OutFolder,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a grid of environments, agents and seeds. Run it again to resume."""
    from rsma_agents.experiments.sweeps import run_sweep

    if run_sweep(file, out, scheduler, jobs, overwrite):
        raise typer.Exit(1)
