"""Naming recordings, and holding some out for a test. Neither depends on where the data is kept."""

import hashlib
import math
import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

import numpy as np

from rsma_gym.core import InputError, checks

PARTS = ("train", "test")


class Trace(Protocol):
    """A recording that may have been read from a file."""

    @property
    def file(self) -> str: ...


def trace_names(traces: Sequence[Trace]) -> list[str]:
    """Each trace's file name, with its folders where two files share a name. A trace with no file has its position."""
    namesakes: dict[str, set[str]] = {}
    for trace in traces:
        namesakes.setdefault(Path(trace.file).name, set()).add(trace.file)
    names = {}
    for name, files in namesakes.items():
        root = os.path.commonpath([Path(file).absolute() for file in files])
        for file in files:
            names[file] = name if len(files) == 1 else Path(file).absolute().relative_to(root).as_posix()
    return [names[trace.file] if trace.file else f"#{index}" for index, trace in enumerate(traces)]


def checked_fraction(test_fraction: float) -> float:
    """The share that is held out."""
    if not 0 < checks.number("test_fraction", test_fraction) < 1:
        raise InputError(f"test_fraction={test_fraction!r} is not allowed; give a number above 0 and below 1")
    return float(test_fraction)


def held_out(kind: str, names: Sequence[str], test_fraction: float, seed: int, remedy: str) -> np.ndarray:
    """Which names are in the test part: the first `test_fraction` of them, in the order of their SHA-256 digests."""

    def digest(name: str) -> bytes:
        # File systems differ in how they compose an accent with its letter.
        text = unicodedata.normalize("NFC", f"{seed}/{kind}/{name}")
        return hashlib.sha256(text.encode(errors="backslashreplace")).digest()

    distinct = sorted(set(names), key=digest)
    if len(distinct) < 2:
        raise InputError(f"a split by {kind} needs two or more {kind}s, but the data has only {distinct}; {remedy}")
    n_test = min(max(math.floor(test_fraction * len(distinct) + 0.5), 1), len(distinct) - 1)
    tested = set(distinct[:n_test])
    return np.array([name in tested for name in names])
