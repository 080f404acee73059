"""The agents of the quality-ladder family."""

from rsma_agents.core.suite import Listing, Suite

SUITE = Suite(
    family="ladder",
    agents={
        "knapsack": Listing(f"{__package__}.baselines:Knapsack", "the most expected quality within a rate rule"),
        "uniform": Listing(f"{__package__}.baselines:Uniform", "one level for all tiles, by a rate rule"),
        "pyramid": Listing(f"{__package__}.baselines:Pyramid", "levels that fall away from the expected view"),
        "bola360": Listing(f"{__package__}.baselines:Bola360", "each tile's level from the buffer alone"),
        "mpc": Listing(f"{__package__}.baselines:RobustMPC", "robust model-predictive control over pyramids"),
        "random": Listing(f"{__package__}.base:RandomLevels", "random levels"),
    },
)
