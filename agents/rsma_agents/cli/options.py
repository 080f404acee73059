"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Literal

import typer

AGENT_HELP = "NAME[,key=value...], where NAME is built in, a learner such as ppo, my_module:MyAgent or sb3:FILE."
SEEDS_HELP = "This many seeds from 0, or a range such as 1000-1029."

EnvId = Annotated[str, typer.Argument(metavar="ENV_ID", help="An id from `rsma-gym list`, or my_module:My-v0.")]
EnvSettings = Annotated[
    list[str] | None, typer.Option("--env", metavar="KEY=VALUE", help="An argument of the environment. Repeatable.")
]
Jobs = Annotated[int | None, typer.Option("--jobs", min=1, help="Worker processes; all cores by default.")]
OutFolder = Annotated[Path, typer.Option("--out", metavar="DIR", help="Where results go, and resume from.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Seed = Annotated[int, typer.Option(min=0, max=2**31)]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace what is already at --out.")]

TableFormat = Annotated[
    Literal["text", "latex", "markdown", "csv"] | None, typer.Option("--table", help="Print the table in this format.")
]
Baseline = Annotated[
    str | None, typer.Option(metavar="AGENT", help="Take differences from this agent; the first by default.")
]
By = Annotated[
    list[str] | None, typer.Option(metavar="COLUMN", help="Break the table down, such as by video. Repeatable.")
]
Metrics = Annotated[
    list[str] | None, typer.Option("--metric", metavar="NAME", help="A metric to show, or all. Repeatable.")
]
