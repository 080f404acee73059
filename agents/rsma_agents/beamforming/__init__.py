"""Agents that choose a precoder from channel estimates, and the optimiser behind them."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_agents.beamforming.optimizer.public import Solution, optimize_precoder
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = ["Solution", "optimize_precoder"]
