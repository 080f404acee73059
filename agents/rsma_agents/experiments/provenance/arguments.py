"""Arguments of any type as they stand in stored settings."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any

import rsma_gym
from rsma_agents.experiments.provenance.code import object_digest
from rsma_gym.core.values import is_plain, plain, shown

FORMAT_VERSION = 3


def header() -> dict[str, Any]:
    """What every stored settings file starts with."""
    return {"format_version": FORMAT_VERSION, "package_version": rsma_gym.__version__}


def fingerprint(settings: Mapping[str, Any]) -> str:
    """The SHA-256 of settings, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(plain(settings), sort_keys=True).encode()).hexdigest()


def recorded(value: Any) -> Any:
    """An argument in JSON's types, such that different values stay different. What is not plain becomes a digest."""
    if isinstance(value, Mapping):
        return {str(key): recorded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(item) for item in value]
    return plain(value) if is_plain(value) else f"{shown(value)}, sha256 {object_digest(value)}"
