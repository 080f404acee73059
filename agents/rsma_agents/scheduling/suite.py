"""The agents of the scheduling family."""

from rsma_agents.core.suite import Listing, Suite
from rsma_agents.scheduling.training import TRAINING

_RULES = f"{__package__}.rules"

SUITE = Suite(
    family="scheduling",
    agents={
        "triage": Listing(f"{_RULES}:Triage", "ours: sets aside the frames that would make others late", ours=True),
        "index": Listing(
            f"{_RULES}:Index", "ours: by the bits left, the slots left and the user's usual rate", ours=True
        ),
        "direct": Listing(
            f"{__package__}.goodput:Direct", "ours, for full queues: optimises the precoder, then rates", ours=True
        ),
        "srpt": Listing(f"{_RULES}:SRPT", "the fewest bits left first"),
        "edf": Listing(f"{_RULES}:EDF", "the earliest deadline first"),
        "m-lwdf": Listing(f"{_RULES}:MLWDF", "by the oldest frame's wait over the user's mean rate"),
        "max-weight": Listing(f"{_RULES}:MaxWeight", "the longest queue first"),
        "pf": Listing(f"{_RULES}:ProportionalFair", "proportional fair"),
        "max-rate": Listing(f"{_RULES}:MaxRate", "the most bits in each slot"),
        "random": Listing(f"{__package__}.base:RandomAction", "a random action"),
        "genie": Listing(
            f"{__package__}.genie:genie", "index or direct on the true channel; the reference", knows="the true channel"
        ),
    },
    references=("genie",),
    training=TRAINING,
)
