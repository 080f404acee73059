"""`rsma-gym compare`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import AGENT_HELP, EnvId, EnvSettings, Jobs, Overwrite
from rsma_agents.core.parsing import parse_settings


def compare(
    env_id: EnvId = "RSMA-PBR-v0",
    agent: Annotated[list[str] | None, typer.Option(help=f"{AGENT_HELP} Repeatable; all by default.")] = None,
    env: EnvSettings = None,
    seeds: Annotated[int, typer.Option(min=1, help="Run seeds 0 to N − 1.")] = 30,
    vary_scenario: Annotated[bool, typer.Option("--vary-scenario", help="A new codebook and users per seed.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save CSVs, the settings and plots.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare agents on paired seeds."""
    from rsma_agents.experiments.comparison import Comparison

    # Whatever a user's agent prints must not end up in the JSON.
    with redirect_stdout(sys.stderr):
        comparison = Comparison(
            env_id,
            agent or None,
            parse_settings(env or []),
            seeds,
            vary_scenario=vary_scenario,
            n_jobs=jobs,
            out=out,
            overwrite=overwrite,
        )
    if as_json:
        print(json.dumps(comparison.as_json()))
    else:
        comparison.show()
