"""What the radio families share: arrays, channels and their estimates, rates, objectives, beams and the optimiser."""
