"""Envs to train on, for any RL library."""
