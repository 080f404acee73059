"""Sending a task to another process together with the user's modules, so that it runs exactly that code."""

import importlib.abc
import importlib.machinery
import importlib.util
import pickle
import sys
import threading
from collections.abc import Mapping, Sequence
from functools import cache
from types import CodeType
from typing import Any, NamedTuple

import cloudpickle

from rsma_agents.experiments.provenance.code import Code, Source, digest_on_disk
from rsma_agents.experiments.running.training import TrainingTask
from rsma_agents.experiments.running.work import Task

_loaded_digest = cache(digest_on_disk)
"""A package's digest when this process first used it, and so that of the code in its memory."""


class Parcel(NamedTuple):
    """The task is bytes, so that a Dask scheduler passes it on without needing the user's modules."""

    task: bytes
    sources: dict[str, Source]
    packages: dict[str, str]


def pack(task: Task | TrainingTask, codes: Sequence[Code], own_packages: Mapping[str, str]) -> Parcel:
    """`codes` is all that the task's env and agents need."""
    sources = {name: source for code in codes for name, source in code.sources.items()}
    installed = {name: digest for code in codes for name, digest in code.installed.items()}
    in_main = {name: value for code in codes for name, value in code.in_main.items()}
    return Parcel(cloudpickle.dumps((in_main, task)), sources, {**own_packages, **installed})


def deliver(parcel: Parcel) -> Any:
    """What a worker runs."""
    for name, digest in parcel.packages.items():
        if _loaded_digest(name) != digest:
            raise ChildProcessError(
                f"a worker has other code of {name} than this experiment began with; "
                "install the same everywhere, restart any Dask workers, and run it again"
            )
    with _unpacking:
        _importer.serve(parcel.sources)
        in_main, task = pickle.loads(parcel.task)
        vars(sys.modules["__main__"]).update(in_main)
        task.registration.apply()
    return task.run()


class _Importer(importlib.abc.MetaPathFinder):
    """Imports the user's modules from the text that was sent, whatever this machine's files hold."""

    def __init__(self) -> None:
        self._sources: dict[str, Source] = {}

    def serve(self, sources: dict[str, Source]) -> None:
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)
        known = [name for name in sources if name in self._sources or name in sys.modules]
        if any(self._sources.get(name) != sources[name] for name in known):
            # An unchanged module may hold names from a changed one, so all are imported anew.
            for name in (*self._sources, *sources):
                sys.modules.pop(name, None)
            self._sources.clear()
        self._sources |= sources

    def find_spec(self, name: str, path: object = None, target: object = None) -> importlib.machinery.ModuleSpec | None:
        if (source := self._sources.get(name)) is None:
            return None
        loader = None if source.file is None else _Loader(name, source.file, source.text)
        spec = importlib.machinery.ModuleSpec(name, loader, origin=source.file)
        spec.submodule_search_locations, spec.has_location = source.folders, source.file is not None
        return spec


class _Loader(importlib.machinery.SourceFileLoader):
    """A module keeps its file's path, so that it finds any data that lies beside it."""

    def __init__(self, name: str, path: str, text: bytes) -> None:
        super().__init__(name, path)
        self._text = text

    def get_code(self, name: str) -> CodeType:
        return compile(self._text, self.path, "exec", dont_inherit=True)

    def get_source(self, name: str) -> str:
        """Gives tracebacks their lines on a machine that lacks the file."""
        return importlib.util.decode_source(self._text)


_importer = _Importer()
_unpacking = threading.Lock()
