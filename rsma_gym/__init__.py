"""Gymnasium environments for rate-splitting precoder sensing and 360° video tile allocation.

Importing this package registers the ids and loads nothing heavy.
"""

import importlib
import importlib.metadata
from types import ModuleType

from rsma_gym.access import Seat, privileged, problem, seat
from rsma_gym.registry import ENV_IDS, MULTI_AGENT_IDS, register_all

__all__ = ["ENV_IDS", "MULTI_AGENT_IDS", "Seat", "privileged", "problem", "seat"]
__version__ = importlib.metadata.version("rsma-gym")

register_all()


def __getattr__(name: str) -> ModuleType:
    if name in ("precoding", "streaming", "multi_agent", "wrappers", "sb3"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
