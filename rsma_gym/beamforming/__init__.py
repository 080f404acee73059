"""Choosing a rate-splitting precoder from an imperfect estimate of the channel."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_gym.beamforming.env import BeamformingEnv, BeamformingVectorEnv
    from rsma_gym.beamforming.problem import BeamformingProblem
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["BeamformingEnv", "BeamformingProblem", "BeamformingVectorEnv"]
