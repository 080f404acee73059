"""Arguments of any type in the types of JSON."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

_MOST_SHOWN = 32  # items of a list or an array


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON: NaN becomes None, and infinity a string."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    if value is None or isinstance(value, bool):
        return value
    # A subclass of a number would be saved with a model under its own name, so it becomes the plain number.
    return int(value) if isinstance(value, int) else float(value) if isinstance(value, float) else str(value)


def name_of(code: object) -> str:
    """A callable's name, also through `functools.partial`."""
    return getattr(getattr(code, "func", code), "__name__", type(code).__name__)


def shown(value: Any) -> Any:
    """An argument in JSON's types, short enough for a heading."""
    if isinstance(value, Mapping):
        return {str(key): shown(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shown(item) for item in value] if len(value) <= _MOST_SHOWN else f"{len(value)} items"
    if is_plain(value):
        return plain(value)
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else name_of(value)


def is_plain(value: object) -> bool:
    """Whether `plain` loses nothing of a value, and gives something short."""
    if isinstance(value, np.ndarray):
        return value.size <= _MOST_SHOWN and value.dtype.kind in "biuf"
    return isinstance(value, str | int | float | complex | Path | np.generic | None)
