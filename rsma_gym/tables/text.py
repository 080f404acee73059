"""A data file as text."""

from pathlib import Path

from rsma_gym.core import InputError

# Parsing takes a few hundred bytes per line, so a file at either limit needs about 1.5 GB.
MAX_FILE_BYTES = 128 * 2**20
MAX_LINES = 5_000_000


def read_text(file: Path) -> str:
    """The text of a file that is neither empty nor past the limits. Bytes that are not UTF-8 become escapes."""
    try:
        size = file.stat().st_size
        if size > MAX_FILE_BYTES:
            raise InputError(
                f"{file}: {size:,} bytes is past the limit of {MAX_FILE_BYTES // 2**20} MiB per file; "
                "split it into a folder of files"
            )
        text = file.read_text(encoding="utf-8-sig", errors="backslashreplace")
    except OSError as error:
        raise InputError(f"{file}: cannot be read ({error.strerror}); check the path and permissions") from None
    if "\0" in text:
        raise InputError(
            f"{file}: it has zero bytes, so it is UTF-16 or not text; save it as UTF-8, or move it away if it is "
            "not a recording"
        )
    if not text.strip():
        raise InputError(f"{file}, line 1: the file is empty; expected samples, so fill or remove it")
    if text.count("\n") > MAX_LINES:
        raise InputError(f"{file}: past the limit of {MAX_LINES:,} lines per file; split it into a folder of files")
    return text
