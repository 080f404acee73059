"""Agents that choose a quality level for each tile."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_agents.ladder.base import RandomLevels
    from rsma_agents.ladder.baselines import Bola360, Knapsack, Pyramid, RobustMPC, Uniform
    from rsma_agents.ladder.blend import Blend, Clairvoyant
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["Blend", "Bola360", "Clairvoyant", "Knapsack", "Pyramid", "RandomLevels", "RobustMPC", "Uniform"]
