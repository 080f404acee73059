"""Line plots with confidence bands, in one style. Nothing here needs a display."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from rsma_agents.experiments.storage import atomic

# Okabe and Ito's colour-blind-safe hues without the yellow, then four more.
_COLOURS = (
    "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000",
    "#7B3294", "#8C6D31", "#888888", "#B2182B",
)  # fmt: skip
MAX_LINES = len(_COLOURS)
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
    log_y: bool = False,
) -> Figure:
    """`lines` maps a label to (x, mean, ci95), and `references` a label to a horizontal line."""
    figure = Figure(figsize=(7.0, 3.8), layout="constrained")
    axes = figure.subplots()
    handles: list[Any] = []
    categories = list(dict.fromkeys(each for x, _, _ in lines.values() for each in x if isinstance(each, str)))
    for n, (x, mean, interval) in enumerate(lines.values()):
        mean, interval = np.asarray(mean, float), np.asarray(interval, float)
        colour, marker = _COLOURS[n % MAX_LINES], _MARKERS[n % len(_MARKERS)] if len(x) <= 30 else ""
        if categories:  # nothing lies between them, so no line joins them
            x = np.array([categories.index(each) for each in x]) + (n - (len(lines) - 1) / 2) * 0.5 / len(lines) * (
                len(x) > 1
            )
        if categories or len(x) == 1:
            handles.append(axes.errorbar(x, mean, interval, fmt=marker or "o", color=colour, ms=5, capsize=3))
        else:
            handles += axes.plot(x, mean, _DASHES[n % len(_DASHES)], color=colour, marker=marker, ms=4, lw=1.4)
            axes.fill_between(x, mean - interval, mean + interval, color=colour, alpha=0.15, lw=0)
    if categories:
        slant: dict[str, Any] = {"rotation": 30, "ha": "right"} if sum(map(len, categories)) > 40 else {}
        axes.set_xticks(range(len(categories)), [literal(each[-30:]) for each in categories], **slant)
        axes.set_xlim(-0.5, len(categories) - 0.5)
    elif all(np.all(np.mod(x, 1) == 0) for x, _, _ in lines.values()):
        axes.locator_params("x", integer=True)
    references = references or {}
    for n, level in enumerate(references.values()):
        colour = _COLOURS[(len(lines) + n - 1) % MAX_LINES] if n else "0.25"
        handles.append(axes.axhline(level, color=colour, ls=":", lw=1.3))
    axes.set_yscale("log" if log_y else "linear")
    axes.set(xlabel=literal(x_label), ylabel=literal(y_label), title=literal(title))
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(handles, map(literal, [*lines, *references]), loc="outside right center", frameon=False, fontsize=9)
    return figure


def save_figure(figure: Figure, path: Path) -> None:
    # Publishers refuse Matplotlib's default Type 3 fonts.
    with atomic(path) as scratch, matplotlib.rc_context({"pdf.fonttype": 42}):
        figure.savefig(scratch, dpi=200)
