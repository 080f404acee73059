"""The 360° video environments."""

from rsma_gym.core.settings import environment
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.streaming.settings import StreamingSettings
from rsma_gym.streaming.simulator import StreamingSimulator


@environment
class StreamingEnv(StreamingSettings, SingleEnv):
    """`VR-Tiles-v0`, `VR-Blockage-v0` and `VR-Delayed-v0`. In each slot a base station shares its band among the
    tiles of frames t … t+W; then frame t plays. The reward is the share of the viewer's picture that has arrived.

    docs/streaming.md gives the model, the spaces and the arguments.
    """

    simulator_class = StreamingSimulator


@environment
class StreamingVectorEnv(StreamingSettings, NativeVectorEnv):
    """`num_envs` episodes of `StreamingEnv`."""

    simulator_class = StreamingSimulator
