"""Where a paper's experiments run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd

from rsma_agents.core.intervals import coverage, indexed
from rsma_agents.core.paper import Runs, SweptAgent
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.saved.runner import Runner


@dataclass
class StoredLab:
    """One figure's `Lab`. `notes` gathers what its sweeps were, and what their intervals cover."""

    runner: Runner
    n_seeds: int
    data: Mapping[str, Path]
    title: str
    notes: list[str] = field(default_factory=list)

    def sweep(self, env: str, agents: Sequence[SweptAgent], **description: object) -> Runs:
        """Run what the store lacks of a sweep."""
        defaults = {"env": env, "agents": list(agents), "seeds": self.n_seeds, "curves": True, "regret": False}
        plan = plan_sweep(defaults | description)
        self.runner.run(plan, title=self.title).check()
        table = self.runner.results(plan)
        context = Context.of(table)
        self.notes.append(captions.setting(table))
        for _, rows in table.groupby([*context.swept, "agent"], sort=False):
            self.notes.append(coverage(indexed(rows, context.family.recordings).index))
        curves = pd.concat(self.runner.curves(plan), ignore_index=True) if plan.curves else table.iloc[:0]
        return Runs(table, curves, context.family.recordings)
