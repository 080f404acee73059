"""A sweep's summary, running means and plots, from its results alone."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from rsma_agents.core.measures import marked_label
from rsma_agents.experiments.output import learning
from rsma_agents.experiments.output.plots import MAX_LINES, Labels, figure_files, mean_figure, save_plot
from rsma_agents.experiments.output.tables.formats import described, tabulate
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.results.headings import argument_heading
from rsma_agents.experiments.results.summary import (
    as_line,
    baseline_of,
    flat_summary,
    group_columns,
    over_budget,
    running_table,
)
from rsma_agents.experiments.saved import files
from rsma_gym import Family

_MAX_PAGES = 6


def output_names(family: Family) -> list[str]:
    """Every file that `write_outputs` may write."""
    keys = [*captions.headline_keys(family), "difference"]
    plots = figure_files(_stem(key, page) for key in keys for page in range(_MAX_PAGES))
    return ["summary.csv", "curves.csv", "breakdown.csv", *plots, *figure_files([learning.STEM])]


def write_outputs(
    results: pd.DataFrame,
    curves: Iterable[pd.DataFrame] | None,
    folder: Path,
    table: str | None = None,
    baseline: str | None = None,
    by: Sequence[str] = (),
    metrics: Sequence[str] = (),
) -> str | None:
    """Write the files, and return the table if `table` names a format. The other options are `tabulate`'s.

    `results` has at least one row. `curves` gives one configuration at a time, so that memory stays flat.
    """
    text = tabulate(results, table, by=by, baseline=baseline, metrics=metrics) if table else None
    summary = described(results, flat_summary(results, baseline=baseline), baseline)
    files.write_csv(folder / "summary.csv", summary)
    if group_columns(results, by) != group_columns(results):
        files.write_csv(folder / "breakdown.csv", described(results, flat_summary(results, by, baseline), baseline))
    if curves is not None:
        files.write_csv(folder / "curves.csv", _running_means(results, curves))
    _plot(results, summary, baseline_of(results, baseline), folder)
    learning.save_learning(Context.of(results), folder)
    return text


def _running_means(results: pd.DataFrame, curves: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    context = Context.of(results)
    metrics = [captions.metric_of(context, key) for key in captions.headline_keys(context.family)]
    configurations = (~results.duplicated([*context.swept, "agent"])).cumsum()
    for part, (_, rows) in zip(curves, results.groupby(configurations.to_numpy()), strict=True):
        table = running_table(part, rows, metrics)
        yield pd.DataFrame(rows[context.configuration].iloc[0].to_dict(), table.index).join(table)


def _plot(results: pd.DataFrame, summary: pd.DataFrame, baseline: str, folder: Path) -> None:
    """Each headline metric and the paired difference, against the first argument that is swept."""
    context, caption = Context.of(results), captions.figure_caption(results, summary)
    x_name, on_axis, levels = _arrange(summary, context)
    if x_name in context.agent_swept:
        axis = argument_heading(x_name.removeprefix("agent_"))
    else:  # an env argument whose name a metric has too is the column env_NAME
        axis = argument_heading(x_name.removeprefix("env_"), context.family.argument_headings)
    for key in captions.headline_keys(context.family):
        if f"{key}_mean" in summary:
            notes = [captions.regret_note(results)] if key == "regret" else captions.missing_notes(results, [key])
            labels = Labels(axis, captions.metric_of(context, key).heading, context.env_id, " ".join([caption, *notes]))
            _save_pages(
                on_axis, x_name, key, labels, _levels(levels, key) | captions.budget_level(context, key), folder
            )
    if summary["agent"].nunique() > 1:
        heading = f"difference in {captions.metric_of(context, 'reward').heading}"
        labels = Labels(axis, heading, context.env_id, f"{caption} Differences are from {baseline}, seed by seed.")
        _save_pages(on_axis, x_name, "difference", labels, _levels(levels, "difference"), folder)


def _arrange(summary: pd.DataFrame, context: Context) -> tuple[str, pd.DataFrame, pd.DataFrame]:
    """The column on the x axis, the rows that have a place on it with the `line` of each, and those that have none.

    There is a line for each agent and value of the other swept arguments.
    """
    x_name = _x_column(summary, context)
    lines = _labels_without(summary, x_name) if x_name in context.agent_swept else summary["agent"]
    for other in context.swept:
        if other != x_name:
            lines = lines + f", {other}=" + summary[other].map(str)
    placed = summary[x_name].notna() | (x_name in context.swept)
    rows = summary.assign(line=lines)[placed]
    if pd.api.types.is_any_real_numeric_dtype(rows[x_name]) and rows[x_name].abs().lt(float("inf")).all():
        return x_name, rows.sort_values(x_name, kind="stable"), summary[~placed]
    return x_name, rows.assign(**{x_name: rows[x_name].map(str)}), summary[~placed]


def _x_column(summary: pd.DataFrame, context: Context) -> str:
    """The first argument that has several values: of the env, or else of one agent.

    If none has, it is the first of the env's, or else `agent`.
    """
    of_env = [name for name in context.swept if summary[name].nunique(dropna=False) > 1]
    of_agents = [
        name
        for name in context.agent_swept
        if summary[name].groupby(_labels_without(summary, name)).nunique().max() > 1
    ]
    return [*of_env, *of_agents, *context.swept, "agent"][0]


def _labels_without(summary: pd.DataFrame, column: str) -> pd.Series:
    """Each row's agent without the argument in `column`. For `agent_v`, `pbr,v=60` becomes `pbr`."""
    return summary["agent"].str.replace(rf",{column.removeprefix('agent_')}=.*?(?=,\w+=|$)", "", regex=True)


def _levels(rows: pd.DataFrame, key: str) -> dict[str, float]:
    return dict(zip(map(marked_label, rows["agent"], over_budget(rows)), rows[f"{key}_mean"], strict=True))


def _save_pages(
    rows: pd.DataFrame, x_name: str, key: str, labels: Labels, levels: dict[str, float], folder: Path
) -> None:
    lines = rows["line"].unique()
    for page, first in enumerate(range(0, min(len(lines), _MAX_PAGES * MAX_LINES), MAX_LINES)):
        names = lines[first : first + MAX_LINES]
        part = f" Lines {first + 1} to {first + len(names)} of {len(lines)}." if len(lines) > MAX_LINES else ""
        shown = {name: as_line(rows[rows["line"] == name], x_name, key) for name in names}
        save_plot(mean_figure(shown, labels._replace(caption=labels.caption + part), levels), folder, _stem(key, page))


def _stem(key: str, page: int) -> str:
    return f"{key}-{page + 1}" if page else key
