"""Choosing which precoders to sense in rate-splitting massive MIMO, under a power budget."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.precoding.env import PrecodingEnv, PrecodingVectorEnv
    from rsma_gym.precoding.problem import PrecodingProblem
    from rsma_gym.radio.rates import codebook_rates, effective_gains, stream_rates, sum_rates
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "PrecodingEnv",
    "PrecodingProblem",
    "PrecodingVectorEnv",
    "codebook_rates",
    "effective_gains",
    "stream_rates",
    "sum_rates",
]
