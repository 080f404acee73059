"""The precoder-sensing environments."""

from rsma_gym.core.settings import environment
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.precoding.settings import PrecodingSettings
from rsma_gym.precoding.simulator import PrecodingSimulator


@environment
class PrecodingEnv(PrecodingSettings, SingleEnv):
    """A base station with L antennas senses N of its J precoders in each slot, then serves K users by
    rate splitting with the best of them. docs/precoding.md has the model, the info and the arguments.

    Ids: `RSMA-PBR-v0`, `RSMA-Clustered-v0`, `RSMA-Small-v0`, `RSMA-Mobile-v0`.

    The action is N precoder indices, read as a set. The observation is their reported gains, flattened from
    (N, K, K+1). The reward is the `objective`, by default the sum-rate in bit/s/Hz, of the precoder that is used.
    """

    simulator_class = PrecodingSimulator


@environment
class PrecodingVectorEnv(PrecodingSettings, NativeVectorEnv):
    """`num_envs` episodes of `PrecodingEnv` on one scenario."""

    simulator_class = PrecodingSimulator
