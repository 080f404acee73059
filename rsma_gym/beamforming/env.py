"""The beamforming environments."""

from rsma_gym.beamforming.settings import BeamformingSettings
from rsma_gym.beamforming.simulator import BeamformingSimulator
from rsma_gym.core.settings import environment
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv


@environment
class BeamformingEnv(BeamformingSettings, SingleEnv):
    """A base station with L antennas sees noisy, perhaps late, estimates of K users' channels, and chooses a
    rate-splitting precoder in each slot. The reward is the objective of the rates on the true channel.

    Ids: `RSMA-Beamforming-v0`, `RSMA-Overloaded-v0`, `RSMA-Aging-v0`. See docs/beamforming.md for the model, the
    spaces and the arguments.
    """

    simulator_class = BeamformingSimulator


@environment
class BeamformingVectorEnv(BeamformingSettings, NativeVectorEnv):
    """`num_envs` episodes of `BeamformingEnv`, each with users of its own."""

    simulator_class = BeamformingSimulator
