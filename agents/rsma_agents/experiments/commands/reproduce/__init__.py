"""Both papers' experiments, with a verdict on each claim."""

from rsma_agents.experiments.commands.reproduce.command import reproduce

__all__ = ["reproduce"]
