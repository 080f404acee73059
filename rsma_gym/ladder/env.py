"""The quality-ladder environments."""

from rsma_gym.core.settings import environment
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.ladder.settings import LadderSettings
from rsma_gym.ladder.simulator import LadderSimulator


@environment
class LadderEnv(LadderSettings, SingleEnv):
    """`VR-Ladder-v0`: a player downloads a 360° video one segment at a time, and picks a level for every tile.

    The reward is the quality that the viewer sees, less penalties for stalls and for uneven quality. The episode
    terminates at the video's end. docs/ladder.md has the model, the spaces and the arguments.
    """

    simulator_class = LadderSimulator


@environment
class LadderVectorEnv(LadderSettings, NativeVectorEnv):
    """`num_envs` episodes of `LadderEnv`."""

    simulator_class = LadderSimulator
