"""The files that a path stands for."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from rsma_gym.core import InputError

# Left behind by file managers and archivers, and hidden on the systems that make them.
_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx"}
_EXPLAINED_FILES = 3

T = TypeVar("T")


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


def read_each(files: Iterable[Path], read: Callable[[Path], T]) -> dict[Path, T]:
    """Read every file, and name all the bad ones in one error. An error of `read` must name its file."""
    results, errors = {}, {}
    for file in files:
        try:
            results[file] = read(file)
        except InputError as error:
            errors[file] = str(error)
    if not errors:
        return results
    report = " ".join(f"({number}) {error}." for number, error in enumerate([*errors.values()][:_EXPLAINED_FILES], 1))
    if others := [*errors][_EXPLAINED_FILES:]:
        report += f" The others are {', '.join(map(str, others))}"
    count = f"{len(errors)} of {len(errors) + len(results)} files cannot be read"
    raise InputError(f"{count}: {report}" if len(errors) > 1 else errors.popitem()[1])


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
