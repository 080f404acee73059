"""One slot of beamforming: from each lane's action to its rates and its reward."""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.decoding import Decoding, coded_rate, has_short_codes
from rsma_gym.radio.logarithm import log2
from rsma_gym.radio.objectives import share_common, slot_value
from rsma_gym.radio.rates import sense, sinrs

_LARGEST_NORM = 1e200  # squared; far beyond any float32 action, and far from where a gain overflows


class Columns(NamedTuple):
    """Where each info key starts in the table."""

    power: int
    cost: int
    common_rate: int
    private_rates: int
    user_rates: int
    common_rates: int


class Slot(NamedTuple):
    """What a step reads and writes, each with the lanes first."""

    actions: np.ndarray
    """(L, K+1, 2)"""
    channels: np.ndarray
    """(K, 2, L), before the spread of the users' gains."""
    spreads: np.ndarray
    reward: np.ndarray
    elapsed: np.ndarray
    info: np.ndarray


class Rules(NamedTuple):
    """What turns an action into a reward."""

    max_power: float
    decoding: Decoding
    terms: np.ndarray
    """`Objective.terms`"""
    weights: np.ndarray
    """The users', or none."""


@kernel
def transmit(lanes: np.ndarray, slot: Slot, columns: Columns, rules: Rules) -> bool:
    """Play one slot in `lanes`. Returns False, having changed nothing, if an action cannot be scaled to size."""
    actions, channels, spreads, reward, elapsed, info = slot
    max_power, decoding, terms, weights = rules
    n_lanes, n_antennas, n_streams, _ = actions.shape
    n_users = n_streams - 1
    precoders, norms = np.empty((n_lanes, n_streams, 2, n_antennas)), np.empty(n_lanes)
    if not _load(lanes, actions, precoders, norms):
        return False
    gains, ratios, rates = np.empty((n_users, n_streams)), np.empty(n_streams), np.empty(n_users)
    # Each user's SINR on the common stream and on its own, until one loop turns them all into rates.
    decoded = np.zeros((n_lanes, n_users, 2))
    for lane in lanes:
        sense(channels, lane, precoders, lane, gains)
        unit_power = max_power / max(float(norms[lane]), 1.0)
        for user in range(n_users):
            scale, private = unit_power * spreads[lane, user], 0.0
            for stream in range(n_streams):
                gains[user, stream] *= scale
                private += gains[user, stream] if stream else 0.0
            decoded[lane, user, 0] = gains[user, 0] / (1 + private)
        sinrs(gains, True, ratios, decoding.sic_error)
        for user in range(n_users):
            decoded[lane, user, 1] = ratios[user + 1]
    flat = decoded.reshape(-1)
    if has_short_codes(decoding):
        for i in range(len(flat)):
            flat[i] = coded_rate(log2(1 + flat[i]), flat[i], decoding)
    else:
        for i in range(len(flat)):
            flat[i] = log2(1 + flat[i])

    for lane in lanes:
        common = math.inf
        for user in range(n_users):
            info[lane, columns.common_rates + user] = decoded[lane, user, 0]
            info[lane, columns.private_rates + user] = rates[user] = decoded[lane, user, 1]
            common = min(common, decoded[lane, user, 0])
        if len(weights):
            rates[weights.argmax()] += common
        else:
            share_common(common, rates, rates)
        for user in range(n_users):
            info[lane, columns.user_rates + user] = rates[user]
        info[lane, columns.common_rate] = common
        info[lane, columns.power] = info[lane, columns.cost] = power = max_power * min(float(norms[lane]), 1.0)
        for user in range(len(weights)):
            rates[user] *= weights[user]
        reward[lane] = slot_value(terms, rates, power)
        elapsed[lane] += 1
    return True


@kernel
def _load(lanes: np.ndarray, actions: np.ndarray, precoders: np.ndarray, norms: np.ndarray) -> bool:
    """Write each action as planes, with their squared norm. Returns False if one is NaN or beyond all measure."""
    for lane in lanes:
        norm = 0.0
        for i in range(actions.shape[1]):
            row = 0.0
            for stream in range(actions.shape[2]):
                real, imag = actions[lane, i, stream, 0], actions[lane, i, stream, 1]
                precoders[lane, stream, 0, i], precoders[lane, stream, 1, i] = real, imag
                row += real * real + imag * imag
            norm += row
        if not norm < _LARGEST_NORM:  # which also refuses NaN
            return False
        norms[lane] = norm
    return True
