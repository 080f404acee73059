"""The agents of the tile-allocation family."""

from rsma_agents.core.suite import Listing, Suite
from rsma_agents.streaming.training import TRAINING

SUITE = Suite(
    family="streaming",
    agents={
        "cmab": Listing(f"{__package__}.cmab:CMAB", "the paper's context-aware bandit"),
        "reactive": Listing(f"{__package__}.planned:Reactive", "frame t only, split optimally"),
        "probdash": Listing(f"{__package__}.heuristics:ProbDASH", "by viewing probability, in playback order"),
        "flare": Listing(f"{__package__}.heuristics:Flare", "by class of angle, then playback order"),
        "predicted": Listing(f"{__package__}.planned:Predicted", "the planner on the predicted poses", ours=True),
        "calibrated": Listing(f"{__package__}.calibrated:Calibrated", "ours: learns the predictor's errors", ours=True),
        "random": Listing(f"{__package__}.heuristics:RandomTiles", "feasible allocations to random tiles"),
        "clairvoyant": Listing(
            f"{__package__}.planned:Clairvoyant",
            "the planner on the true poses; the reference",
            knows="the viewer's future poses",
        ),
    },
    references=("clairvoyant",),
    training=TRAINING,
    paper=f"{__package__}.paper",
)
