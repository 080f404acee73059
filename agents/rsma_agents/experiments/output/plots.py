"""Plots with 95% intervals, in one style. Nothing here needs a display."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import matplotlib
import numpy as np
import numpy.typing as npt
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullLocator

from rsma_agents.experiments.saved.files import atomic

# Okabe and Ito's colour-blind-safe hues without the yellow, then seven more.
_COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000",
    "#7B3294", "#8C6D31", "#888888", "#B2182B", "#999933", "#332288", "#44AA99",
)  # fmt: skip
MAX_LINES = len(_COLOURS)
SUFFIXES = (".png", ".pdf")
_DASHES = ("-", "--", "-.")
_MARKERS = "osD^vP*X"
_MOST_MARKERS, _MOST_TICKS, _LONGEST_TICK, _LEVEL_TICKS = 30, 10, 30, 40  # the last two in characters
_WIDTH_IN, _HEIGHT_IN = 7.0, 3.8
_CAPTION_WIDTH, _CAPTION_LINE_IN, _LEGEND_WIDTH = 130, 0.12, 32
_LOG_MARGIN = 3.2  # on each side, so that even one value has two ticks around it
_LOG_SPAN_X, _LOG_SPAN_Y = 8, 100  # the least ratio of largest to smallest value that a logarithmic axis is for
_ONE_TICK_A_DECADE_SPAN = 100  # from this ratio on, the labels of two ticks a decade could collide


class Labels(NamedTuple):
    """A figure's words. The caption says what was run and what the intervals cover."""

    x: str
    y: str
    title: str = ""
    caption: str = ""


def mean_figure(
    lines: Mapping[str, pd.DataFrame],
    labels: Labels,
    levels: Mapping[str, float] | None = None,
    log_y: bool = False,
    log_x: bool = False,
) -> Figure:
    """Means against x, and `levels` as horizontal lines.

    Each line has the columns `mean` and `ci95`, and is indexed by x, in numbers or in words. Points that are true
    in a column `overspends` get a ring. A mean or a level that is missing is not drawn.
    """
    figure, axes = _frame(labels)
    levels = {label: level for label, level in (levels or {}).items() if not np.isnan(level)}
    xs = list(dict.fromkeys(x for line in lines.values() for x in line.index))
    categories = xs if any(isinstance(x, str) for x in xs) else []
    legend: list[tuple[str, Artist]] = []
    for n, (label, line) in enumerate(lines.items()):
        x = line.index.to_numpy()
        if categories:
            shift = (n - (len(lines) - 1) / 2) * 0.6 / len(lines) if len(x) > 1 else 0
            x = pd.Index(categories).get_indexer(x) + shift
        legend.append((label, _draw(axes, n, x, line, joined=not categories and len(x) > 1)))
    for n, (label, level) in enumerate(levels.items()):
        colour = _COLOURS[(len(lines) + n - 1) % MAX_LINES] if n else "0.25"
        legend.append((label, axes.axhline(level, color=colour, ls=":", lw=1.3)))
    if any("overspends" in line and line["overspends"].any() for line in lines.values()):
        legend.append(("over budget", _ring(axes, [], [], "0.25")))

    if categories:
        _name_ticks(axes, categories)
    elif log_x:
        axes.set_xscale("log")
        if xs:
            axes.set_xlim(min(xs) / _LOG_MARGIN, max(xs) * _LOG_MARGIN)
        ticks = LogLocator(subs=(1,) if _spans(xs, _ONE_TICK_A_DECADE_SPAN) else (1, 3))
        axes.xaxis.set(major_locator=ticks, major_formatter="{x:,.10g}", minor_locator=NullLocator())
    else:
        _scale_x(axes, xs)
    lows = np.concatenate([*(line["mean"] - line["ci95"].fillna(0) for line in lines.values()), [*levels.values()]])
    axes.set_yscale("log" if log_y or _spans(lows, _LOG_SPAN_Y) else "linear")
    _add_legend(figure, legend)
    return figure


def cdf_figure(samples: Mapping[str, pd.Series], labels: Labels) -> Figure:
    """For each label, the share of its samples that are at most x."""
    figure, axes = _frame(labels)
    legend = [
        (label, axes.ecdf(values, color=_COLOURS[n % MAX_LINES], ls=_DASHES[n % len(_DASHES)], lw=1.4))
        for n, (label, values) in enumerate(samples.items())
    ]
    axes.set_xscale("log" if _spans(np.concatenate(list(samples.values())), _LOG_SPAN_Y) else "linear")
    axes.set_ylim(-0.02, 1.02)
    _add_legend(figure, legend)
    return figure


def figure_files(stems: Iterable[str]) -> list[str]:
    """The names of the files that `save_plot` writes."""
    return [stem + suffix for stem in stems for suffix in SUFFIXES]


def save_plot(figure: Figure, folder: Path, stem: str) -> None:
    """As PNG and as PDF. Publishers refuse Matplotlib's default Type 3 fonts, and a date would make reruns differ."""
    for suffix in SUFFIXES:
        with atomic(folder / (stem + suffix)) as scratch, matplotlib.rc_context({"pdf.fonttype": 42}):
            figure.savefig(scratch, dpi=200, metadata={"CreationDate": None})
        figure.set_layout_engine("none")  # the layout is half the work, and holds for the next format too


def _frame(labels: Labels) -> tuple[Figure, Axes]:
    caption = textwrap.wrap(labels.caption, _CAPTION_WIDTH)
    height = _HEIGHT_IN + _CAPTION_LINE_IN * len(caption)
    figure = Figure(figsize=(_WIDTH_IN, height), layout="constrained")
    axes = figure.subplots()
    axes.set(xlabel=_literal(labels.x), ylabel=_literal(labels.y), title=_literal(labels.title))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    if caption:
        figure.supxlabel(_literal("\n".join(caption)), x=0.01, ha="left", fontsize=7, color="0.3")
    return figure, axes


def _draw(axes: Axes, n: int, x: np.ndarray, line: pd.DataFrame, joined: bool) -> Artist:
    mean, interval = line["mean"].to_numpy(float), line["ci95"].to_numpy(float)
    colour, marker = _COLOURS[n % MAX_LINES], _MARKERS[n % len(_MARKERS)]
    if "overspends" in line:
        _ring(axes, x[line["overspends"]], mean[line["overspends"]], colour)
    if not joined:
        return axes.errorbar(x, mean, interval, fmt=marker, color=colour, ms=5, capsize=3).lines[0]
    axes.fill_between(x, mean - interval, mean + interval, color=colour, alpha=0.15, lw=0)
    marker = marker if len(x) <= _MOST_MARKERS else ""
    return axes.plot(x, mean, _DASHES[n % len(_DASHES)], color=colour, marker=marker, ms=4, lw=1.4)[0]


def _ring(axes: Axes, x: npt.ArrayLike, y: npt.ArrayLike, colour: str) -> Artist:
    return axes.scatter(x, y, s=120, facecolors="none", edgecolors=colour, linewidths=1.4)


def _name_ticks(axes: Axes, categories: Sequence[object]) -> None:
    names = [_literal(str(each)[-_LONGEST_TICK:]) for each in categories]
    slanted = sum(map(len, names)) > _LEVEL_TICKS
    axes.set_xticks(range(len(names)), names, rotation=30 * slanted, ha="right" if slanted else "center")
    axes.set_xlim(-0.5, len(names) - 0.5)


def _scale_x(axes: Axes, xs: Sequence[float]) -> None:
    """Logarithmic if the values are more evenly spaced that way, as 1, 10, 100 are."""
    values = np.sort(xs)
    if len(values) > 2 and _spans(values, _LOG_SPAN_X) and _unevenness(np.log(values)) < _unevenness(values):
        axes.set_xscale("log")
        if len(values) <= _MOST_TICKS:
            axes.set_xticks(values, [f"{value:g}" for value in values])
            axes.xaxis.set_minor_locator(NullLocator())
    elif np.all(np.mod(values[np.isfinite(values)], 1) == 0):
        axes.locator_params("x", integer=True)


def _spans(values: npt.ArrayLike, ratio: float) -> bool:
    finite = np.asarray(values, float)[np.isfinite(values)]
    return len(finite) > 0 and bool(0 < ratio * finite.min() <= finite.max())


def _unevenness(ascending: np.ndarray) -> float:
    steps = np.diff(ascending[np.isfinite(ascending)])
    return float(steps.std() / steps.mean())


def _add_legend(figure: Figure, entries: Sequence[tuple[str, Artist]]) -> None:
    # A long name breaks between its arguments.
    labels = [re.sub(r",(?=\S)", ", ", label) if len(label) > _LEGEND_WIDTH else label for label, _ in entries]
    texts = [_literal(textwrap.fill(label, _LEGEND_WIDTH)) for label in labels]
    figure.legend([handle for _, handle in entries], texts, loc="outside right upper", frameon=False, fontsize=9)


def _literal(text: str) -> str:
    """A user's text, safe from Matplotlib's mathematics."""
    return text.replace("$", r"\$")
