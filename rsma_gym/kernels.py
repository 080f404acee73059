"""The decorator behind every Numba kernel."""

import hashlib
import inspect
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])

_digests: dict[str, str] = {}


def kernel(function: F) -> F:
    """Compile `function` on first use, with IEEE arithmetic, and cache it on disk."""
    return _compile(function, fastmath=False)


def fast_kernel(function: F) -> F:
    """A kernel that may reorder sums in order to vectorise. It must never meet NaN or infinity."""
    return _compile(function, fastmath=True)


def _compile(function: F, fastmath: bool) -> F:
    # Numba's cache watches only a kernel's own file. Its entries are named after the function, so a
    # digest of the callees' files in that name retires an entry when any of them changes.
    function.__qualname__ += "_" + _digest(function)
    options: dict[str, Any] = {"fastmath": fastmath, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)


def _digest(function: Callable[..., Any]) -> str:
    module = function.__module__
    imported = {getattr(value, "__module__", None) for value in function.__globals__.values()}
    callees = [_digests[name] for name in sorted(imported & _digests.keys() - {module}, key=str) if name]
    text = _source(module) + "".join(callees)
    _digests[module] = hashlib.sha256(text.encode()).hexdigest()[:8]
    return _digests[module]


@cache
def _source(module: str) -> str:
    return inspect.getsource(sys.modules[module])
