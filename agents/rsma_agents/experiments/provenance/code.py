"""Which code a run comes from: the user's modules, installed packages, and objects that no file holds."""

import ast
import dis
import hashlib
import importlib.machinery
import importlib.metadata
import importlib.util
import io
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import cloudpickle

from rsma_gym.core.lazy import IMPORTED_AT
from rsma_gym.numerics.imports import imported_names

PACKAGES = ("rsma_gym", "rsma_agents")
_NAMED_CODE = re.compile(r"[\w.]+:[\w.]+")
_CLASS_ID = re.compile(r"[0-9a-f]{32}")
_LIBRARY_FOLDERS = {"site-packages", "dist-packages"}
# A worker has imported these before any job comes, so they are never sent, even if they are a user's own checkout.
_REQUIRED = {re.split(r"[^\w-]", each)[0].replace("-", "_") for each in importlib.metadata.requires("rsma-gym") or ()}


class Source(NamedTuple):
    """A module's text. `folders` is a package's `__path__`, and a namespace package has no `file`."""

    text: bytes
    file: str | None
    folders: list[str] | None


@dataclass(frozen=True)
class Code:
    """The code behind an agent or an env, apart from this project's own."""

    sources: dict[str, Source] = field(default_factory=dict)
    """The user's modules, with all of the user's modules that they import. Workers are sent these."""
    installed: dict[str, str] = field(default_factory=dict)
    """The digest of each installed package that an agent or a function was taken from."""
    in_main: dict[str, object] = field(default_factory=dict)
    """What was named as `__main__:name`."""
    unfiled: str | None = None
    """A digest of the functions and classes that cannot be imported, such as those of a script or a notebook."""

    def __bool__(self) -> bool:
        return bool(self.sources or self.installed or self.in_main or self.unfiled)

    def digests(self) -> dict[str, str]:
        """A SHA-256 for each part."""
        sources = {name: hashlib.sha256(each.text).hexdigest() for name, each in sorted(self.sources.items())}
        return sources | self.installed | ({"__main__": self.unfiled} if self.unfiled else {})


class Snapshot:
    """Reads each file once, so that an edit during an experiment cannot part a run's key from its code."""

    def __init__(self) -> None:
        self._sources: dict[str, Source | None] = {}
        self._packages: dict[str, str] = {}

    def package(self, name: str) -> str:
        """The digest of an installed package."""
        if name not in self._packages:
            self._packages[name] = digest_on_disk(name)
        return self._packages[name]

    def own_packages(self) -> dict[str, str]:
        """The digests of this project's packages, which change with an edit though the version does not."""
        return {name: self.package(name) for name in PACKAGES}

    def code(self, targets: Iterable[object], data: object = None, modules: Iterable[str] = ()) -> Code:
        """The code behind `targets`, which are callables or `module:name` strings, the objects in `data`, and
        `modules`. Other strings among the targets are passed over.
        """
        homes, in_main = set(modules), {}
        objects: list[object] = []
        for target in targets:
            if is_named_code(target):
                module, _, name = str(target).partition(":")
                homes.add(module)
                if module == "__main__":
                    in_main[name.partition(".")[0]] = getattr(sys.modules[module], name.partition(".")[0])
            elif callable(target):
                homes.add(getattr(getattr(target, "func", target), "__module__", None) or "builtins")
                objects.append(target)
        survey = _Survey([objects, in_main, data])
        sources = self._with_imports(homes | survey.modules)
        packages = {name.partition(".")[0] for name in homes - sources.keys()}
        packages -= {*PACKAGES, *sys.stdlib_module_names, "__main__"}
        installed = {name: self.package(name) for name in sorted(packages)}
        return Code(sources, installed, in_main, survey.digest if survey.unfiled else None)

    def _with_imports(self, modules: set[str]) -> dict[str, Source]:
        found: dict[str, Source] = {}
        waiting = list(modules)
        while waiting:
            name = waiting.pop()
            if name not in self._sources:
                self._sources[name] = _read(name)
            source = self._sources[name]
            if source is not None and name not in found:
                found[name] = source
                parent = name.rpartition(".")[0]
                waiting += [parent, *_imports(source.text, parent if source.folders is None else name)]
        return found


def is_named_code(value: object) -> bool:
    """Whether `value` is a string of the form `module:name`."""
    return isinstance(value, str) and _NAMED_CODE.fullmatch(value) is not None


def object_digest(value: object) -> str:
    """The SHA-256 of any object that can be sent to a worker."""
    return _Survey(value).digest


def digest_on_disk(package: str) -> str:
    """The SHA-256 of a top-level package's or module's sources, as they are now."""
    return hashlib.sha256(b"".join(file.read_bytes() for file in _source_files(package))).hexdigest()


def edited_since_import() -> bool:
    """Whether this project's code on disk may be newer than what this process has loaded."""
    return any(file.stat().st_mtime > IMPORTED_AT for package in PACKAGES for file in _source_files(package))


def _source_files(package: str) -> list[Path]:
    spec = _find(package)
    if spec is not None and spec.submodule_search_locations:
        return [file for folder in spec.submodule_search_locations for file in sorted(Path(folder).rglob("*.py"))]
    return [Path(str(spec.origin))] if spec is not None and spec.has_location else []


def is_users_file(file: str) -> bool:
    """Whether a source file belongs neither to Python, nor to an installed library, nor to this project."""
    in_library = _LIBRARY_FOLDERS.intersection(Path(file).parts) or _lies_in(file, [sysconfig.get_path("stdlib")])
    return not in_library and not is_our_file(file) and Path(file).exists()


def is_our_file(file: str) -> bool:
    """Whether a source file belongs to this project."""
    return _lies_in(file, [folder for name in PACKAGES for folder in sys.modules[name].__path__])


def _lies_in(file: str, folders: Iterable[str]) -> bool:
    path = Path(file).resolve()
    return any(path.is_relative_to(Path(folder).resolve()) for folder in folders)


def _find(name: str) -> importlib.machinery.ModuleSpec | None:
    """A module's spec. Unlike `importlib.util.find_spec`, this imports no parent package."""
    if name in sys.modules:
        return getattr(sys.modules[name], "__spec__", None)
    parent = name.rpartition(".")[0]
    if not parent:
        return importlib.util.find_spec(name)
    folders = getattr(_find(parent), "submodule_search_locations", None)
    return importlib.machinery.PathFinder.find_spec(name.rpartition(".")[2], list(folders)) if folders else None


def _read(name: str) -> Source | None:
    """A user's module as it is on disk now, or None for any other name."""
    if name.partition(".")[0] in ("", "__main__", *PACKAGES, *_REQUIRED) or (spec := _find(name)) is None:
        return None
    folders = None if spec.submodule_search_locations is None else list(spec.submodule_search_locations)
    if spec.origin is None:
        return Source(b"", None, folders) if folders and is_users_file(folders[0]) else None
    if spec.origin.endswith(".py") and is_users_file(spec.origin):
        return Source(Path(spec.origin).read_bytes(), spec.origin, folders)
    return None


@lru_cache(maxsize=1024)
def _imports(text: bytes, package: str) -> list[str]:
    """Every name in a module's import statements that may be a module, also within functions."""
    try:
        return imported_names(ast.walk(ast.parse(text)), package)
    except SyntaxError:  # which shows, with its place, if the module is ever imported
        return []


class _Survey(cloudpickle.Pickler):
    """Pickles an object to learn its `digest`, the `modules` that it needs, and whether it holds `unfiled` code."""

    def __init__(self, value: object) -> None:
        buffer = io.BytesIO()
        super().__init__(buffer)
        self.modules: set[str] = set()
        self.unfiled = False
        self.dump(value)
        self.digest = hashlib.sha256(buffer.getbuffer()).hexdigest()

    def persistent_id(self, value: object) -> object:
        """Which equal strings are one object, and the order of a set of strings, differ from process to process."""
        if type(value) is str:
            return value.encode(errors="surrogatepass")
        if isinstance(value, set | frozenset) and all(type(each) is str for each in value):
            return type(value), sorted(value)
        return None

    def reducer_override(self, value: Any) -> Any:
        reduced = super().reducer_override(value)
        if isinstance(value, ModuleType):
            self.modules.add(value.__name__)
        elif isinstance(value, CodeType):
            self.unfiled = self.unfiled or not is_our_file(value.co_filename)
            self.modules.update(_imported_by(value))
        elif isinstance(value, type | FunctionType):
            self.modules.add(value.__module__ or "")
            if isinstance(value, type) and reduced is not NotImplemented and value.__module__ != "builtins":
                self.unfiled = True
                # cloudpickle gives such a class a random id, with which no later process would find its runs.
                arguments = [each for each in reduced[1] if not (isinstance(each, str) and _CLASS_ID.fullmatch(each))]
                return (reduced[0], tuple(arguments), *reduced[2:])
        return reduced


def _imported_by(code: CodeType) -> Iterator[str]:
    module = ""
    for instruction in dis.get_instructions(code):
        if instruction.opname == "IMPORT_NAME":
            yield (module := instruction.argval)
        elif instruction.opname == "IMPORT_FROM":
            yield f"{module}.{instruction.argval}"
