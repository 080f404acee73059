"""The paper's scenario, and the runs that several figures share."""

from collections.abc import Mapping, Sequence

from rsma_agents.core.claims import Claim, at_most
from rsma_agents.core.measures import OVERSPEND_TOLERANCE, marked_label, overspends
from rsma_agents.core.paper import Lab, Runs, SweptAgent

ENV = "RSMA-PBR-v0"
BUDGET_W, N_SLOTS = 20.0, 500
RATE_UNIT = "bit/s/Hz"
RATE, POWER, REGRET = f"sum-rate ({RATE_UNIT})", "power (W)", f"regret ({RATE_UNIT})"
PAPERS_RATE = 7.8017
"""The sum-rate that the paper gives for PBR at 20 W."""


def sweep(
    lab: Lab,
    agents: Sequence[SweptAgent],
    fixed: Mapping[str, object] | None = None,
    regret: bool = False,
    **grid: Sequence[float],
) -> Runs:
    """Runs on the paper's scenario, with a new codebook for each seed."""
    return lab.sweep(ENV, agents, vary_scenario=True, regret=regret, fixed=fixed or {}, grid=grid)


def split(runs: Runs, column: str) -> dict[float, Runs]:
    """The runs at each value of a swept argument."""
    return {value: runs.where(**{column: value}) for value in runs.table[column].unique().tolist()}


def by_v(lab: Lab) -> dict[float, Runs]:
    """PBR at several weights V of the rate against the queue."""
    return split(sweep(lab, [{"name": "pbr", "v": [5, 20, 60, 100]}]), "agent_v")


def legend_label(name: str, runs: Runs) -> str:
    """A line's name, which says so if its runs are over the paper's budget."""
    return marked_label(name, overspends(runs["power"].mean(), BUDGET_W))


def keeps_budget(statement: str, runs: Runs, budget: float = BUDGET_W) -> Claim:
    """The claim that the mean power of a whole episode is no more than tables allow."""
    return at_most(statement, budget * (1 + OVERSPEND_TOLERANCE), runs["power"], "W")
