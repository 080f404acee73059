"""Agents that choose a precoder from channel estimates."""
