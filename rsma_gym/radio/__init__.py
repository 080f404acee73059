"""Antenna arrays, channels, rates and objectives, for both radio families."""
