"""Stable-Baselines3 settings that learn the powers of the beams."""

from rsma_agents.radio.training import one_slot_trainings

TRAINING = one_slot_trainings("powers")
