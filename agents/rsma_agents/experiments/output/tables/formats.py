"""From results to a table in one of the formats."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path

import pandas as pd

from rsma_agents.experiments.output.tables import layout
from rsma_agents.experiments.output.tables.latex import as_latex
from rsma_agents.experiments.output.tables.model import Table
from rsma_agents.experiments.output.tables.text import as_markdown, as_text
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context, is_reference
from rsma_agents.experiments.results.summary import baseline_of, flat_summary, references_of, summarized_keys
from rsma_agents.experiments.saved import files
from rsma_agents.experiments.saved.loading import load_results
from rsma_gym.core import InputError, checks

_WRITERS: dict[str, Callable[[Table], str]] = {"text": as_text, "latex": as_latex, "markdown": as_markdown}
FORMATS = (*_WRITERS, "csv")


def tabulate(
    results: pd.DataFrame | str | os.PathLike[str],
    format: str = "text",
    *,
    by: str | Sequence[str] = (),
    baseline: str | None = None,
    metrics: str | Sequence[str] = (),
    timing: bool = False,
) -> str:
    """The table that `rsma-gym compare` prints.

    Args:
        results: A table from `evaluate`, several of them joined, or the folder that `compare` or `sweep` wrote.
        format: `"text"`, `"latex"`, `"markdown"` or `"csv"`. The last has every metric, with all its digits.
        by: Columns to break the rows down by, such as `"video"`.
        baseline: The agent that differences are taken from. By default the first.
        metrics: The metrics to show beside the reward, or `"all"`. By default the family's headline metrics.
        timing: Add each agent's decision time. Unlike the rest, it differs from run to run.
    """
    checks.choice("the table's format", format, FORMATS)
    rows = results if isinstance(results, pd.DataFrame) else load_results(Path(results))
    context, flat = Context.of(rows), flat_summary(rows, by, baseline)
    keys = layout.shown_keys(context.family, summarized_keys(flat), metrics)
    if timing and (untimed := [agent for agent in flat["agent"] if agent not in context.decision_seconds]):
        raise InputError(f"these results hold no decision times of {untimed[0]}; run it again, or leave timing out")
    if format == "csv":
        times = {"decision_seconds": flat["agent"].map(context.decision_seconds)} if timing else {}
        return files.csv_text(described(rows, flat, baseline).assign(**times))
    tables = [layout.comparison(rows, flat, keys, baseline_of(rows, baseline))]
    if timing:
        tables.append(layout.decision_times(context))
    return written(tables, format)


def written(tables: Sequence[Table], format: str) -> str:
    """Tables one after another, in a format other than CSV."""
    return "\n".join(map(_WRITERS[format], tables))


def described(results: pd.DataFrame, flat: pd.DataFrame, baseline: str | None) -> pd.DataFrame:
    """The `flat_summary` of `results` with the columns that make a CSV file of it stand alone."""
    context = Context.of(results)
    table = flat.assign(baseline=baseline_of(results, baseline), setting=captions.setting(results))
    table["is_reference"] = [is_reference(context, agent) for agent in table["agent"]]
    if notes := " ".join([*captions.missing_notes(results, summarized_keys(flat)), *captions.agent_notes(results)]):
        table["notes"] = notes
    if "env" not in table:
        table.insert(0, "env", context.env_id)
    arguments = results.drop_duplicates("agent").set_index("agent")
    for position, name in enumerate(context.agent_swept, table.columns.get_loc("agent") + 1):
        table.insert(position, name, table["agent"].map(arguments[name]))
    if "reference" not in results and "regret" in results:
        table["reference"] = context.reference
    elif "reference" not in table and "regret" in results:
        table["reference"] = references_of(results, flat)
    return table
