"""The scheduling environments."""

from rsma_gym.core.settings import environment
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.scheduling.settings import SchedulingSettings
from rsma_gym.scheduling.simulator import SchedulingSimulator


@environment
class SchedulingEnv(SchedulingSettings, SingleEnv):
    """A base station chooses a rate-splitting precoder and every stream's rate from late, noisy estimates. What it
    sends too fast is not received, and a frame that is incomplete at its deadline is lost.

    Ids: `RSMA-XR-v0`, `RSMA-Goodput-v0`. See docs/scheduling.md for the model, the spaces and the arguments.
    """

    simulator_class = SchedulingSimulator


@environment
class SchedulingVectorEnv(SchedulingSettings, NativeVectorEnv):
    """`num_envs` episodes of `SchedulingEnv`, each with users of its own."""

    simulator_class = SchedulingSimulator
