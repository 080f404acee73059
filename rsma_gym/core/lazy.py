"""Packages that offer names without importing them until they are used."""

import ast
import importlib
import importlib.util
import inspect
import pkgutil
import sys
import time
from collections.abc import Callable
from typing import Any

IMPORTED_AT = time.time()
"""When this process began to load the package. A source file that is newer may differ from what runs."""


def lazy_exports(package: str) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`, which serve its submodules and its imports under `TYPE_CHECKING`.

    Type checkers read that same block, so the names are listed once.
    """
    module = sys.modules[package]
    imports = [node for node in ast.walk(ast.parse(inspect.getsource(module))) if isinstance(node, ast.ImportFrom)]
    homes = {alias.name: node.module for node in imports for alias in node.names if node.module != package}

    def find(name: str) -> Any:
        if name == "__all__":
            return [each for each in homes if each not in vars(module)]
        if home := homes.get(name):
            return getattr(importlib.import_module(home), name)
        if name.isidentifier() and not name.startswith("_") and importlib.util.find_spec(f"{package}.{name}"):
            return importlib.import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, lambda: sorted({*vars(module), *homes})


def load(target: Any) -> Any:
    """The object that a `module:name` string names. Anything else is that object already."""
    return pkgutil.resolve_name(target) if isinstance(target, str) else target
