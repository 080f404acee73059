"""Agents that choose which precoders to sense."""
