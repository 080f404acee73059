"""Arguments of any type as they stand in stored settings and in headings."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rsma_agents.experiments.provenance import object_digest
from rsma_agents.experiments.storage import plain

_MOST_SHOWN = 32  # items of a list or an array


def fingerprint(settings: Mapping[str, Any]) -> str:
    """The SHA-256 of settings, whatever the order of their keys."""
    return hashlib.sha256(json.dumps(plain(settings), sort_keys=True).encode()).hexdigest()


def name_of(code: object) -> str:
    """A callable's name, also through `functools.partial`."""
    return getattr(getattr(code, "func", code), "__name__", type(code).__name__)


def recorded(value: Any) -> Any:
    """An argument in JSON's types, such that different values stay different. What is not plain becomes a digest."""
    if isinstance(value, Mapping):
        return {str(key): recorded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(item) for item in value]
    return plain(value) if _is_plain(value) else f"{shown(value)}, sha256 {object_digest(value)}"


def shown(value: Any) -> Any:
    """An argument in JSON's types, short enough for a heading."""
    if isinstance(value, Mapping):
        return {str(key): shown(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shown(item) for item in value] if len(value) <= _MOST_SHOWN else f"{len(value)} items"
    if _is_plain(value):
        return plain(value)
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else name_of(value)


def _is_plain(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.size <= _MOST_SHOWN and value.dtype.kind in "biuf"
    return isinstance(value, str | int | float | complex | Path | np.generic | None)
