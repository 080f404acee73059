"""The PBR paper's experiments: Figs. 2–13, its absolute sum-rates and its two theorems."""

from rsma_agents.core.paper import Paper
from rsma_agents.precoding.paper import bounds, budget, comparisons

PAPER = Paper(
    title="The PBR paper",
    introduction=(
        "Each seed draws its own codebook. Our copy of the paper lacks the swept values of Figs. 2, 5, 7 and 8, so "
        "those are our choice. Its absolute sum-rates are compared with a measured ceiling after Fig. 13."
    ),
    figures={
        "2": budget.power_by_v,
        "3": budget.power_by_budget,
        "4": budget.rate_by_budget,
        "budget-loss": budget.loss_by_exploration,
        "5": budget.tradeoff,
        "6": comparisons.with_and_without,
        "7": comparisons.schemes_by_users,
        "8": comparisons.schemes_by_budget,
        "9": comparisons.rate_by_users,
        "10": comparisons.rate_by_sensed,
        "11": comparisons.variants,
        "12": comparisons.baseline_regret,
        "13": comparisons.baseline_power,
        "ceiling": bounds.ceiling,
        "theorem-1": bounds.theorem_1,
        "theorem-2": bounds.theorem_2,
    },
)
