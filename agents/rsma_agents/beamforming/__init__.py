"""Agents that choose a precoder from channel estimates, and the optimiser behind them."""

from typing import TYPE_CHECKING

from rsma_gym.core.lazy import lazy_exports

if TYPE_CHECKING:
    from rsma_agents.beamforming.baselines import MRT, RZF, RandomPrecoder, SingleUser, SplitRZF
    from rsma_agents.beamforming.optimizing import NOMA, WMMSE, Direct, Genie, SplitWMMSE
    from rsma_gym.radio.optimizer.public import Solution, optimize_precoder
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "MRT",
    "NOMA",
    "RZF",
    "WMMSE",
    "Direct",
    "Genie",
    "RandomPrecoder",
    "SingleUser",
    "Solution",
    "SplitRZF",
    "SplitWMMSE",
    "optimize_precoder",
]
