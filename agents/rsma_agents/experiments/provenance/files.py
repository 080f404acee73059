"""The files that arguments name, wherever in a list or a dict they stand, and their digests."""

import hashlib
import os
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from rsma_gym.core import InputError
from rsma_gym.core.files import version_of

MOST_FILES = 20_000


def named_files(value: object) -> Iterator[Path]:
    """Each file that `value` names, and each file within a folder that it names."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple | set | frozenset):
        yield from sorted(file for item in value for file in named_files(item))
    elif (path := _existing(value, Path())) is not None:
        yield from _within(path) if path.is_dir() else [path]


def relocated(value: Any, folder: Path) -> Any:
    """`value` with absolute paths in place of those that exist when they start from `folder`.

    A bare word may be no path at all, so it stays as it is where that serves both meanings.
    """
    if isinstance(value, Mapping):
        return {key: relocated(item, folder) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(relocated(item, folder) for item in value)
    path = _existing(value, folder)
    if path is None or (str(value).isidentifier() and folder.resolve() == Path.cwd()):
        return value
    return str(path.resolve()) if isinstance(value, str) else path.resolve()


def _existing(value: object, folder: Path) -> Path | None:
    if not isinstance(value, str | os.PathLike) or os.fspath(value) in ("", os.sep):
        return None
    path = folder / os.path.expanduser(value)  # noqa: PTH111 (pathlib's raises an error for text such as "~x")
    return path if os.path.isfile(path) or os.path.isdir(path) else None  # noqa: PTH112, PTH113 (and for long text)


def _within(folder: Path) -> list[Path]:
    files = list(islice((each for each in folder.rglob("*") if each.is_file()), MOST_FILES + 1))
    if len(files) > MOST_FILES:
        raise InputError(
            f"an argument names the folder {folder}, whose more than {MOST_FILES:,} files are too many to watch for "
            "changes; name a smaller one"
        )
    return sorted(files)


def file_digest(path: Path) -> str:
    """The SHA-256 of a file, which is read again only when it has changed."""
    return _digest(path.resolve(), version_of(path))


@lru_cache(maxsize=20_000)
def _digest(path: Path, version: tuple[int, ...]) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
