"""Agents that allocate bandwidth to tiles."""
