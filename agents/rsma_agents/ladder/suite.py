"""The agents of the quality-ladder family."""

from rsma_agents.core.suite import Listing, Suite
from rsma_agents.ladder.training import TRAINING

SUITE = Suite(
    family="ladder",
    agents={
        "knapsack": Listing(f"{__package__}.baselines:Knapsack", "the most expected quality within a rate rule"),
        "uniform": Listing(f"{__package__}.baselines:Uniform", "one level for all tiles, by a rate rule"),
        "pyramid": Listing(f"{__package__}.baselines:Pyramid", "levels that fall away from the expected view"),
        "bola360": Listing(f"{__package__}.baselines:Bola360", "the most quality per bit, given the buffer alone"),
        "mpc": Listing(f"{__package__}.baselines:RobustMPC", "robust model-predictive control over pyramids"),
        "blend": Listing(
            f"{__package__}.blend:Blend", "ours: mixes the viewer with the crowd, and plans the reward", ours=True
        ),
        "random": Listing(f"{__package__}.base:RandomLevels", "random levels"),
        "clairvoyant": Listing(
            f"{__package__}.blend:Clairvoyant",
            "blend's planner on the true weights; the reference",
            knows="where the viewer will look in the coming segment",
        ),
    },
    references=("clairvoyant",),
    training=TRAINING,
)
