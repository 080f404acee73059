"""The files that a path stands for."""

import os
from collections.abc import Iterator
from pathlib import Path

from rsma_gym.core import InputError

# Left behind by file managers and archivers, and hidden on the systems that make them.
_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx"}


def trace_files(path: str | os.PathLike[str]) -> list[Path]:
    """The file itself, or every visible file in a folder and its subfolders, sorted by name."""
    if not os.fspath(path):
        raise InputError("the path of the traces is empty; give a file or a folder")
    root = Path(path).expanduser()
    files = list(_walk(root))
    if not files:
        raise InputError(f"{root}: the folder has no visible files; expected one file per recording")
    return files


def data_files(*sources: object) -> list[Path]:
    """The files behind arguments such as `head_traces`. None and parsed recordings have no files."""
    listed = [each for source in sources for each in (source if isinstance(source, list | tuple) else [source])]
    return [file for each in listed if isinstance(each, str | os.PathLike) for file in trace_files(each)]


def _walk(path: Path) -> Iterator[Path]:
    try:
        if path.is_file():
            yield path
            return
        names = sorted(child.name for child in path.iterdir())
    except (FileNotFoundError, NotADirectoryError):
        raise FileNotFoundError(f"{path}: no such file or folder; check the path") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be opened ({error.strerror}); check the path and permissions") from None
    for name in names:
        if not name.startswith((".", "~$")) and name.lower() not in _SYSTEM_NAMES:
            yield from _walk(path / name)
