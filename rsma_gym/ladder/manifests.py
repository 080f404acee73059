"""Reading the size of every tile at every level from a manifest. docs/ladder.md describes the two formats."""

import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import read_only
from rsma_gym.core.cache import by_file_version, sized_cache
from rsma_gym.ladder import video
from rsma_gym.tables.errors import excerpt, located, require, require_whole
from rsma_gym.tables.headers import named_table
from rsma_gym.tables.records import member, parse_json
from rsma_gym.tables.text import read_text

TILE_ORDERS = ("rows", "columns")
_SIZES_KEY, _DURATION_KEY = "segment_sizes_bits", "segment_duration_ms"


class Manifest(NamedTuple):
    """The first two arguments of `Video`."""

    sizes_bits: np.ndarray
    """(segments, rows, columns, levels), read-only."""
    segment_s: float


def read_manifest(
    path: str | os.PathLike[str],
    *,
    n_columns: int = 8,
    n_rows: int = 8,
    tile_order: str | None = None,
    segment_s: float | None = None,
) -> Manifest:
    """Read a video's tile sizes, for `Video(*manifest, viewings)`.

    Args:
        path: A `.json` file in Sabre360's format, or else a table with a row for each tile and level.
        n_columns: For JSON, which lists the tiles without their grid. A table gives its own.
        n_rows: The same.
        tile_order: Required for JSON: "rows" if the tiles are listed row by row, or "columns".
        segment_s: Required for a table: how long a segment plays.
    """
    grid = checks.integer("n_rows", n_rows), checks.integer("n_columns", n_columns)
    tile_order = None if tile_order is None else checks.choice("tile_order", tile_order, TILE_ORDERS)
    segment_s = None if segment_s is None else checks.number("segment_s", segment_s, *video.SEGMENT_RANGE_S)
    return _parse(Path(path).expanduser(), grid, tile_order, segment_s)


@sized_cache(256 * 2**20, lambda manifest: manifest.sizes_bits.nbytes, by_file_version)
def _parse(file: Path, grid: tuple[int, int], tile_order: str | None, segment_s: float | None) -> Manifest:
    text = read_text(file)
    try:
        is_json = file.suffix.lower() == ".json"
        sizes, duration_s = _sabre360(text, grid, tile_order) if is_json else _table(text, segment_s)
        return Manifest(read_only(video.checked_sizes(sizes)), duration_s)
    except ValueError as error:
        raise InputError(f"{file}, {error}") from None


def _sabre360(text: str, grid: tuple[int, int], tile_order: str | None) -> Manifest:
    document = parse_json(text)
    duration_ms, segments = (member(document, key, "top level") for key in (_DURATION_KEY, _SIZES_KEY))
    duration_ms = checks.number(_DURATION_KEY, duration_ms, *(1000 * limit for limit in video.SEGMENT_RANGE_S))
    _require_regular(segments)
    sizes = np.array(segments)
    (n_segments, n_tiles, n_levels), (n_rows, n_columns) = sizes.shape, grid
    if n_tiles != n_rows * n_columns:
        raise InputError(
            f"{_SIZES_KEY}: a segment has {n_tiles} tiles, but a grid of n_rows={n_rows} and n_columns={n_columns} "
            f"has {n_rows * n_columns}; give the video's own n_rows and n_columns"
        )
    if tile_order is None:
        raise InputError(
            f'{_SIZES_KEY}: this format does not say how its tiles are ordered; give tile_order="rows" if they are '
            'listed row by row from the top left, or "columns"'
        )
    if tile_order == "rows":
        return Manifest(sizes.reshape(n_segments, n_rows, n_columns, n_levels), duration_ms / 1000)
    return Manifest(sizes.reshape(n_segments, n_columns, n_rows, n_levels).swapaxes(1, 2), duration_ms / 1000)


def _require_regular(segments: Any) -> None:
    """Every segment must list as many tiles as the first, and every tile as many numbers."""
    _require_list(segments, _SIZES_KEY, "segments")
    for segment, tiles in enumerate(segments):
        _require_list(tiles, f"segment {segment}", "tiles", segments[0])
        for tile, sizes in enumerate(tiles):
            place = f"segment {segment}, tile {tile}"
            _require_list(sizes, place, "sizes", segments[0][0])
            if set(map(type, sizes)) != {float}:
                raise InputError(f"{place}: the sizes are {excerpt(sizes)}; expected numbers without quotes")


def _require_list(value: object, place: str, items: str, first: list[object] | None = None) -> None:
    if not isinstance(value, list) or not value:
        found = "the list is empty" if value == [] else f"found {excerpt(value)}"
        raise InputError(f"{place}: {found}; expected a list of {items}")
    if first is not None and len(value) != len(first):
        raise InputError(f"{place}: the manifest is ragged, with {len(value)} {items} here; expected {len(first)}")


def _table(text: str, segment_s: float | None) -> Manifest:
    headings = [*([axis] for axis in video.AXES), ["bytes", "bits"]]
    table, positions = named_table(text, headings, "units are never guessed, so rename the columns")
    if segment_s is None:
        raise InputError("a table does not say how long a segment plays; give segment_s, in seconds")
    *indices, size = table.numbers(positions)
    bits = 8 * size if "bytes" in positions else size
    with located(table.lines):
        require((bits > 0) & (bits <= video.MAX_TILE_BITS), lambda row: video.size_problem(bits[row]))
        for axis, index in zip(video.AXES, indices, strict=True):
            require_whole(index, axis, "counted from 0")
        shape = tuple(int(index.max()) + 1 for index in indices)
        if math.prod(shape) > video.MAX_SIZES:
            raise InputError(
                f"its largest indices are {video.describe_place([n - 1 for n in shape])}, which is past the limit of "
                f"{video.MAX_SIZES:,} sizes for a video; look for a wrong index"
            )
        places = np.ravel_multi_index(tuple(index.astype(np.int64) for index in indices), shape)
        listed, first_rows = np.unique(places, return_index=True)
        require(
            np.isin(np.arange(len(places)), first_rows),
            lambda row: f"{video.describe_place(np.unravel_index(places[row], shape))} is listed again; keep one row",
        )
    if len(listed) < math.prod(shape):
        missing = np.count_nonzero(listed == np.arange(len(listed)))
        raise InputError(
            f"{video.describe_place(np.unravel_index(missing, shape))}: no row gives its size, so the manifest is "
            "ragged; expected every tile of every segment at every level, each counted from 0"
        )
    return Manifest(bits[first_rows].reshape(shape), segment_s)
