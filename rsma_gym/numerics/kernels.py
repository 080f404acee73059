"""The decorator behind every Numba kernel."""

import ast
import hashlib
import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import numba
from numba.core.compiler import Compiler
from numba.core.compiler_lock import global_compiler_lock
from numba.extending import is_jitted, overload

from rsma_gym.numerics.compiling import first_compilation
from rsma_gym.numerics.imports import imported_names

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """Compile `function` on first use, with IEEE arithmetic, and cache it on disk."""
    return _compile(function, fastmath=False)


def fast_kernel(function: F) -> F:
    """A kernel that may reorder sums in order to vectorise. It must never meet NaN or infinity."""
    return _compile(function, fastmath=True)


def formula(function: F) -> F:
    """Leave `function` as plain Python, which arrays can pass through, and let kernels call it.

    It compiles sooner than a `kernel`, since it needs no code to take its arguments from Python.
    """
    return in_kernels(function, function)


def in_kernels(function: F, stand_in: Callable[..., Any]) -> F:
    """Make a kernel that calls `function` run `stand_in`, with IEEE arithmetic."""
    overload(function, jit_options=_options(fastmath=False), strict=False)(lambda *types: stand_in)
    return function


class _Compiler(Compiler):
    """Keeps Numba's own helpers, such as the product of complex numbers, apart for each kind of arithmetic.

    Numba compiles a helper once in a process, with the arithmetic of the first kernel that needs it. The digits of all
    later kernels would then depend on which came first, and the cache would keep them so.
    """

    helpers: ClassVar[dict[bool, dict[object, object]]] = {False: {}, True: {}}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        context = self.state.targetctx  # a copy that serves this kernel alone
        context.cached_internal_func = self.helpers[bool(context.fastmath)]


def _options(fastmath: bool) -> Any:
    # Numba links a copy of each callee into every caller and optimises it again, which may reorder its sums anew.
    # Which copy a call reaches depends on what was compiled and what came from the cache, so nothing is called.
    return {
        "fastmath": fastmath,
        "error_model": "numpy",
        "forceinline": True,
        "no_cfunc_wrapper": True,
        "pipeline_class": _Compiler,
    }


def _compile(function: F, fastmath: bool) -> F:
    # Numba's cache watches only a kernel's own file, not the constants and kernels that it imports. Its entries
    # are named after the function, so a digest of those sources in that name retires them on any change.
    function.__qualname__ += "_" + _digest(function.__module__)
    options = _options(fastmath)
    try:
        compiled = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no folder is writable
        return numba.njit(**options)(function)
    if is_jitted(compiled):
        folder = Path(str(compiled.stats.cache_path))
        _remove_retired(folder, function.__module__)
        _share_compilation(compiled, folder, f"{Path(function.__code__.co_filename).stem}.{function.__qualname__}-")
    return compiled


def _share_compilation(compiled: Any, folder: Path, stem: str) -> None:
    """Make processes that need a kernel at the same time compile it only once between them."""
    load_or_compile = compiled.compile

    def in_turn(signature: object) -> Any:
        # Numba's lock comes first in every thread, or two threads could each hold the lock that the other needs.
        with global_compiler_lock, first_compilation(folder, stem):
            return load_or_compile(signature)

    compiled.compile = in_turn


@cache
def _digest(module: str) -> str:
    """Covers `module`, and all that it imports at its top level from its own package or from this one."""
    packages = {module.partition(".")[0], "rsma_gym"}
    texts, waiting = {}, [module]
    while waiting:
        name = waiting.pop()
        if name not in texts and name in sys.modules and name.partition(".")[0] in packages:
            texts[name], imports = _source(name)
            waiting += imports
    return hashlib.sha256(b"".join(texts[name] for name in sorted(texts))).hexdigest()[:8]


@cache
def _source(module: str) -> tuple[bytes, list[str]]:
    """A module's text, and the names that it imports at its top level, which are all that its kernels can use."""
    file = getattr(sys.modules[module], "__file__", None)
    text = Path(file).read_bytes() if file else b""
    return text, imported_names(ast.parse(text).body, sys.modules[module].__package__ or "")


@cache
def _remove_retired(folder: Path, module: str) -> None:
    for file in folder.glob(f"{module.rpartition('.')[2]}.*.nb[icl]"):
        if f"_{_digest(module)}-" not in file.name:
            file.unlink(missing_ok=True)
