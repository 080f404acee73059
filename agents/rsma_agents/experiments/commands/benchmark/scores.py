"""Scores from 0 to 1, and what they say about an id."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from rsma_agents.core.catalogue import suite_named
from rsma_agents.core.intervals import Estimate, estimate, indexed, ratio_samples
from rsma_agents.experiments.commands.benchmark.protocol import FLOOR, SOLVED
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

    @classmethod
    def of(cls, results: pd.DataFrame, reference: str) -> Self:
        """An agent that overspends gets no score, unless it is one of the two that set the scale."""
        rows = flat_summary(results, baseline=reference)
        rewards = {agent: indexed(own, ())["reward"] for agent, own in results.groupby("agent")}
        scores = pd.DataFrame([score(rewards[agent], rewards[FLOOR], rewards[reference]) for agent in rows["agent"]])
        over = over_budget(rows)
        scores.loc[over & ~rows["agent"].isin([FLOOR, reference])] = np.nan
        rows = rows.assign(overspends=over, score_mean=scores["mean"], score_ci95=scores["ci95"])
        return cls(results, reference, rows.sort_values(["score_mean", "reward_mean"], ascending=False, kind="stable"))

    @property
    def competing(self) -> pd.Series:
        """Which rows have a score that counts: neither the floor's, nor that of an agent that is told more."""
        context, agents = Context.of(self.results), self.rows["agent"]
        informed = agents.map(lambda agent: is_reference(context, agent))
        return self.rows["score_mean"].notna() & ~informed & ~agents.isin([FLOOR, self.reference])

    @property
    def best(self) -> pd.Series | None:
        """The row of the best competing agent, if there is one."""
        return self.rows[self.competing].iloc[0] if self.competing.any() else None

    @property
    def reference_knows(self) -> str:
        """What the reference is told that no agent is."""
        return suite_named(Context.of(self.results).family_name).agents[self.reference].knows

    @property
    def status(self) -> str:
        """Solved if some competing interval is wholly at `SOLVED` or above, and headroom if all are wholly below."""
        rows = self.rows[self.competing]
        if (rows["score_mean"] - rows["score_ci95"] >= SOLVED).any():
            return "solved"
        return "headroom" if len(rows) and (rows["score_mean"] + rows["score_ci95"] < SOLVED).all() else "undecided"
