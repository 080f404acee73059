"""Scores from 0 to 1, and what they say about an id."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rsma_agents.core.catalogue import suite_named
from rsma_agents.core.intervals import Estimate, estimate, indexed, ratio_samples
from rsma_agents.core.suite import Listing
from rsma_agents.experiments.commands.benchmark.protocol import FLOOR, MOST_STEPS, N_RUNS, SOLVED
from rsma_agents.experiments.results.context import Context, is_reference
from rsma_agents.experiments.results.summary import flat_summary, over_budget


def score(reward: pd.Series, floor: pd.Series, reference: pd.Series) -> Estimate:
    """(mean reward − the floor's) / (the reference's − the floor's), from rewards by seed.

    The interval is that of the ratio, so it allows for the noise in all three, for their pairing, and for any runs.
    """
    seeds = reward.index.get_level_values(0)
    floor, reference = (each.groupby(level=0).mean().loc[seeds].set_axis(reward.index) for each in (floor, reference))
    return estimate(ratio_samples(reward - floor, reference - floor))


@dataclass(frozen=True)
class Standings:
    """One id's results. `rows` is their `flat_summary` with `score_mean` and `score_ci95`, best first."""

    results: pd.DataFrame
    reference: str
    rows: pd.DataFrame
    all_played: bool
    """Whether every built-in agent that can play the id did."""

    @classmethod
    def of(cls, results: pd.DataFrame, reference: str, all_played: bool) -> Self:
        """An agent that overspends gets no score, unless it is one of the two that set the scale."""
        rows = flat_summary(results, baseline=reference)
        rewards = {agent: indexed(own, ())["reward"] for agent, own in results.groupby("agent")}
        scores = pd.DataFrame([score(rewards[agent], rewards[FLOOR], rewards[reference]) for agent in rows["agent"]])
        over = over_budget(rows)
        scores.loc[over & ~rows["agent"].isin([FLOOR, reference])] = np.nan
        rows = rows.assign(overspends=over, score_mean=scores["mean"], score_ci95=scores["ci95"])
        rows = rows.sort_values(["score_mean", "reward_mean"], ascending=False, kind="stable")
        return cls(results, reference, rows, all_played)

    @property
    def trained(self) -> pd.Series:
        """Which rows are those of learners or of saved models."""
        return self.rows["agent"].isin(Context.of(self.results).training_steps)

    @property
    def off_protocol(self) -> pd.Series:
        """Which rows were trained another number of times, or for longer, than the protocol says."""
        steps = self.rows["agent"].map(Context.of(self.results).training_steps)
        return self.trained & ((self.rows.get("runs", 1) != N_RUNS) | (steps > MOST_STEPS))

    @property
    def classic(self) -> pd.Series:
        """Which rows are built-in baselines that we did not design, with any arguments."""
        names = [name for name, listing in self._listings.items() if not listing.ours]
        return self.rows["agent"].str.partition(",")[0].isin(names)

    @property
    def competing(self) -> pd.Series:
        """Which rows have a score that counts. The floor's does not, nor that of an agent that is told more."""
        context, agents = Context.of(self.results), self.rows["agent"]
        informed = agents.map(lambda agent: is_reference(context, agent))
        return self.rows["score_mean"].notna() & ~informed & ~self.off_protocol & ~agents.isin([FLOOR, self.reference])

    def best(self, among: pd.Series | bool = True) -> pd.Series | None:
        """The row of the best competing agent, if there is one."""
        rows = self.rows[self.competing & among]
        return rows.iloc[0] if len(rows) else None

    @property
    def reference_knows(self) -> str:
        """What the reference is told that no agent is."""
        return self._listings[self.reference].knows

    @property
    def status(self) -> str:
        """What is left to win, if all the built-in agents played. docs/benchmark.md defines the words."""
        if not self.all_played:
            return ""
        rows = self.rows[self.competing]
        if (rows["score_mean"] - rows["score_ci95"] >= SOLVED).any():
            return "solved"
        if not self._listings[self.reference].learnable:
            return "open"
        return "headroom" if len(rows) and (rows["score_mean"] + rows["score_ci95"] < SOLVED).all() else "undecided"

    @property
    def _listings(self) -> Mapping[str, Listing]:
        return suite_named(Context.of(self.results).family_name).agents
