"""Finding a table in a file: its separator, its first row and, under a header, its columns."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

from rsma_gym.core import InputError
from rsma_gym.tables.dates import DATE
from rsma_gym.tables.errors import LayoutError, excerpt
from rsma_gym.tables.records import record_table
from rsma_gym.tables.rows import Table, require_width, split_cells, split_rows

Headings = Sequence[Sequence[str]]
"""For each column, the headings that it may have."""

MINUS_SIGNS = ("-", "−")
_MAX_TITLE_CHARACTERS = 10_000
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*|,\d+)?|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)


def named_table(
    text: str,
    required: Headings,
    remedy: str,
    optional: Sequence[str] = (),
    alternatives: Sequence[Headings] = (),
) -> tuple[Table, dict[str, int]]:
    """Read the rows under a header. The separator is the one that reveals the header. JSON records are rows too.

    Args:
        text: The file's content.
        required: For each needed column, the headings it may have.
        remedy: What to do about a missing column, for the message.
        optional: Headings of columns that may be absent.
        alternatives: Other lists like `required`, tried in turn on a line that lacks it.

    Returns the table and the position of each heading found, the required ones first and in order.
    """
    layouts = [required, *alternatives]
    if table := record_table(text):
        keys = list(table.header)
        *_, layout = _find_header([(1, ",", keys)], layouts, remedy, lambda _: f"found the keys {excerpt(keys)}")
        return table, _positions(keys, layout, optional, "the keys")
    lines = text.split("\n")
    splits = (
        (number, separator, split_cells(line.removeprefix("#"), separator))
        for (number, line), separator in itertools.product(enumerate(_top(lines), 1), ",;\t| ")
        if line.strip()
    )
    number, separator, header, layout = _find_header(
        splits, layouts, remedy, lambda number: f"line {number}: found {excerpt(lines[number - 1])}"
    )
    positions = _positions(header, layout, optional, f"line {number}: columns")
    for above, line in enumerate(lines[: number - 1], 1):
        cells = split_cells(line, separator)
        if len(cells) == len(header) and all(_is_value(cells[c]) for c in [*positions.values()][:2]):
            raise InputError(f"line {above}: found data above the header; move line {number} to the top")
    table = split_rows(lines, number, separator)
    require_width(table, len(header), f"the {len(header)} of the header on line {number}")
    return replace(table, header=header), positions


def position_of(table: Table, column: str | int) -> int:
    """Where a table has the column of this heading or position."""
    if isinstance(column, int):
        width = min(map(len, table.rows))
        if column >= width:
            raise InputError(f"there is no column {column}; give a position from 0 to {width - 1}")
        return column
    found = _positions(list(table.header), [[column]], (), "the columns")
    if not found:
        raise InputError(f"there is no column {column!r}; give one of the headings {excerpt(table.header)}")
    return found[column]


def _positions(header: list[str], layout: Headings, optional: Sequence[str], place: str) -> dict[str, int]:
    positions: dict[str, int] = {}
    for choices in [*layout, *([name] for name in optional)]:
        found = _matches(header, choices)
        if len(found) > 1:
            raise InputError(
                f"{place} {' and '.join(repr(header[column]) for _, column in found)} give "
                "the same quantity; expected one, so rename or remove the other"
            )
        positions.update(found)
    return positions


def _find_header(
    splits: Iterable[tuple[int, str, list[str]]], layouts: Sequence[Headings], remedy: str, quote: Callable[[int], str]
) -> tuple[int, str, list[str], Headings]:
    """The first of `splits` (a line's number, separator and cells) with the headings of a layout, and that layout."""
    spellings = [[{heading(name) or name for name in choices} for choices in layout] for layout in layouts]
    closest = (-1, 0, 1, list(layouts[0]))
    for number, separator, header in splits:
        present = {heading(cell) or cell for cell in header}
        # With nothing found, the likeliest header is the line with the most headings.
        n_headings = sum(not _NUMBER.fullmatch(cell) for cell in header) if separator != " " else 0
        for layout, wanted in zip(layouts, spellings, strict=True):
            missing = [choices for choices, spelt in zip(layout, wanted, strict=True) if present.isdisjoint(spelt)]
            if not missing:
                return number, separator, header, layout
            if (len(layout) - len(missing), n_headings) > closest[:2]:
                closest = len(layout) - len(missing), n_headings, number, missing
    *_, number, missing = closest
    needed = ", and ".join(" or ".join(map(repr, choices)) for choices in missing)
    raise LayoutError(f"{quote(number)}; expected a header with {needed}; {remedy}")


def plain_table(text: str, columns: Sequence[str] | None) -> Table:
    """Read rows of numbers that have no header: exactly these columns, or rows of any length if None."""
    lines = text.split("\n")
    start, separator = _first_numbers(lines)
    width = len(split_cells(lines[start], separator))
    expected = "numbers" if columns is None else f"{len(columns)} ({', '.join(columns)})"
    if columns is None or width == len(columns):
        for number, line in enumerate(lines[:start], 1):
            # A line shaped like the data is a damaged row, or a header whose units would go unread.
            if len(split_cells(line.removeprefix("#"), "\t" if "\t" in line else separator)) == width:
                raise LayoutError(
                    f"line {number}: found {excerpt(line)}; expected numbers, as this format has no header; "
                    "correct the line, or remove it if it is a title"
                )
    table = split_rows(lines, start, separator)
    if columns is not None:
        require_width(table, len(columns), expected)
    return table


def positioned_table(text: str, numeric: Sequence[int], least_width: int) -> Table:
    """Read rows whose columns are known by position. They start at the first line with numbers in `numeric`."""
    lines = text.split("\n")
    for start, separator in (
        (index, each) for index, line in enumerate(_top(lines)) for each in "\t" + _separators(line)
    ):
        cells = split_cells(lines[start], separator)
        if len(cells) >= least_width and all(_is_value(cells[column]) for column in numeric):
            break
    else:
        expected = f"numbers at the positions {sorted(numeric)}, which count from 0"
        raise _no_table(lines, f"rows of {least_width} or more cells, with {expected}")
    table = split_rows(lines, start, separator)
    # Empty cells at the end of the first row are columns only if every row has them.
    width = max(len(cells), min(map(len, table.rows)))
    for number, line in enumerate(lines[:start], 1):
        numbers = [_is_value(cell) for cell in split_cells(line, separator)]
        if any(numbers if len(numbers) == len(cells) else numbers[:1]):
            raise InputError(
                f"line {number}: found {excerpt(line)}; expected numbers at the positions {sorted(numeric)}; "
                "correct the line, or remove it if it is a title"
            )
    require_width(table, width, f"the {width} of line {start + 1}")
    return table


def _is_value(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(cell) or DATE.fullmatch(cell))


def _separators(line: str) -> str:
    """The separators to try. The comma comes last, because beside any other it is a decimal mark."""
    return ";|," if re.search(r"\s,", line) else ";| ,"


def _no_table(lines: list[str], expected: str) -> LayoutError:
    number, line = next((number, line) for number, line in enumerate(lines, 1) if line.strip())
    return LayoutError(f"line {number}: found {excerpt(line)}; expected {expected}")


def _top(lines: list[str]) -> Iterator[str]:
    """The lines at which a table may start. Bounded so that a large file of the wrong format fails at once."""
    passed = 0
    for line in lines:
        yield line
        passed += len(line)
        if passed > _MAX_TITLE_CHARACTERS and line.strip():
            return


def _first_numbers(lines: list[str]) -> tuple[int, str]:
    """The index of the first line that starts with a number, and its separator."""
    for index, line in enumerate(_top(lines)):
        splits = [(separator, split_cells(line, separator)) for separator in _separators(line)]
        numeric = [(separator, cells) for separator, cells in splits if cells and _NUMBER.fullmatch(cells[0])]
        if numeric:
            return index, next((separator for separator, cells in numeric if len(cells) > 1), numeric[-1][0])
    raise _no_table(lines, "rows of numbers")


def _matches(header: list[str], choices: Sequence[str]) -> list[tuple[str, int]]:
    """Where these headings are. An exact match wins, so that a file may have both `y` and `Y`."""
    found = []
    for name in choices:
        wanted = heading(name)
        exact = [column for column, cell in enumerate(header) if cell == name]
        alike = (column for column, cell in enumerate(header) if wanted and heading(cell) == wanted)
        found += [(name, column) for column in exact or alike]
    return found


def heading(cell: str) -> str:
    """A heading without the case and punctuation that mean nothing: `Time (s)` is `time_s`, but `-y` is not `y`."""
    spelt = re.sub(r"(?<=[kKM])Bps", "bytes_per_s", cell).casefold().replace("°", " deg").replace("μ", "u")
    return "-" * cell.startswith(MINUS_SIGNS) + re.sub(r"[\W_]+", "_", spelt).strip("_")
