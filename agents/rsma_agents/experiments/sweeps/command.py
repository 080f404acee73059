"""`rsma-gym sweep`: from a TOML file to a tidy table, a summary and plots."""

import sys
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import pandas as pd

from rsma_agents.experiments import storage
from rsma_agents.experiments.evaluation import curve_table, metric_table
from rsma_agents.experiments.plots import AXIS_LABELS, MAX_LINES, line_figure, save_figure
from rsma_agents.experiments.summary import ci95, overspends, running_table
from rsma_agents.experiments.sweeps.grid import Case, Player, Sweep
from rsma_agents.experiments.sweeps.pools import open_pool
from rsma_agents.experiments.sweeps.runner import execute
from rsma_agents.experiments.sweeps.store import RunStore

_MAX_PAGES = 6


def run_sweep(
    file: str | Path, out: str | Path, scheduler: str | None = None, n_jobs: int | None = None, overwrite: bool = False
) -> int:
    """Run what `out` lacks of the sweep in `file`, write its outputs there, and return how many runs failed."""
    sweep, out = Sweep.read(Path(file)), Path(out)
    plots = [_plot_name(metric, page) for metric in AXIS_LABELS[sweep.kind] for page in range(_MAX_PAGES)]
    with closing(open_pool(scheduler, n_jobs)) as pool:
        tables = ["results.csv", "summary.csv", "curves.csv", "failures.csv"]
        storage.claim_folder(out, sweep.settings(), tables + plots, overwrite)
        with closing(RunStore(out)) as store:
            failures = execute(sweep, store, pool, f"{sweep.spec.id} runs")
            storage.write_csv(out / "results.csv", results(sweep, store))
            if sweep.curves:
                storage.write_csv(out / "curves.csv", _running_means(sweep, store))
            summary = _summarize(sweep, store)
    storage.write_csv(out / "summary.csv", summary)
    if len(summary):
        _plot(sweep, summary, out)

    (out / "failures.csv").unlink(missing_ok=True)
    if failures:
        storage.write_csv(out / "failures.csv", pd.DataFrame(failures))
        first = ", ".join(f"{name}={value}" for name, value in failures[0].items())
        print(f"{len(failures)} runs failed, listed in {out / 'failures.csv'}. The first: {first}", file=sys.stderr)
    print(f"{sweep.n_runs - len(failures):,} runs are in {out / 'results.csv'}.")
    return len(failures)


def results(sweep: Sweep, store: RunStore, with_curves: bool = False) -> Iterator[pd.DataFrame]:
    """The tidy table, or the per-slot one, a configuration at a time so that memory stays flat."""
    for case, player, table in _tables(sweep, store, with_curves):
        yield _described(sweep, case, player, table)


def _tables(sweep: Sweep, store: RunStore, with_curves: bool) -> Iterator[tuple[Case, Player, pd.DataFrame]]:
    for case in sweep.cases:
        for player in sweep.players:
            if episodes := list(store.episodes(sweep.key(case, player), player.label, sweep.seeds, with_curves)):
                yield case, player, curve_table(episodes) if with_curves else metric_table(episodes)


def _described(sweep: Sweep, case: Case, player: Player, table: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(_description(sweep, case, player), table.index).join(table.drop(columns="agent"))


def _description(sweep: Sweep, case: Case, player: Player) -> dict[str, Any]:
    """The columns that name a configuration. An agent's swept arguments start with `agent_`."""
    arguments = {f"agent_{name}": player.point.get(name) for each in sweep.players for name in each.point}
    columns = {"env": sweep.spec.id} | case.point | {"agent": player.label} | arguments
    return {name: str(value) if isinstance(value, list | dict) else value for name, value in columns.items()}


def _running_means(sweep: Sweep, store: RunStore) -> Iterator[pd.DataFrame]:
    for case, player, curves in _tables(sweep, store, with_curves=True):
        yield _described(sweep, case, player, running_table(curves, sweep.metrics))


def _summarize(sweep: Sweep, store: RunStore) -> pd.DataFrame:
    rows = []
    for case, player, table in _tables(sweep, store, with_curves=False):
        row = _description(sweep, case, player) | {"seeds": len(table)}
        for metric in sweep.metrics:
            row |= {f"{metric}_mean": table[metric].mean(), f"{metric}_ci95": ci95(table[metric].std(), len(table))}
        if sweep.kind == "precoding":
            row["overspends"] = overspends(row["power_mean"], case.settings["arguments"]["power_budget"])
        rows.append(row)
    return pd.DataFrame(rows)


def _plot(sweep: Sweep, summary: pd.DataFrame, out: Path) -> None:
    """Each metric against the first swept argument, with a line for each agent and value of the others."""
    swept = list(sweep.cases[0].point)
    x_name, names, levels = (swept[0], summary["agent"], summary.iloc[:0]) if swept else _agent_axis(sweep, summary)
    for other in swept[1:]:
        names = names + f", {other}=" + summary[other].astype(str)
    on_axis = summary.dropna(subset=x_name)
    if not pd.api.types.is_numeric_dtype(on_axis[x_name]) or pd.api.types.is_bool_dtype(on_axis[x_name]):
        on_axis = on_axis.astype({x_name: str})
    else:
        on_axis = on_axis.sort_values(x_name, kind="stable")
    groups = list(on_axis.groupby(names, sort=False))
    for metric in sweep.metrics:
        mean, interval = f"{metric}_mean", f"{metric}_ci95"
        references = dict(zip(levels["agent"], levels[mean], strict=True))
        for page, first in enumerate(range(0, min(len(groups), _MAX_PAGES * MAX_LINES), MAX_LINES)):
            lines = {
                name: (rows[x_name], rows[mean], rows[interval]) for name, rows in groups[first : first + MAX_LINES]
            }
            y_label = AXIS_LABELS[sweep.kind][metric]
            figure = line_figure(
                lines, x_name.removeprefix("agent_"), y_label, title=sweep.spec.id, references=references
            )
            save_figure(figure, out / _plot_name(metric, page))


def _plot_name(metric: str, page: int) -> str:
    return f"{metric}-{page + 1}.png" if page else f"{metric}.png"


def _agent_axis(sweep: Sweep, summary: pd.DataFrame) -> tuple[str, pd.Series, pd.DataFrame]:
    """With no env argument swept: the x column, each row's line, and the rows that are drawn as levels."""
    argument = next((name for player in sweep.players for name in player.point), None)
    if argument is None:
        return "agent", summary["agent"], summary.iloc[:0]
    lines = {
        player.label: ",".join([player.name, *(f"{k}={v}" for k, v in player.point.items() if k != argument)])
        for player in sweep.players
    }
    column = f"agent_{argument}"
    return column, summary["agent"].map(lines), summary[summary[column].isna()]
