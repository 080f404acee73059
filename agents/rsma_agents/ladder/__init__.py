"""Agents that choose a quality level for each tile."""
