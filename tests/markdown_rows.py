"""Reads a table back as its reader sees it."""

from rsma_agents import tabulate


def rows_of(results, **options):
    """The Markdown table's rows, each as a dict by heading."""
    lines = [line for line in tabulate(results, "markdown", **options).splitlines() if line.startswith("|")]
    heading, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(heading, row, strict=True)) for row in rows]
