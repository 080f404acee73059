"""Choosing which precoders to sense in rate-splitting massive MIMO, under a power budget."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.precoding.env import PrecodingEnv, PrecodingVectorEnv
    from rsma_gym.precoding.privileged import ChannelAccess
    from rsma_gym.precoding.problem import PrecodingProblem
    from rsma_gym.radio.geometry import dft_beams, steering
    from rsma_gym.radio.objectives import Objective, user_rates
    from rsma_gym.radio.rates import codebook_rates, effective_gains, stream_rates, sum_rates
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "ChannelAccess",
    "Objective",
    "PrecodingEnv",
    "PrecodingProblem",
    "PrecodingVectorEnv",
    "codebook_rates",
    "dft_beams",
    "effective_gains",
    "steering",
    "stream_rates",
    "sum_rates",
    "user_rates",
]
