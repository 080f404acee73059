"""Results as a table for a terminal, a paper, a page or a spreadsheet."""

from rsma_agents.experiments.output.tables.formats import FORMATS, tabulate

__all__ = ["FORMATS", "tabulate"]
