"""What the papers' experiments are written in: sweeps in, exhibits out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rsma_agents.experiments.report.claims import Claim
from rsma_agents.experiments.summary import mean_and_ci95, running_means
from rsma_agents.experiments.sweeps.command import results
from rsma_agents.experiments.sweeps.grid import Sweep
from rsma_agents.experiments.sweeps.pools import Pool
from rsma_agents.experiments.sweeps.runner import execute
from rsma_agents.experiments.sweeps.store import RunStore


@dataclass
class Exhibit:
    """A figure and what follows from it. Each line has the columns `mean` and `ci95`, indexed by x."""

    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, pd.DataFrame]
    claims: Sequence[Claim] = ()
    note: str = ""
    references: Mapping[str, float] = field(default_factory=dict)
    log_y: bool = False


class Runs:
    """Some of a sweep's results. `where` narrows them by the columns of the tidy table."""

    def __init__(self, table: pd.DataFrame, curves: pd.DataFrame) -> None:
        self.table, self.curves = table, curves

    def where(self, **values: Any) -> "Runs":
        return Runs(
            *(rows[(rows[list(values)] == pd.Series(values)).all(axis=1)] for rows in (self.table, self.curves))
        )

    def __getitem__(self, metric: str) -> pd.Series:
        """By seed, averaged over whatever else still varies."""
        return self.table.groupby("seed")[metric].mean()

    def early(self, metric: str, n_slots: int) -> pd.Series:
        """By seed, averaged over the first slots."""
        return self.curves[self.curves["slot"] < n_slots].groupby("seed")[metric].mean()

    def against(self, column: str, metric: str) -> pd.DataFrame:
        return mean_and_ci95(self.table.groupby(column)[metric])

    def over_time(self, metric: str, first: int = 5, last: int | None = None) -> pd.DataFrame:
        """The time average up to each slot, counted from 1."""
        return running_means(self.curves, metric).droplevel("agent").rename(lambda slot: slot + 1).loc[first:last]


@dataclass
class Lab:
    """Runs sweeps into one store, so that figures share their runs and an interrupted report resumes."""

    store: RunStore
    pool: Pool
    n_seeds: int
    salient360: Path | None
    title: str = ""

    def sweep(self, env: str, agents: list[Any], **description: Any) -> Runs:
        defaults = {"env": env, "agents": agents, "seeds": self.n_seeds, "curves": True, "regret": False}
        sweep = Sweep(defaults | description, Path())
        if failures := execute(sweep, self.store, self.pool, self.title):
            raise ValueError(f"{len(failures)} runs failed, and the others are kept. The first: {failures[0]}")
        return Runs(*(pd.concat(results(sweep, self.store, curves), ignore_index=True) for curves in (False, True)))
