"""From files, folders and lists of them to recordings, parsing each file once."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from rsma_gym.core import InputError
from rsma_gym.core.cache import by_file_version, sized_cache
from rsma_gym.tables.errors import excerpt
from rsma_gym.tables.paths import read_each, trace_files
from rsma_gym.tables.samples import TimeSeries
from rsma_gym.tables.text import read_text

R = TypeVar("R", bound=TimeSeries)


def read_recordings(
    given: object, kind: type[R], argument: str, reader: Callable[[str, str], list[R]], adopt: Callable[[R], R]
) -> list[R]:
    """The recordings of an argument. `reader(text, file)` is part of a cache's key.

    `adopt` is applied to the recordings that were given already parsed.
    """
    entries: list[R | Path] = []
    for source in given if isinstance(given, list | tuple) and given else [given]:
        if isinstance(source, kind):
            entries.append(adopt(source))
        elif isinstance(source, str | os.PathLike):
            entries += trace_files(source)
        else:
            raise InputError(
                f"{argument} holds {excerpt(source)}; expected a file, a folder, a {kind.__name__} "
                "or a non-empty list of these"
            )
    files = [entry for entry in entries if isinstance(entry, Path)]
    # Links are not followed, since a file's own name tells its viewer and video.
    parsed = read_each(files, lambda file: _parse(os.path.abspath(file), reader))  # noqa: PTH100
    return [each for entry in entries for each in (parsed[entry] if isinstance(entry, Path) else [entry])]


@sized_cache(512 * 2**20, lambda recordings: sum(each.n_bytes for each in recordings), by_file_version)
def _parse(file: str, reader: Callable[[str, str], list[R]]) -> list[R]:
    text = read_text(Path(file))
    try:
        return reader(text, file)
    except ValueError as error:
        raise InputError(f"{file}, {error}") from None
