"""Choosing which precoders to sense in rate-splitting massive MIMO, under a power budget."""

from rsma_gym.precoding.env import PrecodingEnv, PrecodingVectorEnv
from rsma_gym.precoding.problem import PrecodingProblem
from rsma_gym.precoding.rates import codebook_rates, effective_gains, stream_rates, sum_rates

__all__ = [
    "PrecodingEnv",
    "PrecodingProblem",
    "PrecodingVectorEnv",
    "codebook_rates",
    "effective_gains",
    "stream_rates",
    "sum_rates",
]
