"""Rows of delimited text, as programs and spreadsheets save them."""

import csv
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.errors import LayoutError, excerpt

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
    """Spreadsheets pad short rows with empty cells."""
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
        raise InputError(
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
        raise InputError(
            f"line {lines[marked[0]]}: the {mark!r} in {excerpt(cells[marked[0]])} may mark decimals or "
            "thousands; save with decimal points, no thousands separator and commas or tabs between cells"
        )
