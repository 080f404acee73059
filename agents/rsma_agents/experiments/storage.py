"""Writing results so that nothing is half written, overwritten unasked or run as a formula."""

import hashlib
import json
import math
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache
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


def claim_folder(out: Path, settings: dict[str, Any], outputs: Iterable[str], overwrite: bool) -> None:
    """Make `out` the folder of these settings. If it already is, its `outputs` may be written again."""
    path, paths = out / "settings.json", [out / name for name in outputs]
    if path.is_file() and path.read_bytes() == _json(settings):
        return
    if path.exists() and not overwrite:
        raise ValueError(
            f"{out} holds the results of other settings or data; choose another --out, or pass --overwrite to replace "
            "its tables and plots (finished runs are kept, and reused only where all their settings match)"
        )
    claim([path, *paths], overwrite)
    for stale in paths:
        stale.unlink(missing_ok=True)
    write_json(path, settings)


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
        scratch.write_bytes(_json(content))


def _json(content: Any) -> bytes:
    return (json.dumps(plain(content), indent=1, ensure_ascii=False) + "\n").encode()


def as_text(cell: Any) -> Any:
    """Keep a spreadsheet from reading a user's text as a formula."""
    return "'" + cell if isinstance(cell, str) and cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def write_csv(path: Path, tables: Any) -> None:
    """Write a DataFrame, or an iterator of them with the same columns."""
    with atomic(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        for n, table in enumerate(tables if isinstance(tables, Iterator) else [tables]):
            texts = {name: table[name].map(as_text) for name in table.select_dtypes(exclude=["number", "bool"])}
            table.assign(**texts).rename(columns=as_text).to_csv(file, index=False, header=n == 0)


def file_digest(path: Path) -> str:
    status = path.stat()
    return _digest(path.resolve(), (status.st_size, status.st_mtime_ns, status.st_ctime_ns))


@lru_cache(maxsize=20_000)
def _digest(path: Path, stamp: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
