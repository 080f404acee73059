"""`rsma-gym reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import Jobs, OutFolder, Overwrite, Scheduler


def reproduce(
    out: OutFolder,
    figure: Annotated[list[str] | None, typer.Option(metavar="N", help="2 to 13, or a name. Repeatable.")] = None,
    quick: Annotated[bool, typer.Option("--quick", help="3 seeds in place of 30.")] = False,
    salient360: Annotated[Path | None, typer.Option(metavar="DIR", help="Use these recorded viewers.")] = None,
    guo2020: Annotated[Path | None, typer.Option(metavar="FILE", help="Use these channels of a surface.")] = None,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Redo the papers' experiments, and judge each claim in an HTML report."""
    from rsma_agents.experiments.commands.reproduce.command import reproduce

    data = {name: path for name, path in {"salient360": salient360, "guo2020": guo2020}.items() if path}
    print(reproduce(out, figure or (), quick, data, scheduler, jobs, overwrite).summary())
