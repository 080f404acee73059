"""Writing results so that nothing is half written, overwritten unasked or run as a formula."""

import hashlib
import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rsma_gym

FORMAT_VERSION = 1


def header() -> dict[str, Any]:
    """What every stored settings file starts with."""
    return {"format_version": FORMAT_VERSION, "package_version": rsma_gym.__version__}


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A scratch path that becomes `path` only if the block finishes."""
    scratch = path.with_name(f".{path.stem}.{os.getpid()}.part{path.suffix}")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def claim(paths: Iterable[Path], overwrite: bool) -> None:
    """Make sure, before any work, that `paths` can be written and that doing so loses nothing."""
    for path in paths:
        if path.is_dir():
            raise ValueError(f"{path} is a folder; name a file")
        if path.exists() and not overwrite:
            raise ValueError(f"{path} already exists; choose another --out, or pass --overwrite")
        path.parent.mkdir(parents=True, exist_ok=True)
        if not os.access(path.parent, os.W_OK):
            raise ValueError(f"{path.parent} is not writable; choose another --out")


def plain(value: Any) -> Any:
    """`value` in the types of strict JSON: NaN becomes None, and infinity a string."""
    if isinstance(value, dict):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return value if isinstance(value, str | int | float | None) else str(value)


def write_json(path: Path, content: Any) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(plain(content), indent=1, ensure_ascii=False) + "\n", encoding="utf-8")


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from reading a user's text as a formula."""
    return "'" + cell if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_csv(path: Path, table: Any) -> None:
    texts = {name: table[name].map(as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
    with atomic(path) as scratch:
        table.assign(**texts).rename(columns=as_text).to_csv(scratch, index=False)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
