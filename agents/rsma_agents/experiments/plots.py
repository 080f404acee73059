"""Line plots with confidence bands, in one style. Nothing here needs a display."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from rsma_agents.experiments.storage import atomic

# Okabe and Ito's colour-blind-safe hues without the yellow, then four more.
_COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000",
    "#7B3294", "#8C6D31", "#888888", "#B2182B",
)  # fmt: skip
_DASHES = ("-", "--", "-.")
_MARKERS = "osD^vP*X"

AXIS_LABELS = {
    "precoding": {"reward": "sum-rate (bit/s/Hz)", "power": "power (W)", "regret": "regret (bit/s/Hz)"},
    "streaming": {"reward": "QoE", "waste": "waste", "regret": "regret"},
}


def literal(text: Any) -> str:
    """A user's text, safe from Matplotlib's mathematics."""
    return str(text).replace("$", r"\$")


def line_figure(
    lines: Mapping[str, tuple[Any, Any, Any]],
    x_label: str,
    y_label: str,
    *,
    title: str = "",
    references: Mapping[str, float] | None = None,
) -> Figure:
    """`lines` maps a label to (x, mean, ci95), and `references` a label to a horizontal line."""
    figure = Figure(figsize=(7.0, 3.8), layout="constrained")
    axes = figure.subplots()
    handles: list[Any] = []
    for n, (x, mean, interval) in enumerate(lines.values()):
        x, mean, interval = np.asarray(x), np.asarray(mean, float), np.asarray(interval, float)
        colour, marker = _COLOURS[n % len(_COLOURS)], _MARKERS[n % len(_MARKERS)] if len(x) <= 20 else ""
        handles += axes.plot(x, mean, _DASHES[n % len(_DASHES)], color=colour, marker=marker, ms=4, lw=1.4)
        if len(x) == 1 or x.dtype.kind not in "iuf":
            axes.errorbar(x, mean, interval, fmt="none", color=colour, capsize=3)
        else:
            axes.fill_between(x, mean - interval, mean + interval, color=colour, alpha=0.15, lw=0)
    references = references or {}
    handles += [axes.axhline(level, color="0.25", ls=":", lw=1.3) for level in references.values()]
    axes.set(xlabel=literal(x_label), ylabel=literal(y_label), title=literal(title))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(handles, map(literal, [*lines, *references]), loc="outside right center", frameon=False, fontsize=9)
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    with atomic(path) as scratch:
        figure.savefig(scratch, dpi=200)
