"""How a result is shown: tables, plots and pages."""
