"""Calling a kernel at less cost, where its arguments' types never change."""

import pkgutil
from collections.abc import Callable
from typing import Generic, ParamSpec, TypeVar

import numba
from numba.extending import is_jitted

P = ParamSpec("P")
R = TypeVar("R")


class Specialised(Generic[P, R]):
    """A module's kernel, fixed to the types of its first call. `call` has the kernel's signature.

    Numba works out every argument's type in each call, which for a named tuple of arrays costs more than a small
    kernel's work. This skips that check, so it is only for callers that build all the arguments themselves.
    """

    def __init__(self, kernel: Callable[P, R]) -> None:
        self.__setstate__(f"{kernel.__module__}:{kernel.__name__}")

    def __getstate__(self) -> str:
        # Compiled code cannot be pickled.
        return self._name

    def __setstate__(self, name: str) -> None:
        self._name = name
        kernel = pkgutil.resolve_name(name)
        # Under NUMBA_DISABLE_JIT a kernel is a plain function.
        self.call: Callable[P, R] = self._first_call if is_jitted(kernel) else kernel

    def _first_call(self, *args: P.args, **kwargs: P.kwargs) -> R:
        self.call = pkgutil.resolve_name(self._name).compile(tuple(map(numba.typeof, args)))
        return self.call(*args, **kwargs)
