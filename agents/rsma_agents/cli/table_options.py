"""The options that shape a table of results."""

from typing import Annotated, Literal

import typer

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
