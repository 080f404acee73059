"""Agents that choose whom to serve, and at what rates."""
