"""Stable-Baselines3 models as agents, and agents as Stable-Baselines3 policies."""
