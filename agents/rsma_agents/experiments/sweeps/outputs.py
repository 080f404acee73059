"""A sweep's summary, running means and plots, from its results alone."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from rsma_agents.experiments import storage
from rsma_agents.experiments.plots import MAX_LINES, line_figure, save_figure
from rsma_agents.experiments.results import Context, by_episode
from rsma_agents.experiments.summary import ci95, overspends, running_table
from rsma_gym import Family

_MAX_PAGES = 6


def output_names(family: Family) -> list[str]:
    """Every file that `write_outputs` may write."""
    plots = [_plot_name(metric, page) for metric in _headings(family) for page in range(_MAX_PAGES)]
    return ["summary.csv", "curves.csv", *plots]


def write_outputs(results: pd.DataFrame, curves: Iterable[pd.DataFrame] | None, folder: Path) -> None:
    """`results` has at least one row. `curves` gives one configuration at a time, so that memory stays flat."""
    context = Context.of(results)
    headings = {key: heading for key, heading in _headings(context.family).items() if key in context.metrics}
    if curves is not None:
        storage.write_csv(folder / "curves.csv", _running_means(curves, context, list(headings)))
    summary = _summarize(by_episode(results), context)
    storage.write_csv(folder / "summary.csv", summary)
    _plot(summary, context, headings, folder)


def _headings(family: Family) -> dict[str, str]:
    headlines = [family.reward, *(metric for metric in family.metrics if metric.headline)]
    return {metric.key: metric.heading for metric in headlines} | {"regret": "regret"}


def _running_means(curves: Iterable[pd.DataFrame], context: Context, metrics: list[str]) -> Iterator[pd.DataFrame]:
    for part in curves:
        table = running_table(part, metrics).drop(columns="agent")
        yield pd.DataFrame(part[context.configuration].iloc[0].to_dict(), table.index).join(table)


def _summarize(results: pd.DataFrame, context: Context) -> pd.DataFrame:
    rows = []
    for _, table in results.groupby(context.configuration, sort=False, dropna=False):
        row = table[context.configuration].iloc[0].to_dict() | {"seeds": len(table)}
        for metric in Context.of(results).metrics:
            row |= {f"{metric}_mean": table[metric].mean(), f"{metric}_ci95": ci95(table[metric].std(), len(table))}
        if constraint := context.family.constraint:
            row["overspends"] = overspends(row[f"{constraint.key}_mean"], table["budget"].mean())
        rows.append(row)
    return pd.DataFrame(rows)


def _plot(summary: pd.DataFrame, context: Context, headings: dict[str, str], out: Path) -> None:
    """Each metric against the first swept argument, with a line for each agent and value of the others."""
    swept = context.swept
    x_name, names, levels = (swept[0], summary["agent"], summary.iloc[:0]) if swept else _agent_axis(summary, context)
    for other in swept[1:]:
        names = names + f", {other}=" + summary[other].astype(str)
    on_axis = summary.dropna(subset=x_name)
    if not pd.api.types.is_numeric_dtype(on_axis[x_name]) or pd.api.types.is_bool_dtype(on_axis[x_name]):
        on_axis = on_axis.astype({x_name: str})
    else:
        on_axis = on_axis.sort_values(x_name, kind="stable")
    groups = list(on_axis.groupby(names, sort=False))
    for metric, y_label in headings.items():
        mean, interval = f"{metric}_mean", f"{metric}_ci95"
        references = dict(zip(levels["agent"], levels[mean], strict=True))
        for page, first in enumerate(range(0, min(len(groups), _MAX_PAGES * MAX_LINES), MAX_LINES)):
            lines = {
                name: (rows[x_name], rows[mean], rows[interval]) for name, rows in groups[first : first + MAX_LINES]
            }
            figure = line_figure(
                lines, x_name.removeprefix("agent_"), y_label, title=context.env_id, references=references
            )
            save_figure(figure, out / _plot_name(metric, page))


def _plot_name(metric: str, page: int) -> str:
    return f"{metric}-{page + 1}.png" if page else f"{metric}.png"


def _agent_axis(summary: pd.DataFrame, context: Context) -> tuple[str, pd.Series, pd.DataFrame]:
    """With no env argument swept: the x column, each row's line, and the rows that are drawn as levels."""
    if not context.agent_swept:
        return "agent", summary["agent"], summary.iloc[:0]
    column = context.agent_swept[0]
    setting = rf",{column.removeprefix('agent_')}=.*?(?=,\w+=|$)"
    return column, summary["agent"].str.replace(setting, "", regex=True), summary[summary[column].isna()]
