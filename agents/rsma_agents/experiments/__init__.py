"""Evaluation, sweeps, stored results, figures and the command line."""
