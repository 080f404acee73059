"""The files that a path stands for."""

import glob
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TypeVar

from rsma_gym.core import InputError

# Left behind by file managers and archivers, and hidden on the systems that make them.
_SYSTEM_NAMES = {"thumbs.db", "desktop.ini", "__macosx"}
# What a published data set keeps beside its recordings.
_DOCUMENT_STEMS = {"readme", "license", "licence", "copying", "notice", "citation", "changelog"}
_DOCUMENT_SUFFIXES = {".md", ".rst", ".pdf"}
_EXPLAINED_FILES = 3

T = TypeVar("T")


def trace_files(path: str | os.PathLike[str]) -> list[Path]:
    """The files of a path or a pattern, sorted by name. A folder stands for those in it and in its subfolders."""
    if not os.fspath(path):
        raise InputError("the path of the traces is empty; give a file or a folder")
    files = [file for match in matches(path) for file in _walk(match)]
    if not files:
        raise InputError(f"{path}: the folder has no visible files but documents; expected one file per recording")
    return files


def matches(path: str | os.PathLike[str]) -> list[Path]:
    """The path itself if it exists, and otherwise what it matches as a pattern such as `logs/*.csv`, if anything."""
    given = Path(path).expanduser()
    if os.path.lexists(given):
        return [given]
    found = map(Path, glob.glob(str(given)))  # noqa: PTH207 (Path.glob takes no absolute pattern)
    return sorted(filter(_may_be_data, found)) or [given]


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
        if _may_be_data(path / name):
            yield from _walk(path / name)


def _may_be_data(path: Path) -> bool:
    """False for what is hidden, and for a document such as a README."""
    is_hidden = path.name.startswith((".", "~$")) or path.name.lower() in _SYSTEM_NAMES
    return not (is_hidden or path.stem.lower() in _DOCUMENT_STEMS or path.suffix.lower() in _DOCUMENT_SUFFIXES)
