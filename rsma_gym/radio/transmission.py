"""A slot in which each stream is sent at the rate that its users can decode: from a precoder to the reward.

A simulator makes its info with `rate_info` and keeps a `Transmitter`. A problem pays tensors with `precoder_reward`.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.core.info import InfoTable
from rsma_gym.core.problem import Problem
from rsma_gym.core.simulator import Simulator
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.beams import squared
from rsma_gym.radio.decoding import Decoding, coded_rate, has_short_codes
from rsma_gym.radio.logarithm import log2
from rsma_gym.radio.objectives import Objective, share_common, slot_value
from rsma_gym.radio.precoders import load_precoders, radiate, refuse_actions
from rsma_gym.radio.rates import sinrs_of_user
from rsma_gym.radio.sharing import Claims, split_common
from rsma_gym.radio.tensors import Array, maximum


class Columns(NamedTuple):
    """Where each key of `rate_info` starts in the table."""

    power: int
    cost: int
    common_rate: int
    private_rates: int
    user_rates: int
    common_rates: int


class Slot(NamedTuple):
    """What a step reads and writes, each with the lanes first."""

    actions: np.ndarray
    """Of any shape. Each lane's starts with its precoder."""
    channels: np.ndarray
    """(K, 2, L), over the noise's amplitude."""
    reward: np.ndarray
    elapsed: np.ndarray
    info: np.ndarray


class Rules(NamedTuple):
    """What turns an action into a reward."""

    max_power: float
    decoding: Decoding
    terms: np.ndarray
    """`Objective.terms`"""
    claims: Claims
    """`Objective.claims`"""


def rate_info(n_lanes: int, n_users: int) -> InfoTable:
    """The info that a `Transmitter` fills."""
    widths = dict.fromkeys(["power", "cost", "common_rate"])
    widths |= dict.fromkeys(["private_rates", "user_rates", "common_rates"], n_users)
    return InfoTable(n_lanes, widths)


class Transmitter:
    """Plays the slots of a simulator whose info is `rate_info`. It writes the `info`, `reward` and `elapsed`.

    `actions` and `channels` are as in `Slot`, in float64. The simulator overwrites them in place before each `send`.
    """

    def __init__(
        self,
        simulator: Simulator[Problem],
        objective: Objective,
        max_power: float,
        actions: np.ndarray,
        channels: np.ndarray,
    ) -> None:
        self._objective, self._info = objective, simulator.info
        self._slot = Slot(actions, channels, simulator.reward, simulator.elapsed, simulator.info.floats)
        self._columns = Columns(**simulator.info.first_columns())
        self._rules = Rules(max_power, objective.decoding, objective.terms, objective.claims)
        self._transmit = Specialised(transmit)

    def clear(self, lanes: np.ndarray) -> None:
        """Forget the last slot of `lanes`, in which new episodes start."""
        slot = self._slot
        for state in (slot.actions, slot.reward, slot.elapsed, slot.info):
            state[lanes] = 0

    def send(self, lanes: np.ndarray) -> None:
        """Play one slot in `lanes`. A precoder that is not finite is an error, and leaves the slot unplayed."""
        slot = self._slot
        if not self._transmit.call(lanes, slot, self._columns, self._rules):
            refuse_actions(slot.actions[lanes])
        if self._objective.function is not None:
            pay_by_function(self._objective, lanes, self._info, slot.reward, slot.elapsed)


def pay_by_function(
    objective: Objective, lanes: np.ndarray, info: InfoTable, reward: np.ndarray, elapsed: np.ndarray
) -> None:
    """Reward the slot that a kernel has just played by the user's function, which no kernel can call.

    If the function raises, the slot does not count as played.
    """
    if len(lanes):
        elapsed[lanes] -= 1
        reward[lanes] = objective(info["user_rates"][lanes], info["power"][lanes])
        elapsed[lanes] += 1


def precoder_reward(objective: Objective, max_power: float, channels: Array, precoders: Array) -> Array:
    """What a `Transmitter` pays (...) for precoders (..., L, K+1) on channels (..., K, L), which broadcast.

    Both are complex, and both are NumPy arrays or both tensors, as `as_tensors` returns them.
    """
    asked = squared(precoders).sum(axis=(-2, -1))
    granted = max_power / maximum(asked, max_power)
    return objective.of_gains(squared(channels @ precoders) * granted[..., None, None], asked * granted)


@kernel
def transmit(lanes: np.ndarray, slot: Slot, columns: Columns, rules: Rules) -> bool:
    """Play one slot in `lanes`. Returns False, having changed nothing, if an action cannot be scaled to size."""
    actions, channels, reward, elapsed, info = slot
    max_power, decoding, terms, claims = rules
    n_lanes, n_users, _, n_antennas = channels.shape
    precoders, norms = np.empty((n_lanes, n_users + 1, 2, n_antennas)), np.empty(n_lanes)
    if not load_precoders(lanes, actions.reshape(n_lanes, -1), precoders, norms):
        return False
    gains, rates = np.empty((n_users, n_users + 1)), np.empty(n_users)
    # Each user's SINR on the common stream and on its own, until one loop turns them all into rates.
    decoded = np.zeros((n_lanes, n_users, 2))
    for lane in lanes:
        power = radiate(channels, lane, precoders, float(norms[lane]), max_power, gains)
        info[lane, columns.power] = info[lane, columns.cost] = power
        for user in range(n_users):
            decoded[lane, user, 0], decoded[lane, user, 1] = sinrs_of_user(gains, user, decoding.sic_error)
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
        if len(claims.min_rates):
            split_common(claims, common, rates)
        else:
            share_common(common, rates, rates)
        for user in range(n_users):
            info[lane, columns.user_rates + user] = rates[user]
        info[lane, columns.common_rate] = common
        reward[lane] = slot_value(terms, rates, info[lane, columns.power])
        elapsed[lane] += 1
    return True
