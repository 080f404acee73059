"""Grids of runs that resume where they stopped, on local cores or on a Dask cluster."""

from rsma_agents.experiments.sweeps.command import run_sweep
from rsma_agents.experiments.sweeps.grid import plan_sweep
from rsma_agents.experiments.sweeps.runner import Runner

__all__ = ["Runner", "plan_sweep", "run_sweep"]
