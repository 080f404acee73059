"""The decorator behind every Numba kernel."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import numba

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function` on first use, with IEEE arithmetic, and cache it on disk."""
    return _compile(function, fastmath=False)


def fast_kernel(function: F) -> F:
    """A kernel that may reorder sums in order to vectorise. It must never meet NaN or infinity."""
    return _compile(function, fastmath=True)


def _compile(function: F, fastmath: bool) -> F:
    # Numba's cache watches only a kernel's own file, not the constants and kernels that it imports. Its entries
    # are named after the function, so a digest of the sources in that name retires them all on any change.
    function.__qualname__ += "_" + _digest(function.__module__)
    # Numba links a copy of each callee into every caller and optimises it again, which may reorder its sums anew.
    # Which copy a call reaches depends on what was compiled and what came from the cache, so nothing is called.
    options: dict[str, Any] = {"fastmath": fastmath, "error_model": "numpy", "forceinline": True}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)


def _digest(module: str) -> str:
    """Covers the package that `module` is in, and this one, whose kernels and constants it may use."""
    own = module.partition(".")[0]
    return hashlib.sha256((package_digest("rsma_gym") + package_digest(own)).encode()).hexdigest()[:8]


@cache
def package_digest(package: str) -> str:
    """The SHA-256 of an imported package's sources, as they were when it was first asked for."""
    digest = hashlib.sha256()
    for folder in getattr(sys.modules[package], "__path__", []):
        for file in sorted(Path(folder).rglob("*.py")):
            digest.update(file.read_bytes())
    return digest.hexdigest()
