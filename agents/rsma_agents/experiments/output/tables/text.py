"""Tables for a terminal, and as Markdown."""

import html
import re

from rich.cells import cell_len

from rsma_agents.experiments.output.tables.model import OVER_BUDGET, Cell, Column, Table

_BEST = "*"
_TERMINAL_WIDTH = 132


def as_text(table: Table) -> str:
    """Aligned columns. A narrow terminal may wrap the lines, but no number is cut short."""
    blocks = []
    for block in table.blocks(_TERMINAL_WIDTH):
        columns = [*map(_label_lines, block.labels), *map(_number_lines, block.numbers)]
        heading, *rows = ("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))
        blocks.append("\n".join([heading, "-" * cell_len(heading), *rows]))
    return "\n".join([table.title, "\n\n".join(blocks), *table.notes_with(_BEST)]) + "\n"


def _label_lines(column: Column) -> list[str]:
    lines = [_plain(text) for text in (column.heading, *(cell.text for cell in column.cells))]
    width = max(map(cell_len, lines))
    return [line + " " * (width - cell_len(line)) for line in lines]


def _number_lines(column: Column) -> list[str]:
    marks = ["", *(OVER_BUDGET if cell.over_budget else _BEST * cell.best for cell in column.cells)]
    lines = [column.heading, *(_plain(cell.text) for cell in column.cells)]
    width = max(map(len, lines))
    return [f"{line:>{width}}" + f" {mark:1}" * any(marks) for line, mark in zip(lines, marks, strict=True)]


def as_markdown(table: Table) -> str:
    """A pipe table between its title and its notes."""
    rule = ["---"] * len(table.labels) + ["---:"] * len(table.numbers)
    rows = [map(_escaped, table.headings), rule, *(map(_markdown_cell, row) for row in table.rows)]
    grid = "\n".join(f"| {' | '.join(row)} |" for row in rows)
    parts = _escaped(table.title), grid, _escaped(" ".join(table.notes_with("Bold")))
    return "\n\n".join(filter(None, parts)) + "\n"


def _markdown_cell(cell: Cell) -> str:
    text = _escaped(cell.text)
    return (f"**{text}**" if cell.best else text) + f" {OVER_BUDGET}" * cell.over_budget


def _plain(text: str) -> str:
    """On one line, and with the minus sign that every terminal's encoding has."""
    return " ".join(text.split()).replace("−", "-")


def _escaped(text: str) -> str:
    """Not every renderer takes a backslash before `$` or `~`, so those become character references."""
    text = html.escape(_plain(text), quote=False)
    return re.sub(r"([\\`*_\[\]|])", r"\\\1", text).replace("$", "&#36;").replace("~", "&#126;")
