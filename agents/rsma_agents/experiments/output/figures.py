"""A comparison's plots, each with the CSV file of what it shows."""

import os
from collections.abc import Sequence
from pathlib import Path

import pandas as pd
from matplotlib.figure import Figure

from rsma_agents.core.measures import marked_label
from rsma_agents.experiments.output import learning
from rsma_agents.experiments.output.plots import Labels, cdf_figure, figure_files, mean_figure, save_plot
from rsma_agents.experiments.output.tables.formats import described
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context, by_episode
from rsma_agents.experiments.results.learning import learning_table
from rsma_agents.experiments.results.summary import as_line, flat_summary, group_columns, over_budget, running_table
from rsma_agents.experiments.saved import files
from rsma_agents.experiments.saved.loading import LEARNING
from rsma_gym import Family
from rsma_gym.core import InputError


def output_names(family: Family) -> list[str]:
    """Every file that `save_figures` may write."""
    plots = figure_files([*captions.headline_keys(family), "cdf", "breakdown", learning.STEM])
    return ["summary.csv", "curves.csv", "cdf.csv", "breakdown.csv", *plots]


def save_figures(
    results: pd.DataFrame,
    curves: pd.DataFrame | None,
    folder: str | os.PathLike[str],
    *,
    by: str | Sequence[str] = (),
    baseline: str | None = None,
) -> None:
    """Write the plots and summaries of `rsma-gym compare --out`, in place of any of the same names.

    Args:
        results: A table from `evaluate`.
        curves: Its table by slot, from `curves=True`. Without it, a metric's plot shows each agent's mean.
        folder: Where to write. It is made if need be.
        by: Columns to break the reward down by, in a further plot.
        baseline: The agent that the summaries take differences from. By default the first.
    """
    context, folder = Context.of(results), Path(folder)
    if context.swept:
        raise InputError(f"these results sweep {context.swept[0]}, and rsma-gym sweep draws those; give one evaluation")
    flat, groups = flat_summary(results, baseline=baseline), group_columns(results, by)
    folder.mkdir(parents=True, exist_ok=True)
    files.write_csv(folder / "summary.csv", described(results, flat, baseline))
    running = None
    if curves is not None:
        running = _running(results, curves)
        files.write_csv(folder / "curves.csv", running)
    for key in captions.headline_keys(context.family):
        if f"{key}_mean" in flat:
            save_plot(_metric_figure(results, flat, running, key), folder, key)
    _save_cdf(results, flat, folder)
    if context.learning:
        files.write_csv(folder / LEARNING, learning_table(context.learning))
        learning.save_learning(context, folder)
    if groups:
        parts = flat_summary(results, groups, baseline)
        files.write_csv(folder / "breakdown.csv", described(results, parts, baseline))
        save_plot(_breakdown_figure(results, parts, groups), folder, "breakdown")


def _running(results: pd.DataFrame, curves: pd.DataFrame) -> pd.DataFrame:
    context = Context.of(results)
    metrics = [captions.metric_of(context, key) for key in captions.headline_keys(context.family)]
    tables = {
        agent: running_table(own, results[results["agent"] == agent], metrics)
        for agent, own in curves.groupby("agent", sort=False)
    }
    return pd.concat(tables, names=["agent"]).reset_index("agent")


def _legend(flat: pd.DataFrame) -> dict[str, str]:
    return dict(zip(flat["agent"], map(marked_label, flat["agent"], over_budget(flat)), strict=True))


def _metric_figure(results: pd.DataFrame, flat: pd.DataFrame, running: pd.DataFrame | None, key: str) -> Figure:
    context = Context.of(results)
    heading, levels = captions.metric_of(context, key).heading, captions.budget_level(context, key)
    caption = " ".join([captions.figure_caption(results, flat), *captions.missing_notes(results, [key])])
    if key == "regret":
        caption += f" {captions.regret_note(results)}"
    if running is None or f"{key}_mean" not in running:
        lines = {agent: as_line(row, "agent", key) for agent, row in flat.groupby("agent", sort=False)}
        return mean_figure(lines, Labels("", heading, context.env_id, caption), levels)
    legend, steps = _legend(flat), running.assign(slot=running["slot"] + 1)
    lines = {legend[agent]: as_line(rows, "slot", key) for agent, rows in steps.groupby("agent", sort=False)}
    labels = Labels(context.family.step_name, f"time-averaged {heading}", context.env_id, caption)
    return mean_figure(lines, labels, levels)


def _save_cdf(results: pd.DataFrame, flat: pd.DataFrame, folder: Path) -> None:
    context, episodes = Context.of(results), by_episode(results).filter(["agent", "run", "seed", "reward"])
    episodes = episodes.assign(share=episodes.groupby("agent")["reward"].rank(method="max", pct=True))
    groups, legend = episodes.groupby("agent", sort=False), _legend(flat)
    files.write_csv(folder / "cdf.csv", (rows.sort_values("reward") for _, rows in groups))
    x_label = f"an episode's {captions.metric_of(context, 'reward').heading}"
    labels = Labels(
        x_label, "share of episodes at or below", context.env_id, captions.setting(results, intervals=False)
    )
    save_plot(cdf_figure({legend[agent]: rows["reward"].dropna() for agent, rows in groups}, labels), folder, "cdf")


def _breakdown_figure(results: pd.DataFrame, parts: pd.DataFrame, groups: list[str]) -> Figure:
    context = Context.of(results)
    named = parts.assign(part=parts[groups].astype("string").fillna("none").agg(", ".join, axis=1))
    lines = {agent: as_line(rows, "part", "reward") for agent, rows in named.groupby("agent", sort=False)}
    heading, caption = captions.metric_of(context, "reward").heading, captions.figure_caption(results, parts)
    return mean_figure(lines, Labels(", ".join(groups), heading, context.env_id, caption))
