"""The score and the learning score on one id, and what they say about it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

import pandas as pd

from rsma_agents.core.catalogue import suite_named
from rsma_agents.core.intervals import estimate, indexed, ratio_samples
from rsma_agents.core.suite import Listing
from rsma_agents.experiments.commands.benchmark.lineup import is_newcomer
from rsma_agents.experiments.commands.benchmark.protocol import CONSTANT, FLOOR, MOST_STEPS, N_RUNS, SOLVED
from rsma_agents.experiments.results.context import Context, is_reference
from rsma_agents.experiments.results.summary import flat_summary, over_budget


def score_samples(reward: pd.Series, zero: pd.Series, one: pd.Series) -> pd.Series:
    """Samples whose mean is (mean reward − that of `zero`) / (that of `one` − that of `zero`), from rewards by seed.

    Their `estimate` has the interval of that ratio, so it allows for the noise in all three, for their pairing, and for
    any runs.
    """
    seeds = reward.index.get_level_values(0)
    zero, one = (each.groupby(level=0).mean().loc[seeds].set_axis(reward.index) for each in (zero, one))
    return ratio_samples(reward - zero, one - zero)


@dataclass(frozen=True)
class Standings:
    """One id's results. `rows` is their `flat_summary`, best first, with the columns `score_…` and `learning_…`."""

    results: pd.DataFrame
    reference: str
    rival: str | None
    """On a learning id, the agent whose learning score is 1."""
    rows: pd.DataFrame
    learning_samples: Mapping[str, pd.Series]
    """The `score_samples` of each agent that has a learning score."""
    all_played: bool
    """Whether every built-in agent that can play the id did."""

    @classmethod
    def of(cls, results: pd.DataFrame, reference: str, all_played: bool, rival: str | None = None) -> Self:
        """Score the results on each scale whose two ends have played.

        An agent that overspends gets no score, unless it is one of the two that set the scale.
        """
        rewards = {str(agent): indexed(own, ())["reward"] for agent, own in results.groupby("agent", sort=False)}
        rows = flat_summary(results, baseline=reference if reference in rewards else None)
        rows["overspends"] = over_budget(rows)
        within_budget, family = rows.loc[~rows["overspends"], "agent"].tolist(), Context.of(results).family_name

        def scale(agents: Iterable[str], zero: str, one: str | None) -> dict[str, pd.Series]:
            if zero not in rewards or one is None or one not in rewards:
                return {}
            return {agent: score_samples(rewards[agent], rewards[zero], rewards[one]) for agent in agents}

        scores = scale([*within_budget, FLOOR, reference], FLOOR, reference)
        learning = scale([agent for agent in within_budget if is_newcomer(agent, family)], CONSTANT, rival)
        for name, samples in (("score", scores), ("learning", learning)):
            found = {agent: estimate(own) for agent, own in samples.items()}
            rows[f"{name}_mean"] = rows["agent"].map({agent: each.mean for agent, each in found.items()})
            rows[f"{name}_ci95"] = rows["agent"].map({agent: each.ci95 for agent, each in found.items()})
        rows = rows.sort_values(["score_mean", "reward_mean"], ascending=False, kind="stable")
        return cls(results, reference, rival, rows, learning, all_played)

    @property
    def has_scores(self) -> bool:
        """Whether the two agents played that set the scale of the score."""
        return bool(self.rows["score_mean"].notna().any())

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
    def built_in(self) -> pd.Series:
        """Which rows are the family's own agents, with any arguments."""
        return self._named(self._listings)

    @property
    def classic(self) -> pd.Series:
        """Which rows are built-in baselines that we did not design, with any arguments."""
        return self._named(name for name, listing in self._listings.items() if not listing.ours)

    @property
    def competing(self) -> pd.Series:
        """Which rows have a score that counts. The floor's does not, nor that of an agent that is told more."""
        context, agents = Context.of(self.results), self.rows["agent"]
        informed = agents.map(lambda agent: is_reference(context, agent))
        return ~(self.rows["overspends"] | informed | self.off_protocol | agents.isin([FLOOR, self.reference]))

    @property
    def competitors(self) -> list[str]:
        """The agents of those rows."""
        return self.rows.loc[self.competing, "agent"].tolist()

    def best(self, among: pd.Series | bool = True) -> pd.Series | None:
        """The row of the best competing agent, if there is one."""
        rows = self.rows[self.competing & among]
        return rows.iloc[0] if len(rows) else None

    @property
    def landmarks(self) -> list[str]:
        """The agents that a learning curve is drawn against: the constant, the best classic and the best built-in."""
        best = [row["agent"] for row in (self.best(self.classic), self.best(self.built_in)) if row is not None]
        return list(dict.fromkeys([CONSTANT, *best]))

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

    def _named(self, names: Iterable[str]) -> pd.Series:
        """Which rows have one of these names before their arguments. A learner that is labelled so does not count."""
        return self.rows["agent"].str.partition(",")[0].isin(list(names)) & ~self.trained

    @property
    def _listings(self) -> Mapping[str, Listing]:
        return suite_named(Context.of(self.results).family_name).agents
