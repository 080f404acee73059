"""The agents of the beamforming family."""

from rsma_agents.beamforming.training import TRAINING
from rsma_agents.core.suite import Listing, Suite

_BASELINES, _OPTIMIZING = f"{__package__}.baselines", f"{__package__}.optimizing"

SUITE = Suite(
    family="beamforming",
    agents={
        "rs-rzf": Listing(f"{_BASELINES}:SplitRZF", "regularised zero-forcing and a common beam, with the best split"),
        "mrt": Listing(f"{_BASELINES}:MRT", "matched beams with equal powers"),
        "rzf": Listing(f"{_BASELINES}:RZF", "regularised zero-forcing with equal powers"),
        "single-user": Listing(f"{_BASELINES}:SingleUser", "all the power to the strongest estimate"),
        "wmmse": Listing(f"{_OPTIMIZING}:WMMSE", "sample-average WMMSE with no common stream"),
        "rs-wmmse": Listing(f"{_OPTIMIZING}:SplitWMMSE", "sample-average WMMSE with a common stream"),
        "noma": Listing(f"{_OPTIMIZING}:NOMA", "two users; the weaker one's message is the common stream"),
        "direct": Listing(f"{_OPTIMIZING}:Direct", "ours: learns the channel, then optimises the objective", ours=True),
        "random": Listing(f"{_BASELINES}:RandomPrecoder", "a random precoder at full power"),
        "oracle": Listing(
            f"{_OPTIMIZING}:Oracle",
            "knows the channel's statistics, and searches harder; the reference",
            knows="the channel's statistics",
            learnable=True,
        ),
        "genie": Listing(
            f"{_OPTIMIZING}:Genie",
            "optimises on the true channel; the reference where there is no oracle",
            knows="the true channel",
        ),
    },
    references=("oracle", "genie"),
    learners={"gradient": Listing(f"{__package__}.gradient:PrecoderGradient", "trains a network through the reward")},
    training=TRAINING,
)
