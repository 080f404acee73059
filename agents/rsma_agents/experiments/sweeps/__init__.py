"""Grids of runs that resume where they stopped, on local cores or on a Dask cluster."""

from rsma_agents.experiments.sweeps.command import run_sweep

__all__ = ["run_sweep"]
