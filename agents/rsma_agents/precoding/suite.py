"""The agents of the precoder-sensing family."""

from rsma_agents.core.suite import Listing, Suite
from rsma_agents.precoding.training import TRAINING

SUITE = Suite(
    family="precoding",
    agents={
        "pbr": Listing(f"{__package__}.pbr:PBR", "the paper's Algorithm 1"),
        "pbr-ucbt": Listing(f"{__package__}.pbr:PBRTuned", "PBR with a bonus scaled by each precoder's spread"),
        "pbr-discounted": Listing(f"{__package__}.pbr:PBRDiscounted", "PBR that forgets, tuned for moving users"),
        "pbr-greedy": Listing(f"{__package__}.pbr:PBRGreedy", "PBR with epsilon-greedy exploration"),
        "fast-ucb": Listing(f"{__package__}.unconstrained:FastUCB", "UCB with elimination; ignores power"),
        "mexp3": Listing(f"{__package__}.unconstrained:MEXP3", "exponential weights; ignores power"),
        "thompson": Listing(f"{__package__}.pbr:Thompson", "PBR with posterior sampling"),
        "covariance": Listing(
            f"{__package__}.covariance.agent:Covariance", "ours: learns the channels from the gains", ours=True
        ),
        "prior": Listing(f"{__package__}.planned:Prior", "plans for Rayleigh fading and learns nothing", ours=True),
        "random": Listing(f"{__package__}.unconstrained:RandomPrecoders", "distinct precoders at random"),
        "oracle": Listing(
            f"{__package__}.planned:Oracle",
            "knows the channel's distribution; the reference",
            knows="the channel's distribution",
            learnable=True,
        ),
        "genie": Listing(
            f"{__package__}.genie:Genie",
            "sees every slot's channels; the reference where they have no fixed distribution",
            knows="the whole episode's channels",
        ),
    },
    references=("oracle", "genie"),
    training=TRAINING,
    paper=f"{__package__}.paper",
)
