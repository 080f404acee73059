"""The benchmark: one fixed protocol, a score from 0 to 1, and a leaderboard."""

from rsma_agents.experiments.commands.benchmark.command import PAGE, run_benchmark

__all__ = ["PAGE", "run_benchmark"]
