"""Learning curves as a plot."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.ticker import EngFormatter

from rsma_agents.core.intervals import estimate
from rsma_agents.core.measures import marked_label, overspends
from rsma_agents.experiments.output.plots import MAX_LINES, Labels, mean_figure, save_plot
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.results.learning import learning_table
from rsma_agents.experiments.running.validation import OVERSPEND

STEM = "learning"
_MARGIN = 0.1


def save_learning(context: Context, folder: Path, stem: str = STEM) -> None:
    """The plot of the learners among some results, if there are any."""
    if context.learning:
        save_curves(context.learning, captions.metric_of(context, "reward").heading, context.env_id, folder, stem)


def save_curves(rows: Sequence[Mapping[str, Any]], reward: str, title: str, folder: Path, stem: str) -> None:
    """Each learner's validation reward over its steps, with a band over its runs, and each other agent's as a level."""
    table = learning_table(rows)
    curves, others = table[table["step"].notna()], table[table["step"].isna()]
    lines = {str(agent): _line(own) for agent, own in curves.groupby("agent", sort=False)}
    levels = {
        marked_label(str(agent), _overspends(own)): own["reward"].mean()
        for agent, own in others.groupby("agent", sort=False)
    }
    caption = "The reward on validation episodes, which no training and no test plays."
    if curves["run"].nunique() > 1:
        caption += " A line is the mean over a learner's runs, and its band their 95% interval."
    if len(lines) > MAX_LINES:
        caption += f" These are the first {MAX_LINES} of {len(lines)} learners."
    labels = Labels("training step", f"validation {reward}", title, caption)
    shown = dict(list(lines.items())[:MAX_LINES])
    figure = mean_figure(shown, labels, levels)
    (axes,) = figure.axes
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    means = pd.concat([*(line["mean"] for line in shown.values()), pd.Series(levels, dtype=float)])
    if margin := _MARGIN * (means.max() - means.min()):  # the band of a few untrained networks can be far wider
        axes.set_yscale("linear")
        axes.set_ylim(means.min() - margin, means.max() + margin)
    save_plot(figure, folder, stem)


def _line(checks: pd.DataFrame) -> pd.DataFrame:
    """Runs are matched by the number of the check, since their steps may differ."""
    groups = [own for _, own in checks.groupby(checks.groupby("run").cumcount())]
    points = [(*estimate(own["reward"])[:2], _overspends(own)) for own in groups]
    return pd.DataFrame(points, [own["step"].mean() for own in groups], ["mean", "ci95", "overspends"])


def _overspends(checks: pd.DataFrame) -> bool:
    return OVERSPEND in checks and overspends(1 + checks[OVERSPEND].mean(), 1)
