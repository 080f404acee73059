"""Rows of delimited text, as programs and spreadsheets save them."""

import csv
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.dates import DATE, LIKE_A_DATE, unix_seconds
from rsma_gym.tables.errors import LayoutError, SampleError, excerpt, located

_MAYBE_THOUSANDS = re.compile(r"\s*[-+]?[1-9]\d{0,2}([,.]\d{3})+\s*")
_COUNTS = ("bytes", "bits")


@dataclass(frozen=True)
class Table:
    """The rows that are not blank, and the number of the line, or other `unit`, that each is on."""

    rows: list[list[str]]
    lines: list[int]
    separator: str
    unit: str = "line"
    header: Sequence[str] = ()

    def text(self, column: int) -> list[str]:
        """A column's cells, without the spaces around them."""
        return [row[column].strip() for row in self.rows]

    def where(self, column: int, name: str, value: str | float) -> "Table":
        """The rows that have this value in a column, however it is written."""
        cells = self.text(column)
        spellings = dict.fromkeys(cells)
        equal = {cell for cell in spellings if _meaning(cell) == _meaning(str(value))}
        if not equal:
            raise InputError(f"no row has {value!r} in {name}; give one of its values, {excerpt(list(spellings))}")
        kept = [index for index, cell in enumerate(cells) if cell in equal]
        return replace(self, rows=[self.rows[index] for index in kept], lines=[self.lines[index] for index in kept])

    def numbers(self, columns: Mapping[str, int]) -> np.ndarray:
        """The named columns as (n_columns, n_rows) finite numbers."""
        for name in _COUNTS:
            # A count seldom has decimals, so the points of other columns do not vouch for its own.
            if name in columns and self.separator == ";":
                with located(self.lines, self.unit):
                    _require_decimal_mark(".", self.text(columns[name]))
        cells = [row[column] for row in self.rows for column in columns.values()]
        with located(np.repeat(self.lines, len(columns)).tolist(), self.unit):
            return _numbers(cells, list(columns), self.separator).reshape(-1, len(columns)).T

    def has_dates(self, column: int) -> bool:
        """Whether a column holds dates rather than numbers, going by its first cell."""
        return bool(LIKE_A_DATE.search(self.rows[0][column]))

    def dates(self, name: str, column: int) -> np.ndarray:
        """A column of dates as (n_rows,) seconds."""
        with located(self.lines, self.unit):
            return unix_seconds(self.text(column), name)

    def ragged_numbers(self) -> list[np.ndarray]:
        """Each row as finite numbers, whatever its length."""
        rows = [_trimmed(row) for row in self.rows]
        lengths = [len(row) for row in rows]
        cells = [cell for row in rows for cell in row]
        with located(np.repeat(self.lines, lengths).tolist()):
            values = _numbers(cells, ["a value"], self.separator)
        return np.split(values, np.cumsum(lengths)[:-1])


def _reader(lines: list[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = [line.replace("\t", " ").strip() for line in lines]
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def split_cells(line: str, separator: str) -> list[str]:
    """One line's cells, or none if it cannot be split this way."""
    try:
        return _trimmed([cell.strip() for cell in next(_reader([line], separator))])
    except csv.Error:
        return []


def _trimmed(row: list[str]) -> list[str]:
    """A row without the empty cells at its end, with which spreadsheets pad short rows."""
    length = len(row)
    while length and not row[length - 1].strip():
        length -= 1
    return row[:length]


def split_rows(lines: list[str], start: int, separator: str) -> Table:
    """The rows from index `start` on, of which there must be some."""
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
        raise InputError(f"line {start}: nothing follows the header; expected one row per sample")
    return table


def require_width(table: Table, width: int, expected: str) -> None:
    """Every row has `width` cells, apart from empty ones after them."""
    for row, line in zip(table.rows, table.lines, strict=True):
        if len(row) < width or (len(row) > width and len(_trimmed(row)) > width):
            raise LayoutError(
                f"line {line}: found {len(row)} cell(s), {excerpt(row)}; expected {expected}; "
                "look for a missing or extra cell, or a decimal comma between commas"
            )


def _numbers(cells: list[str], names: list[str], separator: str) -> np.ndarray:
    """Convert cells, whose names repeat in order."""
    if separator == ";":  # spreadsheets that separate with semicolons group thousands with points
        _require_decimal_mark(".", cells)
    try:
        values = np.fromiter(map(float, cells), np.float64, len(cells))
    except ValueError:
        _require_decimal_mark(",", cells)
        values = np.fromiter(map(_number_or_nan, cells), np.float64, len(cells))
    if not np.isfinite(values).all():
        index = int(np.argmin(np.isfinite(values)))
        advice = "map dates as time_s" if DATE.fullmatch(cells[index]) else "correct it or remove the row"
        raise SampleError(
            index, f"{names[index % len(names)]} is {excerpt(cells[index])}; expected a finite number, so {advice}"
        )
    return values


def _meaning(cell: str) -> str | float:
    """A cell's number, or else its text without case, the width of its letters or a final full stop."""
    number = _number_or_nan(cell)
    return unicodedata.normalize("NFKC", cell).casefold().strip().removesuffix(".") if math.isnan(number) else number


def _number_or_nan(cell: str) -> float:
    try:
        return float(cell.replace(",", ".").replace("−", "-"))
    except ValueError:
        return math.nan


def _require_decimal_mark(mark: str, cells: list[str]) -> None:
    """Refuse a mark that might group thousands: all its uses look so, or the other mark appears too."""
    marked = [index for index, cell in enumerate(cells) if mark in cell]
    other = "," if mark == "." else "."
    if marked and (
        all(_MAYBE_THOUSANDS.fullmatch(cells[index]) for index in marked) or any(other in cell for cell in cells)
    ):
        raise SampleError(
            marked[0],
            f"the {mark!r} in {excerpt(cells[marked[0]])} may mark decimals or "
            "thousands; save with decimal points, no thousands separator and commas or tabs between cells",
        )
