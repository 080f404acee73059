"""What a paper's experiments are written in: sweeps in, exhibits out. `rsma-gym reproduce` runs them."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, Self

import pandas as pd

from rsma_agents.core.claims import Claim
from rsma_agents.core.intervals import estimate, estimates, indexed
from rsma_agents.core.measures import running_averages
from rsma_gym.core.family import Metric

SweptAgent = str | Mapping[str, object]
"""An agent as a sweep's file gives it: `"pbr,v=60"`, or `{"name": "pbr", "v": [20, 60]}`."""


@dataclass
class Exhibit:
    """A figure and what follows from it. Each line has the columns `mean` and `ci95`, indexed by x."""

    title: str
    x_label: str
    y_label: str
    lines: Mapping[str, pd.DataFrame]
    claims: Sequence[Claim] = ()
    note: str = ""
    levels: Mapping[str, float] = field(default_factory=dict)
    """Horizontal lines, such as a budget."""
    log_y: bool = False


def line(points: Mapping[float, pd.Series] | Mapping[str, pd.Series]) -> pd.DataFrame:
    """An exhibit's line, from the samples at each x."""
    return pd.DataFrame([estimate(samples) for samples in points.values()], list(points))[["mean", "ci95"]]


@dataclass(frozen=True)
class Runs:
    """Some of a sweep's results: its tidy table, its table by slot, and the columns that name recordings."""

    table: pd.DataFrame
    curves: pd.DataFrame
    recordings: tuple[str, ...] = ()

    def where(self, **values: object) -> Self:
        """The runs that have these values in the tidy table's columns."""
        table, curves = (
            rows[(rows[list(values)] == pd.Series(values)).all(axis=1)] for rows in (self.table, self.curves)
        )
        return replace(self, table=table, curves=curves)

    def __getitem__(self, column: str) -> pd.Series:
        """Samples by seed and recording, averaged over whatever else still varies."""
        samples = indexed(self.table, self.recordings)[column]
        return samples.groupby(samples.index.names).agg(lambda values: values.mean(skipna=False))

    def early(self, column: str, n_slots: int) -> pd.Series:
        """Samples of the mean over the first slots."""
        return self._as_samples(self.curves[self.curves["slot"] < n_slots].groupby("seed")[column].mean())

    def against(self, swept: str, column: str) -> pd.DataFrame:
        """The line of `column` over the values of a swept argument."""
        return line({value: replace(self, table=rows)[column] for value, rows in self.table.groupby(swept)})

    def over_time(self, column: str, first: int = 5) -> pd.DataFrame:
        """The line of the average up to each slot, counted from 1. It ends at the mean that claims are judged by."""
        averages = self._as_samples(running_averages(self.curves, Metric(column, column)))
        return estimates(averages).rename(lambda slot: slot + 1).loc[first:, ["mean", "ci95"]]

    def _as_samples(self, by_seed: pd.Series | pd.DataFrame) -> pd.Series | pd.DataFrame:
        index = indexed(self.table, self.recordings).index
        return by_seed.loc[index.get_level_values("seed")].set_axis(index)


class Lab(Protocol):
    """Runs sweeps into one store, so that figures share their runs and an interrupted report resumes."""

    @property
    def n_seeds(self) -> int:
        """How many seeds each sweep plays, from 0."""

    @property
    def data(self) -> Mapping[str, Path]:
        """The user's copies of the paper's data sets, by name."""

    def sweep(self, env: str, agents: Sequence[SweptAgent], **description: object) -> Runs:
        """`description` holds a sweep's other keys. Curves are kept, and regret is not, unless it says otherwise."""


@dataclass(frozen=True, kw_only=True)
class DataSet:
    """Published data that a paper used, which a user may supply."""

    files: Callable[[Path], list[Path]]
    """Checks a user's copy, and lists its files."""
    with_it: str
    """What the report says when the data is given, with its credit."""
    without_it: str
    figures: tuple[str, ...] = ()
    """The figures that cannot be made without it."""


@dataclass(frozen=True, kw_only=True)
class Paper:
    """A paper's experiments. The module that `Suite.paper` names has one as `PAPER`."""

    title: str
    introduction: str = ""
    figures: Mapping[str, Callable[[Lab], Exhibit]]
    """By the name that `--figure` takes."""
    data: Mapping[str, DataSet] = field(default_factory=dict)
