"""Experiments, in a folder for each question. A folder imports only those that docs/architecture.md lists under it."""
