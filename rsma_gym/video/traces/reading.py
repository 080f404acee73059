"""From an environment's arguments to recordings, parsing each file once."""

import os
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from rsma_gym.video.traces.errors import LayoutError, excerpt
from rsma_gym.video.traces.head_formats import HEAD_FORMATS, Columns, checked_columns
from rsma_gym.video.traces.link_formats import LINK_FORMATS
from rsma_gym.video.traces.link_trace import LinkTrace
from rsma_gym.video.traces.paths import trace_files
from rsma_gym.video.traces.viewing import Viewing

# Parsing takes a few hundred bytes per line, so a file at either limit needs about 1.5 GB.
MAX_FILE_BYTES = 128 * 2**20
MAX_LINES = 5_000_000
_CACHED_FILES = 16_384
_FORMATS: dict[str, Mapping[str, Any]] = {"head": HEAD_FORMATS, "link": LINK_FORMATS}

Location = str | os.PathLike[str]
_Recording = TypeVar("_Recording", Viewing, LinkTrace)


def read_head_traces(
    path: Location | Viewing | Sequence[Location | Viewing],
    format: str = "csv",
    columns: Mapping[str, str] | None = None,
) -> list[Viewing]:
    """Read recorded head movement.

    Args:
        path: A file, a folder, a `Viewing`, or a list of these.
        format: "csv", "salient360", "vidstr", "avtrack360", "nasrabadi" or "sabre360".
        columns: For "csv", our column names mapped to the file's, as in `{"time_ms": "t", "yaw_deg": "Y"}`.
    """
    pairs = () if columns is None else checked_columns(columns)
    if pairs and _checked_format("head", format) != "csv":
        raise ValueError(f"head_columns applies to head_format=csv, not {format}; leave one of them out")
    return _read(path, Viewing, "head", format, pairs)


def read_link_traces(
    path: Location | LinkTrace | Sequence[Location | LinkTrace], format: str = "csv"
) -> list[LinkTrace]:
    """Read recorded throughput, one trace per file.

    Args:
        path: A file, a folder, a `LinkTrace`, or a list of these.
        format: "csv", "pensieve", "mahimahi", "ghent", "sabre" or "raca".
    """
    return _read(path, LinkTrace, "link", format, ())


def _checked_format(kind: str, format: str) -> str:
    if not isinstance(format, str) or format.lower() not in _FORMATS[kind]:
        raise ValueError(f"{kind}_format is {excerpt(format)}; expected one of {', '.join(_FORMATS[kind])}")
    return format.lower()


def _read(given: object, parsed: type[_Recording], kind: str, format: str, columns: Columns) -> list[_Recording]:
    format = _checked_format(kind, format)
    recordings = []
    for source in given if isinstance(given, list | tuple) and given else [given]:
        if isinstance(source, parsed):
            recordings.append(source)
        elif isinstance(source, str | os.PathLike):
            for file in trace_files(source):
                status = file.stat()
                recordings.extend(_parse(file.resolve(), status.st_size, status.st_mtime_ns, kind, format, columns))
        else:
            raise ValueError(
                f"{kind}_traces holds {excerpt(source)}; expected a file, a folder, a {parsed.__name__} "
                "or a non-empty list of these"
            )
    return recordings


@lru_cache(maxsize=_CACHED_FILES)
def _parse(file: Path, size: int, mtime_ns: int, kind: str, format: str, columns: Columns) -> tuple[Any, ...]:
    """`mtime_ns` is only part of the cache's key."""
    text = _text(file, size)
    options = {"columns": columns} if columns else {}
    try:
        return tuple(_FORMATS[kind][format](text, str(file), **options))
    except LayoutError as error:
        others = ", ".join(name for name in _FORMATS[kind] if name != format)
        raise ValueError(f"{file}, {error}; if it is not {format}, set {kind}_format ({others})") from None
    except ValueError as error:
        raise ValueError(f"{file}, {error}") from None


def _text(file: Path, size: int) -> str:
    if size > MAX_FILE_BYTES:
        raise ValueError(
            f"{file}: {size:,} bytes is past the limit of {MAX_FILE_BYTES // 2**20} MiB per file; "
            "split it into a folder of files"
        )
    try:
        text = file.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ValueError(
            f"{file}, line {line}: not UTF-8 text; save it as UTF-8, or move it away if it is not a trace"
        ) from None
    except OSError as error:
        raise ValueError(f"{file}: cannot be read ({error.strerror}); check its permissions") from None
    if not text.strip():
        raise ValueError(f"{file}, line 1: the file is empty; expected samples, so fill or remove it")
    if text.count("\n") > MAX_LINES:
        raise ValueError(f"{file}: past the limit of {MAX_LINES:,} lines per file; split it into a folder of files")
    return text
