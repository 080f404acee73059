"""The agents of the surface family."""

from rsma_agents.core.suite import Listing, Suite
from rsma_agents.surface.training import TRAINING

_BASELINES, _OPTIMIZING = f"{__package__}.baselines", f"{__package__}.optimizing"

SUITE = Suite(
    family="surface",
    agents={
        "aligned": Listing(f"{_BASELINES}:Aligned", "phases in closed form, and the optimiser's precoder"),
        "random-phases": Listing(f"{_BASELINES}:RandomPhases", "random phases, and the optimiser's precoder"),
        "best-sounding": Listing(f"{_BASELINES}:BestSounding", "the best of the settings that were sounded"),
        "ao": Listing(f"{_OPTIMIZING}:Alternating", "optimises the precoder and the phases in turn"),
        "direct": Listing(f"{_OPTIMIZING}:Direct", "ours: optimises the precoder and the phases together", ours=True),
        "random": Listing(f"{_BASELINES}:Random", "random phases, and a random precoder at full power"),
        "oracle": Listing(
            f"{_OPTIMIZING}:Oracle",
            "knows the lines of sight, and searches harder; the reference",
            knows="each user's line of sight",
            learnable=True,
        ),
        "genie": Listing(
            f"{_OPTIMIZING}:Genie",
            "optimises on the true paths; the reference where there is no oracle",
            knows="the true paths",
        ),
    },
    references=("oracle", "genie"),
    learners={"gradient": Listing(f"{__package__}.gradient:SurfaceGradient", "trains a network through the reward")},
    training=TRAINING,
    paper=f"{__package__}.paper",
)
