"""Rows of delimited text, as programs and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rsma_gym.video.traces.errors import LayoutError, excerpt

_MAX_TITLE_CHARACTERS = 10_000
_NUMBER = re.compile(r"[-+]?((\d+(\.\d*|,\d+)?|\.\d+)(e[-+]?\d+)?|nan|inf)", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}([,.]\d{3})+\s*")


@dataclass(frozen=True)
class Table:
    """The rows that are not blank, and the line number of each."""

    rows: list[list[str]]
    lines: list[int]
    separator: str

    def text(self, column: int) -> list[str]:
        return [row[column].strip() for row in self.rows]

    def numbers(self, columns: Mapping[str, int]) -> np.ndarray:
        """The named columns as (n_columns, n_rows) finite numbers."""
        cells = [row[column] for row in self.rows for column in columns.values()]
        places = np.repeat(self.lines, len(columns))
        return _numbers(cells, places, list(columns), self.separator).reshape(-1, len(columns)).T

    def ragged_numbers(self) -> list[np.ndarray]:
        """Each row as finite numbers, whatever its length."""
        rows = [_trimmed(row) for row in self.rows]
        lengths = [len(row) for row in rows]
        cells = [cell for row in rows for cell in row]
        values = _numbers(cells, np.repeat(self.lines, lengths), ["a value"], self.separator)
        return np.split(values, np.cumsum(lengths)[:-1])


def named_table(
    text: str, required: Sequence[Sequence[str]], remedy: str, optional: Sequence[str] = ()
) -> tuple[Table, dict[str, int]]:
    """Read the rows under a header. The separator is the one that reveals the header.

    Args:
        text: The file's content.
        required: For each needed column, the headings it may have.
        remedy: What to do about a missing column, for the message.
        optional: Headings of columns that may be absent.

    Returns the table and the position of each heading found, the required ones first and in order.
    """
    lines = text.split("\n")
    candidates = (
        (number, separator, _cells(line.removeprefix("#"), separator))
        for number, line in enumerate(_top(lines), 1)
        if line.strip()
        for separator in ",;\t| "
    )
    closest = (-1, 0, 1, list(required))
    for number, separator, header in candidates:
        missing = [choices for choices in required if not _matches(header, choices)]
        if not missing:
            break
        # With nothing found, the likeliest header is the line with the most headings.
        headings = sum(not _NUMBER.fullmatch(cell) for cell in header) if separator != " " else 0
        closest = max(closest, (len(required) - len(missing), headings, number, missing), key=lambda c: c[:2])
    else:
        *_, number, missing = closest
        wanted = ", and ".join(" or ".join(map(repr, choices)) for choices in missing)
        raise LayoutError(
            f"line {number}: found {excerpt(lines[number - 1])}; expected a header with {wanted}; {remedy}"
        )

    positions: dict[str, int] = {}
    for choices in [*required, *([name] for name in optional)]:
        found = _matches(header, choices)
        if len(found) > 1:
            raise ValueError(
                f"line {number}: columns {' and '.join(repr(header[column]) for _, column in found)} give "
                "the same quantity; expected one, so rename or remove the other"
            )
        positions.update(found)
    for above, line in enumerate(lines[: number - 1], 1):
        cells = _cells(line, separator)
        if len(cells) == len(header) and all(_NUMBER.fullmatch(cells[c]) for c in [*positions.values()][:2]):
            raise ValueError(f"line {above}: found data above the header; move line {number} to the top")
    table = _table(lines, number, separator)
    _require_width(table, len(header), f"the {len(header)} of the header on line {number}")
    return table, positions


def plain_table(text: str, columns: Sequence[str] | None) -> Table:
    """Read rows of numbers that have no header: exactly these columns, or rows of any length if None."""
    lines = text.split("\n")
    start, separator = _first_numbers(lines)
    width = len(_cells(lines[start], separator))
    expected = "numbers" if columns is None else f"{len(columns)} ({', '.join(columns)})"
    if columns is None or width == len(columns):
        for number, line in enumerate(lines[:start], 1):
            # A line shaped like the data is a damaged row, or a header whose units would go unread.
            if len(_cells(line.removeprefix("#"), "\t" if "\t" in line else separator)) == width:
                raise LayoutError(
                    f"line {number}: found {excerpt(line)}; expected numbers, as this format has no header; "
                    "correct the line, or remove it if it is a title"
                )
    table = _table(lines, start, separator)
    if columns is not None:
        _require_width(table, len(columns), expected)
    return table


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
        # The comma comes last because beside any other separator it is a decimal mark.
        separators = ";|," if re.search(r"\s,", line) else ";| ,"
        splits = [(separator, _cells(line, separator)) for separator in separators]
        numeric = [(separator, cells) for separator, cells in splits if cells and _NUMBER.fullmatch(cells[0])]
        if numeric:
            return index, next((separator for separator, cells in numeric if len(cells) > 1), numeric[-1][0])
    number, line = next((number, line) for number, line in enumerate(lines, 1) if line.strip())
    raise LayoutError(f"line {number}: found {excerpt(line)}; expected rows of numbers")


def _reader(lines: list[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _cells(line: str, separator: str) -> list[str]:
    """One line's cells, or none if it cannot be split this way."""
    try:
        return _trimmed([cell.strip() for cell in next(_reader([line], separator))])
    except csv.Error:
        return []


def _trimmed(row: list[str]) -> list[str]:
    """Spreadsheets pad short rows with empty cells."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return row[:length]


def _table(lines: list[str], start: int, separator: str) -> Table:
    table = Table([], [], separator)
    reader = _reader(lines[start:], separator)
    number = start + 1
    try:
        for row in reader:
            if row and (row[0].strip() or _trimmed(row)):
                table.rows.append(row)
                table.lines.append(number)
            number = start + reader.line_num + 1  # type: ignore[attr-defined]
    except csv.Error as error:
        raise LayoutError(
            f"line {number}: cannot split {excerpt(lines[number - 1])} ({error}); check its quotes"
        ) from None
    if not table.rows:
        raise ValueError(f"line {start}: nothing follows the header; expected one row per sample")
    return table


def _require_width(table: Table, width: int, expected: str) -> None:
    for row, line in zip(table.rows, table.lines, strict=True):
        if len(row) < width or (len(row) > width and len(_trimmed(row)) > width):
            raise LayoutError(
                f"line {line}: found {len(row)} cell(s), {excerpt(row)}; expected {expected}; "
                "look for a missing or extra cell, or a decimal comma between commas"
            )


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
    """A heading without its case and punctuation: `Time (s)` is `time_s`."""
    return re.sub(r"[\W_]+", "_", cell.casefold().replace("°", " deg")).strip("_")


def _numbers(cells: list[str], lines: np.ndarray, names: list[str], separator: str) -> np.ndarray:
    """Convert cells, of which cell i is on `lines[i]` and the names repeat in order."""
    if separator == ";":  # spreadsheets that separate with semicolons group thousands with points
        _require_decimal_mark(".", cells, lines)
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        _require_decimal_mark(",", cells, lines)
        values = np.fromiter(map(_number_or_nan, cells), np.float64, len(cells))
    if not np.isfinite(values).all():
        index = int(np.argmin(np.isfinite(values)))
        raise ValueError(
            f"line {lines[index]}: {names[index % len(names)]} is {excerpt(cells[index])}; "
            "expected a finite number, so correct it or remove the row"
        )
    return values


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def _require_decimal_mark(mark: str, cells: list[str], lines: np.ndarray) -> None:
    """Refuse a mark that might group thousands: all its uses look so, or the other mark appears too."""
    marked = [index for index, cell in enumerate(cells) if mark in cell]
    other = "," if mark == "." else "."
    if marked and (
        all(_MAYBE_THOUSANDS.fullmatch(cells[index]) for index in marked) or any(other in cell for cell in cells)
    ):
        raise ValueError(
            f"line {lines[marked[0]]}: the {mark!r} in {excerpt(cells[marked[0]])} may mark decimals or "
            "thousands; save with decimal points, no thousands separator and commas or tabs between cells"
        )
