"""`rsma-gym compare`."""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import (
    AGENT_HELP,
    SEEDS_HELP,
    Baseline,
    By,
    EnvId,
    EnvSettings,
    Jobs,
    Metrics,
    Overwrite,
    TableFormat,
)
from rsma_agents.core.parsing import parse_settings
from rsma_gym.core import InputError


def compare(
    env_id: EnvId = "RSMA-PBR-v0",
    agent: Annotated[list[str] | None, typer.Option(help=f"{AGENT_HELP} Repeatable; all by default.")] = None,
    env: EnvSettings = None,
    seeds: Annotated[str, typer.Option(metavar="N", help=SEEDS_HELP)] = "30",
    vary_scenario: Annotated[bool, typer.Option("--vary-scenario", help="Give each seed its own scenario.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Save tables, settings, plots and models.")] = None,
    table: TableFormat = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
    baseline: Baseline = None,
    by: By = None,
    metrics: Metrics = None,
    timing: Annotated[bool, typer.Option("--timing", help="Also show each agent's decision time.")] = False,
    jobs: Jobs = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare agents on paired seeds."""
    from rsma_agents.experiments.commands.compare import check_table_options, results_as_json, run_into
    from rsma_agents.experiments.commands.evaluate import run_plan
    from rsma_agents.experiments.output.tables.formats import tabulate
    from rsma_agents.experiments.planning.plan import plan_comparison

    if table and as_json:
        raise InputError(f"--json and --table {table} each say what to print; keep one")
    by, metrics, arguments = by or [], metrics or [], parse_settings(env or [])
    with redirect_stdout(sys.stderr):  # whatever a user's agent prints must not end up in the table or the JSON
        plan = plan_comparison(env_id, agent or None, seeds, arguments, vary_scenario=vary_scenario, curves=bool(out))
        check_table_options(plan, by, baseline, metrics)
        if out is None:
            results, _ = run_plan(plan, jobs, progress=True)
        else:
            results = run_into(out, plan, jobs, overwrite, by, baseline)
    if as_json:
        print(json.dumps(results_as_json(results, by, baseline, timing)))
    else:
        print(tabulate(results, table or "text", by=by, baseline=baseline, metrics=metrics, timing=timing), end="")
