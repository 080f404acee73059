"""Stable-Baselines3 settings that learn whom to aim the surface at, and the powers of the beams."""

from rsma_agents.radio.training import one_slot_trainings

TRAINING = one_slot_trainings("aim")
