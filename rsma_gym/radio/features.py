"""What the radio families' RL wrappers share: observations of a bounded size, and actions that stand for powers."""

import gymnasium as gym
import numpy as np

_FEATURE_LIMIT = 10.0


def feature_space(size: int) -> gym.spaces.Box:
    """The space of `size` features."""
    return gym.spaces.Box(-_FEATURE_LIMIT, _FEATURE_LIMIT, (size,), np.float32)


def clipped(features: np.ndarray) -> np.ndarray:
    """Features as that space holds them."""
    return features.clip(-_FEATURE_LIMIT, _FEATURE_LIMIT).astype(np.float32)


def power_shares(levels: np.ndarray, snr: np.ndarray | float) -> np.ndarray:
    """The shares of the power, from 0 to 1, for levels from −1 to 1. They rise evenly in bits at this SNR."""
    return np.expm1((1 + levels) / 2 * np.log1p(snr)) / snr
