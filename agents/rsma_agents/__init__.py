"""The papers' agents, their baselines and ours, with the loop and the evaluation that compare them fairly."""

import importlib
from typing import Any

from rsma_agents.base import Agent
from rsma_agents.catalogue import AGENTS, make
from rsma_agents.loop import run

_LAZY = {entry.class_name: entry.module for entries in AGENTS.values() for entry in entries.values()} | {
    "evaluate": "experiments.evaluation",
    "from_sb3": "models",
    "SB3Policy": "sb3_policy",
    "summarize": "experiments.summary",
}

__all__ = ["AGENTS", "Agent", "make", "run"]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_LAZY[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, *_LAZY]
