"""Rules that every table, plot and report shares: overspending, running averages and digits."""

import math

import numpy as np
import numpy.typing as npt
import pandas as pd

from rsma_gym.core.family import Metric

OVERSPEND_TOLERANCE = 0.005  # a queue keeps a budget only in the limit, so an episode ends slightly over it
_INTERVAL_DIGITS, _FEWEST_DIGITS, _MOST_DIGITS, _MOST_DECIMALS = 2, 3, 4, 6


def overspends(spent: float, budget: float) -> bool:
    """Whether a mean is too far over its budget to be compared with agents that keep it."""
    return bool(spent > budget * (1 + OVERSPEND_TOLERANCE))


def marked_label(name: str, over_budget: bool) -> str:
    """An agent's name on a plot that has no point to mark."""
    return f"{name} (over budget)" if over_budget else name


def episode_columns(rows: pd.DataFrame) -> list[str]:
    """The columns that tell one agent's episodes apart."""
    return ["seed", "run"] if "run" in rows and rows["run"].notna().any() else ["seed"]


def running_averages(curves: pd.DataFrame, metric: Metric) -> pd.DataFrame:
    """One agent's `metric` over each episode so far, with a row for each episode and a column for each slot.

    A ratio is missing until its denominator has grown past 0.
    """
    by_slot = curves.pivot(index=episode_columns(curves), columns="slot", values=list(metric.ratio or [metric.key]))
    if metric.ratio is None:
        return by_slot[metric.key].cumsum(axis=1) / (by_slot[metric.key].columns + 1)
    above, below = (by_slot[key].cumsum(axis=1) for key in metric.ratio)
    return above / below.mask(below == 0)


def number_format(means: npt.ArrayLike, intervals: npt.ArrayLike) -> str:
    """One format for a column: two digits of its typical interval, within three to four of its largest mean."""
    sizes, widths = (np.abs(np.ravel(np.asarray(each, float))) for each in (means, intervals))
    some_lack_one = bool((np.isfinite(sizes) & np.isnan(widths)).any())
    sizes, widths = (each[np.isfinite(each) & (each > 0)] for each in (sizes, widths))
    if not len(sizes):
        return ".0f"
    largest = sizes.max()
    decimals = _decimals(largest, _MOST_DIGITS)
    if len(widths):
        typical = np.median(widths)
        decimals = min(decimals, _decimals(typical, _INTERVAL_DIGITS))
        if largest > typical or some_lack_one:  # a mean within the noise needs no more digits than the noise
            decimals = max(decimals, _decimals(largest, _FEWEST_DIGITS))
        largest = max(largest, typical)
    if _decimals(largest, 1) >= _MOST_DECIMALS:
        return ".2e"
    return f".{min(max(decimals, 0), _MOST_DECIMALS)}f"


def with_interval(mean: float, ci95: float, digits: str | None = None, signed: bool = False) -> str:
    """Such as `3.12 ± 0.04`. `digits` is a format from `number_format`, by default this number's own."""
    digits = digits or number_format(mean, ci95)
    interval = "" if math.isnan(ci95) else f" ± {ci95:{digits}}"
    return f"{mean:{'+' if signed else ''}z{digits}}{interval}".replace("-", "−")


def _decimals(value: float, n_digits: int) -> int:
    return n_digits - 1 - math.floor(math.log10(value))
