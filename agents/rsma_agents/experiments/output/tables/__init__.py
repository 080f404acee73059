"""Results as a table for a terminal, a paper, a page or a spreadsheet."""
