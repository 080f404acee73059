"""The environments with a reflecting surface."""

from rsma_gym.core.settings import environment
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.surface.settings import SurfaceSettings
from rsma_gym.surface.simulator import SurfaceSimulator


@environment
class SurfaceEnv(SurfaceSettings, SingleEnv):
    """A base station with L antennas reaches K users directly and by way of a surface with N elements. In each slot it
    sees estimates or soundings of the paths, and chooses a rate-splitting precoder and each element's phase. The reward
    is the objective of the rates on the true channel.

    Ids: `RSMA-RIS-v0`, `RSMA-RIS-Pilots-v0`. See docs/surface.md for the model, the spaces and the arguments.
    """

    simulator_class = SurfaceSimulator


@environment
class SurfaceVectorEnv(SurfaceSettings, NativeVectorEnv):
    """`num_envs` episodes of `SurfaceEnv`, each with users of its own."""

    simulator_class = SurfaceSimulator
