"""Telling whether a file has changed."""

from pathlib import Path


def version_of(path: str | Path) -> tuple[int, ...]:
    """Changes when the file is written or replaced, even by a copy that keeps its size and its modification time."""
    status = Path(path).stat()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
