"""Agents that set a reflecting surface and choose a precoder."""
