"""A table of text, apart from the format that it is written in."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

OVER_BUDGET = "!"
"""The mark of an agent that overspends, in every format."""
_GAP = 3  # characters between columns


class Cell(NamedTuple):
    """A number as it is shown."""

    text: str
    best: bool = False
    over_budget: bool = False


class Column(NamedTuple):
    """A heading, and a cell for each row."""

    heading: str
    cells: Sequence[Cell]

    @property
    def width(self) -> int:
        """In characters, with the gap after it."""
        return max(len(self.heading), *(len(cell.text) for cell in self.cells)) + _GAP


def words(heading: str, texts: Iterable[object]) -> Column:
    """A column with no marks."""
    return Column(heading, [Cell(str(text)) for text in texts])


@dataclass(frozen=True)
class Table:
    """`labels` name the rows and `numbers` follow them. All text is plain: each format escapes it."""

    title: str
    labels: Sequence[Column]
    numbers: Sequence[Column]
    notes: Sequence[str] = ()
    best_means: str = "the best"
    """What a cell is that is marked as best."""

    @property
    def headings(self) -> list[str]:
        """Of the labels, then of the numbers."""
        return [column.heading for column in (*self.labels, *self.numbers)]

    @property
    def rows(self) -> Iterator[tuple[Cell, ...]]:
        """The cells, row by row."""
        return zip(*(column.cells for column in (*self.labels, *self.numbers)), strict=True)

    def notes_with(self, best_mark: str) -> list[str]:
        """The notes, and what a format's mark of the best means if any cell has it."""
        marked = any(cell.best for column in self.numbers for cell in column.cells)
        return [*self.notes, f"{best_mark} marks {self.best_means}."] if marked else list(self.notes)

    def blocks(self, width: int) -> Iterator["Table"]:
        """The table cut into parts of about `width` characters, which stand one above the other."""
        room = width - sum(column.width for column in self.labels)
        block: list[Column] = []
        for column in self.numbers:
            if block and sum(each.width for each in (*block, column)) > room:
                yield replace(self, numbers=block)
                block = []
            block.append(column)
        yield replace(self, numbers=block)
