"""Noticing an agent that carries what it has learned from one episode into the next."""

import hashlib
import io
import random
import sys
from collections.abc import Iterator
from functools import cache
from types import CodeType, FunctionType, ModuleType
from typing import Any

import cloudpickle
import numpy as np

from rsma_agents.experiments.provenance.code import is_users_file

REFUSAL = (
    "this agent keeps something outside its instance, such as in a class attribute, a global or a closure, and played "
    "a seed differently the second time. Its score would depend on the order of the runs and on the workers. Keep "
    "what it learns on self, draw its random numbers from its seed, and define it again"
)
CAUGHT: list[object] = []
"""The agents that were refused in this process. They may have learned so much by now that a replay shows nothing."""

_GENERATORS = (np.random.Generator, np.random.RandomState, random.Random)


def shared_state(agent: object) -> bytes | None:
    """A digest of all that the episodes of an agent's factory share. None if some of it cannot be pickled."""
    buffer = io.BytesIO()
    try:
        _StatePickler(buffer).dump(agent)
    except Exception:
        return None
    return hashlib.sha256(buffer.getbuffer()).digest()


class _StatePickler(cloudpickle.Pickler):
    """Writes a user's class as its attributes, and a user's function as the values that it can reach."""

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _GENERATORS):  # random numbers are no knowledge
            return tuple, ()
        if isinstance(value, type) and _is_users(value.__module__):
            attributes = {
                name: each for name, each in vars(value).items() if name not in ("_abc_impl", "__slotnames__")
            }
            return list, (), None, iter([*value.__bases__, *attributes.values()])
        if isinstance(value, FunctionType) and _is_users(value.__module__):
            return list, (), None, _reachable(value)
        return super().reducer_override(value)


def _reachable(function: FunctionType) -> Iterator[object]:
    names = sorted(_names(function.__code__))
    values = [function.__globals__.get(name) for name in names]
    modules = [each for each in values if isinstance(each, ModuleType) and _is_users(each.__name__)]
    yield from (function.__closure__, function.__defaults__, function.__kwdefaults__, vars(function), *values)
    yield from (vars(module).get(name) for module in modules for name in names)


def _names(code: CodeType) -> set[str]:
    return set(code.co_names).union(*(_names(each) for each in code.co_consts if isinstance(each, CodeType)))


@cache
def _is_users(module: str) -> bool:
    file = getattr(sys.modules.get(module), "__file__", None)
    return module == "__main__" or module not in sys.modules or (file is not None and is_users_file(file))
