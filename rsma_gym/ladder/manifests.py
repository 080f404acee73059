"""Reading every tile's size and score at every level from a manifest. docs/file-formats.md has the formats."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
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


class Listed(NamedTuple):
    """All that is read of a manifest. The arrays are (segments, rows, columns, levels)."""

    sizes_bits: np.ndarray
    segment_s: float
    scores: np.ndarray | None


def read_manifest(
    path: str | os.PathLike[str],
    *,
    n_columns: int = 8,
    n_rows: int = 8,
    tile_order: str | None = None,
    segment_s: float | None = None,
    levels: Sequence[int] | None = None,
) -> Manifest:
    """Read a video's tile sizes, for `Video(*manifest, viewings)`.

    Args:
        path: A `.json` file in Sabre360's format, or else a table with a row for each tile and level.
        n_columns: For JSON, which lists the tiles without their grid. A table gives its own.
        n_rows: The same.
        tile_order: Required for JSON: "rows" if the tiles are listed row by row, or "columns".
        segment_s: Required for a table: how long a segment plays.
        levels: The levels to use, counted from 0, or if negative from the top. By default all.
    """
    sizes_bits, segment_s, _ = read_listed(path, levels, (n_rows, n_columns), tile_order, segment_s, None)
    return Manifest(read_only(sizes_bits), segment_s)


def read_listed(
    path: str | os.PathLike[str],
    levels: Sequence[int] | None,
    grid: tuple[int, int],
    tile_order: str | None,
    segment_s: float | None,
    score_name: str | None,
) -> Listed:
    """As `read_manifest`, on a grid of (rows, columns), with the scores under the column or key `score_name`."""
    grid = checks.integer("n_rows", grid[0]), checks.integer("n_columns", grid[1])
    tile_order = None if tile_order is None else checks.choice("tile_order", tile_order, TILE_ORDERS)
    segment_s = None if segment_s is None else checks.number("segment_s", segment_s, *video.SEGMENT_RANGE_S)
    if not isinstance(score_name, str | None):
        raise InputError(f"score_name={excerpt(score_name)} is not allowed; give the name of a column or a key")
    file = Path(path).expanduser()
    sizes, segment_s, scores = _parse(file, grid, tile_order, segment_s, score_name)
    with _naming(file):
        sizes = video.checked_sizes(video.pick_levels(sizes, levels))
        if scores is not None:
            scores = video.checked_scores(video.pick_levels(scores, levels), sizes.shape)
    return Listed(sizes, segment_s, scores)


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except ValueError as error:
        raise InputError(f"{file}, {error}") from None


@sized_cache(256 * 2**20, lambda listed: listed.sizes_bits.nbytes * (1 + (listed.scores is not None)), by_file_version)
def _parse(
    file: Path, grid: tuple[int, int], tile_order: str | None, segment_s: float | None, score_name: str | None
) -> Listed:
    text = read_text(file)
    with _naming(file):
        if file.suffix.lower() == ".json":
            return _sabre360(text, grid, tile_order, score_name)
        return _table(text, segment_s, score_name)


def _sabre360(text: str, grid: tuple[int, int], tile_order: str | None, score_name: str | None) -> Listed:
    document = parse_json(text)
    duration_ms = member(document, _DURATION_KEY, "top level")
    duration_ms = checks.number(_DURATION_KEY, duration_ms, *(1000 * limit for limit in video.SEGMENT_RANGE_S))
    sizes = _on_grid(document, _SIZES_KEY, grid, tile_order)
    scores = None if score_name is None else _on_grid(document, score_name, grid, tile_order)
    if scores is not None and scores.shape != sizes.shape:
        raise InputError(f"{score_name}: found the shape {scores.shape}; expected that of the sizes, {sizes.shape}")
    return Listed(sizes, duration_ms / 1000, scores)


def _on_grid(document: object, key: str, grid: tuple[int, int], tile_order: str | None) -> np.ndarray:
    """The numbers `document[key][segment][tile][level]` as (segments, rows, columns, levels)."""
    segments = member(document, key, "top level")
    _require_regular(segments, key)
    numbers = np.array(segments)
    (n_segments, n_tiles, n_levels), (n_rows, n_columns) = numbers.shape, grid
    if n_tiles != n_rows * n_columns:
        raise InputError(
            f"{key}: a segment has {n_tiles} tiles, but a grid of n_rows={n_rows} and n_columns={n_columns} "
            f"has {n_rows * n_columns}; give the video's own n_rows and n_columns"
        )
    if tile_order is None:
        raise InputError(
            f'{key}: this format does not say how its tiles are ordered; give tile_order="rows" if they are '
            'listed row by row from the top left, or "columns"'
        )
    if tile_order == "rows":
        return numbers.reshape(n_segments, n_rows, n_columns, n_levels)
    return numbers.reshape(n_segments, n_columns, n_rows, n_levels).swapaxes(1, 2)


def _require_regular(segments: Any, key: str) -> None:
    """Every segment must list as many tiles as the first, and every tile as many numbers."""
    _require_list(segments, key, "segments")
    for segment, tiles in enumerate(segments):
        _require_list(tiles, f"{key}, segment {segment}", "tiles", segments[0])
        for tile, numbers in enumerate(tiles):
            place = f"{key}, segment {segment}, tile {tile}"
            _require_list(numbers, place, "levels", segments[0][0])
            if set(map(type, numbers)) != {float}:
                raise InputError(f"{place}: found {excerpt(numbers)}; expected numbers without quotes")


def _require_list(value: object, place: str, items: str, first: list[object] | None = None) -> None:
    if not isinstance(value, list) or not value:
        found = "the list is empty" if value == [] else f"found {excerpt(value)}"
        raise InputError(f"{place}: {found}; expected a list of {items}")
    if first is not None and len(value) != len(first):
        raise InputError(f"{place}: the manifest is ragged, with {len(value)} {items} here; expected {len(first)}")


def _table(text: str, segment_s: float | None, score_name: str | None) -> Listed:
    headings = [*([axis] for axis in video.AXES), ["bytes", "bits"], *([] if score_name is None else [[score_name]])]
    table, positions = named_table(text, headings, "units are never guessed, so rename the columns")
    if segment_s is None:
        raise InputError("a table does not say how long a segment plays; give segment_s, in seconds")
    if len(set(positions.values())) < len(headings):
        raise InputError(f"score_name={score_name!r} is a column of places or sizes; name that of the scores")
    columns = list(table.numbers(positions))
    scores = None if score_name is None else columns.pop()
    *indices, size = columns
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
    return Listed(
        bits[first_rows].reshape(shape), segment_s, None if scores is None else scores[first_rows].reshape(shape)
    )
