"""Gymnasium environments for rate-splitting radio and 360° video streaming.

Importing this package registers the ids and loads nothing heavy.
"""

import importlib.metadata
from typing import TYPE_CHECKING

from rsma_gym.access import AnyEnv, Seat, describe, family, privileged, problem, seat
from rsma_gym.core.family import Constraint, Family, Metric, ParallelVariant, Variant
from rsma_gym.core.info import InfoTable
from rsma_gym.core.lazy import lazy_exports
from rsma_gym.core.problem import Problem
from rsma_gym.core.settings import Settings, environment
from rsma_gym.core.simulator import Simulator
from rsma_gym.core.single import SingleEnv
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.registry import FAMILIES, register_built_in, register_family

if TYPE_CHECKING:
    from rsma_gym import beamforming, ladder, precoding, sb3, scheduling, streaming, surface, wrappers  # noqa: F401
    from rsma_gym.core.transform import Transform
    from rsma_gym.numerics.randomness import Purpose, Streams
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "ENV_IDS",
    "FAMILIES",
    "MULTI_AGENT_IDS",
    "RL_IDS",
    "AnyEnv",
    "Constraint",
    "Family",
    "InfoTable",
    "Metric",
    "NativeVectorEnv",
    "ParallelVariant",
    "Problem",
    "Purpose",
    "Seat",
    "Settings",
    "Simulator",
    "SingleEnv",
    "Streams",
    "Transform",
    "Variant",
    "describe",
    "environment",
    "family",
    "privileged",
    "problem",
    "register_family",
    "seat",
]
__version__ = importlib.metadata.version("rsma-gym")

register_built_in()

ENV_IDS = tuple(env_id for each in FAMILIES.values() for env_id in each.ids)
"""The built-in Gymnasium ids."""
RL_IDS = tuple(env_id for each in FAMILIES.values() for env_id in each.rl_ids)
"""Their twins for RL libraries, in the same order."""
MULTI_AGENT_IDS = tuple(env_id for each in FAMILIES.values() for env_id in each.parallel_ids)
"""The built-in PettingZoo ids."""
