"""The `rsma-gym` command. Each subcommand imports its own machinery, so that the others start quickly."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import rsma_gym
from rsma_agents.cli import benchmark, compare, listing, render, reproduce, sweep, train
from rsma_agents.cli.errors import INTERRUPTED, report
from rsma_gym.numerics import compiling

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.command("list")(listing.list_all)
for command in (compare.compare, sweep.sweep, benchmark.benchmark, train.train, render.render, reproduce.reproduce):
    app.command()(command)


@app.callback(invoke_without_command=True)
def overview(
    context: typer.Context, version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False
) -> None:
    """Compare, train and draw agents for rate-splitting radio and 360° video streaming."""
    if version or context.invoked_subcommand is None:
        print(rsma_gym.__version__ if version else context.get_help())
        raise typer.Exit


def _say_compiling() -> None:
    print("Compiling the code that this command needs. That can take a minute, but only this once.", file=sys.stderr)


def main(argv: list[str] | None = None) -> None:
    """A mistake in how the command was used gives one line and exit status 2, and a bug its traceback and 1."""
    sys.path.append(str(Path.cwd()))  # so that my_module:MyAgent finds ./my_module.py
    warnings.formatwarning = lambda message, *_: f"rsma-gym: warning: {message}\n"
    if isinstance(sys.stdout, io.TextIOWrapper):  # an encoding such as Windows's cp1252 lacks Greek letters
        sys.stdout.reconfigure(errors="backslashreplace")
    if sys.stderr.isatty():  # where a progress bar would stand still
        compiling.listeners[:] = [_say_compiling]
    try:
        status = app(argv, prog_name="rsma-gym", standalone_mode=False)
    except (typer.Abort, KeyboardInterrupt):
        status = INTERRUPTED
    except (Exception, SystemExit) as error:
        status = report(error)
    sys.exit(status)
