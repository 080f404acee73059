"""What an argument such as `head_columns` gives: a mapping from our keys to a table's columns."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.tables.errors import excerpt
from rsma_gym.tables.headers import MINUS_SIGNS, heading, named_table, position_of, positioned_table
from rsma_gym.tables.rows import Table

Columns = tuple[tuple[str, str | int], ...]
"""Pairs of our key and the file's heading or position, sorted by key."""
Where = tuple[tuple[str | int, str | float], ...]
"""Pairs of a file's heading or position, and the value that a row must have there to be read."""
Layout = tuple[tuple[str, ...], ...]
"""One way to give a sample: for each quantity, the keys that may give it."""

_MAY_BE_DATES = "time_s"


@dataclass(frozen=True)
class MappedTable:
    """The columns that were found, by key: `numbers` (n,) for the quantities, and text for the `labels`."""

    numbers: dict[str, np.ndarray]
    labels: dict[str, list[str]]
    lines: list[int]
    unit: str = "line"


@dataclass(frozen=True)
class Keys:
    """The keys of one argument. Where a header allows several `layouts`, the first is read."""

    argument: str
    layouts: tuple[Layout, ...]
    labels: tuple[str, ...]
    example: str
    instead_of_a_sign: str = "leave it out"

    def checked(self, columns: Mapping[str, str | int] | None) -> Columns:
        """The user's mapping, which may be given either way round."""
        if columns is None:
            return ()
        given = f"{self.argument} is {excerpt(columns)}"
        known = self._known()
        ways: list[list[tuple[Any, Any]]] = []
        if isinstance(columns, Mapping):
            ways = [list(columns.items()), [(key, place) for place, key in columns.items()]]
        pairs = next((way for way in ways if all(key in known and _is_column(place) for key, place in way)), None)
        if pairs is None:
            raise InputError(
                f"{given}; expected a mapping from some of {', '.join(known)} to the file's headings, "
                f"or to positions from 0, such as {self.example}"
            )
        mapped = dict(pairs)
        if not len(pairs) == len(mapped) == len(set(mapped.values())) or not self._layouts_with(mapped):
            raise InputError(f"{given}; expected each quantity and each column once, so remove one")
        named = [isinstance(place, str) for place in mapped.values()]
        if any(named) and not all(named):
            raise InputError(f"{given}; expected only headings, or only positions for a file with no header")
        if mapped and not any(named):
            missing = [keys for keys in self._layouts_with(mapped)[0] if mapped.keys().isdisjoint(keys)]
            if missing:
                raise InputError(f"{given}; a file with no header also needs a position for {' or '.join(missing[0])}")
        return tuple(sorted((key, place if isinstance(place, str) else int(place)) for key, place in pairs))

    def read(self, text: str, columns: Columns, needed: Collection[str] = (), where: Where = ()) -> MappedTable:
        """Read a table in a layout that has the mapped keys and the `needed` ones. Other keys are their own heading."""
        positions = {key: place for key, place in columns if isinstance(place, int)}
        if positions:
            numeric = [place for key, place in positions.items() if key not in self.labels]
            table = positioned_table(text, numeric, max(positions.values()) + 1)
        else:
            table, positions = self._under_header(text, {key: str(place) for key, place in columns}, needed)
        for column, value in where:
            table = table.where(position_of(table, column), f"the column {column!r}", value)
        labels = {key: table.text(positions.pop(key)) for key in self.labels if key in positions}
        numbers = {}
        if _MAY_BE_DATES in positions and table.has_dates(positions[_MAY_BE_DATES]):
            numbers[_MAY_BE_DATES] = table.dates(_MAY_BE_DATES, positions.pop(_MAY_BE_DATES))
        numbers.update(zip(positions, table.numbers(positions), strict=True))
        return MappedTable(numbers, labels, table.lines, table.unit)

    def _known(self) -> list[str]:
        return [*dict.fromkeys(key for layout in self.layouts for keys in layout for key in keys), *self.labels]

    def _layouts_with(self, keys: Collection[str]) -> list[Layout]:
        """The layouts in which each of these keys gives another quantity."""
        wanted = set(keys) - set(self.labels)
        return [each for each in self.layouts if sum(not wanted.isdisjoint(keys) for keys in each) == len(wanted)]

    def _under_header(self, text: str, mapped: dict[str, str], needed: Collection[str]) -> tuple[Table, dict[str, int]]:
        taken = {heading(theirs) for theirs in mapped.values()}

        def headings(keys: Sequence[str]) -> list[str]:
            return [mapped[key] for key in keys if key in mapped] or [k for k in keys if k not in taken] or list(keys)

        labels = [[mapped[key]] for key in self.labels if key in mapped]
        first, *others = ([*map(headings, layout), *labels] for layout in self._layouts_with([*mapped, *needed]))
        remedy = (
            f"units are never guessed, so rename the columns or map them, as in {self.argument}={self.example}, "
            f"with positions from 0 if there is no header, and keys from {', '.join(self._known())}"
        )
        if any(theirs.startswith(MINUS_SIGNS) for theirs in mapped.values()):
            remedy = f"a minus sign in {self.argument} does not negate a column, so {self.instead_of_a_sign}"
        table, found = named_table(
            text,
            first,
            remedy,
            optional=[key for key in self.labels if key not in mapped and key not in taken],
            alternatives=others,
        )
        if len(set(found.values())) < len(found) or not set(mapped.values()) <= found.keys():
            raise InputError(f"{self.argument}={mapped} reads one column as two quantities; map each to its own")
        key_of = {theirs: key for key, theirs in mapped.items()}
        return table, {key_of.get(name, name): position for name, position in found.items()}


def checked_where(argument: str, where: Mapping[str | int, str | float] | None, columns: Columns) -> Where:
    """An argument that picks rows by their values. It names its columns by position if `columns` does."""
    if where is None:
        return ()
    given = f"{argument} is {excerpt(where)}"
    if not isinstance(where, Mapping) or not all(
        _is_column(column) and isinstance(value, str | Real) for column, value in where.items()
    ):
        raise InputError(f'{given}; expected a mapping from columns to one value each, such as {{"way": "down"}}')
    if not any(isinstance(place, int) for _, place in columns):
        return tuple((column if isinstance(column, str) else int(column), value) for column, value in where.items())
    if not all(str(column).isdecimal() for column in where):  # the keys of JSON and TOML are always text
        raise InputError(f"{given}; expected positions from 0, since the other columns are given by position")
    return tuple((int(column), value) for column, value in where.items())


def _is_column(place: object) -> bool:
    return isinstance(place, str) or (isinstance(place, Integral) and not isinstance(place, bool) and int(place) >= 0)
