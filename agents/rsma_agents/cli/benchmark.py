"""`rsma-gym benchmark`."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import AGENT_HELP, Jobs, OutFolder, Overwrite, Scheduler, TableFormat


def benchmark(
    env_ids: Annotated[list[str] | None, typer.Argument(metavar="[ENV_ID]...", help="All by default.")] = None,
    agent: Annotated[
        list[str] | None, typer.Option(help=f"{AGENT_HELP} Repeatable; all, the default, is every built-in agent.")
    ] = None,
    learning: Annotated[
        bool, typer.Option("--learning", help="Play only what a learner's learning score needs, and print that.")
    ] = False,
    out: OutFolder = Path("benchmark"),
    table: TableFormat = None,
    quick: Annotated[bool, typer.Option("--quick", help="A trial on 3 seeds, which is not the protocol.")] = False,
    scheduler: Scheduler = None,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Score agents from 0 to 1 by one fixed protocol, and write a leaderboard. Run it again to resume."""
    from rsma_agents.experiments.commands.benchmark.command import PAGE, run_benchmark

    with redirect_stdout(sys.stderr):  # whatever a user's agent prints must not end up in the table
        board = run_benchmark(
            out,
            env_ids or (),
            agent or (),
            learning=learning,
            quick=quick,
            scheduler=scheduler,
            n_jobs=jobs,
            overwrite=overwrite,
        )
        print(f"The leaderboard is {out / PAGE}.")
    written = board.learning_written if learning else board.written
    print(written(table or "text"), end="")
