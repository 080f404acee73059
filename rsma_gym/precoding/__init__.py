"""Choosing which precoders to sense in rate-splitting massive MIMO, under a power budget."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.precoding.env import PrecodingEnv as PrecodingEnv
    from rsma_gym.precoding.env import PrecodingVectorEnv as PrecodingVectorEnv
    from rsma_gym.precoding.privileged import ChannelAccess as ChannelAccess
    from rsma_gym.precoding.problem import PrecodingProblem as PrecodingProblem
    from rsma_gym.radio.geometry import dft_beams as dft_beams
    from rsma_gym.radio.geometry import steering as steering
    from rsma_gym.radio.objectives import Objective as Objective
    from rsma_gym.radio.objectives import user_rates as user_rates
    from rsma_gym.radio.rates import codebook_rates as codebook_rates
    from rsma_gym.radio.rates import effective_gains as effective_gains
    from rsma_gym.radio.rates import stream_rates as stream_rates
    from rsma_gym.radio.rates import sum_rates as sum_rates
else:
    __getattr__, __dir__ = lazy_exports(__name__)
