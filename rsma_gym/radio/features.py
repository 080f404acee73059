"""What the radio families' RL wrappers share: observations of a bounded size, and actions that stand for powers."""

import math

import gymnasium as gym
import numpy as np

from rsma_gym.numerics.kernels import formula, kernel
from rsma_gym.radio.precoders import store_precoders

_FEATURE_LIMIT = 10.0


def feature_space(size: int) -> gym.spaces.Box:
    """The space of `size` features."""
    return gym.spaces.Box(-_FEATURE_LIMIT, _FEATURE_LIMIT, (size,), np.float32)


def clipped(features: np.ndarray) -> np.ndarray:
    """Features as that space holds them."""
    return features.clip(-_FEATURE_LIMIT, _FEATURE_LIMIT).astype(np.float32)


@formula
def snr_feature(snr: float, typical_snr: float) -> float:
    """log₁₀((1 + snr) / (1 + typical_snr)), within the bounds of a feature."""
    return min(max(math.log10((1 + snr) / (1 + typical_snr)), -_FEATURE_LIMIT), _FEATURE_LIMIT)


@kernel
def send_beams(beams: np.ndarray, levels: np.ndarray, snrs: np.ndarray, max_power: float, actions: np.ndarray) -> None:
    """Write the precoders that send unit `beams` (lanes, K+1, L) to the start of flat actions.

    A beam's level, from −1 to 1, gives it a share of the power from 0 to 1, evenly in bits at the lane's SNR.
    """
    n_lanes, n_streams, n_antennas = beams.shape
    precoders = np.empty((n_lanes, n_antennas, n_streams), np.complex128)
    for lane in range(n_lanes):
        most_nats = math.log1p(snrs[lane])
        for stream in range(n_streams):
            share = math.expm1((1 + levels[lane, stream]) / 2 * most_nats) / snrs[lane]
            amplitude = math.sqrt(max_power * share)
            for i in range(n_antennas):
                precoders[lane, i, stream] = beams[lane, stream, i] * amplitude
    store_precoders(precoders, max_power, actions)
