"""Means over seeds, with 95% intervals."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

OVERSPEND_TOLERANCE = 0.005  # a queue keeps a budget only in the limit, so an episode ends slightly over it


def ci95(deviation: Any, count: Any) -> Any:
    """The half-width of Student's interval for a mean. NaN for a single value."""
    return stdtrit(count - 1, 0.975) * deviation / np.sqrt(count)


def mean_and_ci95(groups: Any) -> pd.DataFrame:
    """The columns `mean` and `ci95` of a grouped Series."""
    return pd.DataFrame({"mean": groups.mean(), "ci95": ci95(groups.std(), groups.count())})


def summarize(results: pd.DataFrame) -> pd.DataFrame:
    """A row per agent of what `evaluate` returned, with the columns (metric, "mean" or "ci95").

    The metric `difference` is the reward minus the first agent's on the same seed.
    """
    first = results[results["agent"] == results["agent"].iloc[0]].set_index("seed")["reward"]
    paired = results.assign(difference=results["reward"] - results["seed"].map(first))
    groups = paired.groupby("agent", sort=False)
    metrics = [name for name in paired if name not in ("agent", "seed")]
    return pd.concat({name: mean_and_ci95(groups[name]) for name in metrics}, axis=1)


def overspends(power: float, budget: float) -> bool:
    return bool(power > budget * (1 + OVERSPEND_TOLERANCE))


def running_table(curves: pd.DataFrame, metrics: Iterable[str]) -> pd.DataFrame:
    """`running_means` of several metrics as a flat table: `agent`, `slot`, `reward_mean`, `reward_ci95`, …"""
    return pd.concat([running_means(curves, name).add_prefix(f"{name}_") for name in metrics], axis=1).reset_index()


def running_means(curves: pd.DataFrame, metric: str) -> pd.DataFrame:
    """`metric` averaged up to each slot, then over seeds: `mean` and `ci95`, indexed by agent and slot."""
    episodes = curves.groupby(["agent", "seed"], sort=False)
    if metric == "waste":
        running = (episodes["wasted"].cumsum() / episodes["spent"].cumsum()).fillna(0.0)
    else:
        running = episodes[metric].cumsum() / (curves["slot"] + 1)
    return mean_and_ci95(running.groupby([curves["agent"], curves["slot"]], sort=False))
