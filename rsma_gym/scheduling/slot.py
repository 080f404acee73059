"""One slot of scheduling: which streams each user decodes, and what that does to its queue."""

from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import uniform
from rsma_gym.radio.decoding import failure_probability
from rsma_gym.radio.logarithm import log2
from rsma_gym.radio.objectives import slot_value
from rsma_gym.radio.precoders import load_precoders, radiate
from rsma_gym.radio.rates import sinrs_of_user
from rsma_gym.scheduling.problem import COMMON, MAX_RATE, PRIVATE
from rsma_gym.scheduling.queues import BITS_PER_MBIT, Queues, advance, serve
from rsma_gym.scheduling.traffic import Arrivals

_LARGEST_ENTRY = 1e40  # beyond any float32 action, and far from where a gain overflows
_MS_PER_S = 1000


class Columns(NamedTuple):
    """Where each info key starts in the table."""

    power: int
    common_rate: int
    sent: int
    failed: int
    delay_ms: int
    delivered_mbit: int
    user_rates: int
    frames_done: int
    frames_lost: int
    frames_due: int
    frames_by_delay: int


class Slot(NamedTuple):
    """What a step reads and writes, each with the lanes first."""

    actions: np.ndarray
    channels: np.ndarray
    """(K, 2, L), over the noise's amplitude."""
    rates: np.ndarray
    """(K, 2): what was sent to each user in the `COMMON` and in its `PRIVATE` stream."""
    acks: np.ndarray
    reward: np.ndarray
    elapsed: np.ndarray
    info: np.ndarray


class Rules(NamedTuple):
    """What turns an action into bits."""

    max_power: float
    sic_error: float
    blocklength: int
    """0 for endless codes."""
    slot_bits: float
    """What a rate of 1 bit/s/Hz carries."""


@kernel
def transmit(handles: np.ndarray, lanes: np.ndarray, slot: Slot, columns: Columns, rules: Rules) -> bool:
    """Send one slot in `lanes`, as to full queues. Returns False, having changed nothing, for a bad action."""
    actions, channels, rates, acks, _, elapsed, info = slot
    for lane in lanes:
        for i in range(actions.shape[1]):
            if not abs(actions[lane, i]) < _LARGEST_ENTRY:  # which also refuses NaN
                return False
    n_lanes, n_users, _, n_antennas = channels.shape
    precoders, norms = np.empty((n_lanes, n_users + 1, 2, n_antennas)), np.empty(n_lanes)
    load_precoders(lanes, actions, precoders, norms)
    gains = np.empty((n_users, n_users + 1))
    for lane in lanes:
        common_rate = _load_rates(actions, lane, rates)
        for i in range(info.shape[1]):
            info[lane, i] = 0
        info[lane, columns.power] = radiate(channels, lane, precoders, float(norms[lane]), rules.max_power, gains)
        for user in range(n_users):
            common_sinr, private_sinr = sinrs_of_user(gains, user, rules.sic_error)
            removed = _decodes(handles, lane, common_rate, common_sinr, rules.blocklength)
            if not removed:
                _, private_sinr = sinrs_of_user(gains, user, 1.0)  # all of the common stream is left
            got_own = _decodes(handles, lane, rates[lane, user, PRIVATE], private_sinr, rules.blocklength)
            for stream, decoded in ((COMMON, removed), (PRIVATE, got_own)):
                is_sent = rates[lane, user, stream] > 0
                acks[lane, user, stream] = (1 if decoded else -1) * is_sent
                info[lane, columns.sent] += is_sent
                info[lane, columns.failed] += is_sent and not decoded
                info[lane, columns.user_rates + user] += rates[lane, user, stream] * decoded
            info[lane, columns.common_rate] += rates[lane, user, COMMON] * removed
            info[lane, columns.delivered_mbit + user] = (
                info[lane, columns.user_rates + user] * rules.slot_bits / BITS_PER_MBIT
            )
        elapsed[lane] += 1
    return True


@kernel
def value_rates(lanes: np.ndarray, slot: Slot, columns: Columns, terms: np.ndarray) -> None:
    """After `transmit`, reward the rates by `Objective.terms`."""
    first, n_users = columns.user_rates, slot.channels.shape[1]
    for lane in lanes:
        slot.reward[lane] = slot_value(terms, slot.info[lane, first : first + n_users], slot.info[lane, columns.power])


@kernel
def deliver(
    handles: np.ndarray,
    lanes: np.ndarray,
    slot: Slot,
    columns: Columns,
    slot_bits: float,
    arrivals: Arrivals,
    queues: Queues,
    frames_per_slot: np.ndarray,
) -> None:
    """After `transmit`, give the bits to the frames, take the padding off the info, and reward the frames on time."""
    info, n_users = slot.info, slot.channels.shape[1]
    for lane in lanes:
        now, delays = slot.elapsed[lane], info[lane, columns.frames_by_delay :]
        info[lane, columns.common_rate] = 0
        for user in range(n_users):
            rate = info[lane, columns.user_rates + user]
            if rate:
                used, n_done, waited = serve(queues, lane, user, now - 1, rate * slot_bits, delays)
                info[lane, columns.user_rates + user] = used / slot_bits
                info[lane, columns.delivered_mbit + user] = used / BITS_PER_MBIT
                info[lane, columns.frames_done + user] = n_done
                info[lane, columns.delay_ms] += waited * queues.slot_s * _MS_PER_S
                if slot.acks[lane, user, COMMON] > 0:
                    info[lane, columns.common_rate] += slot.rates[lane, user, COMMON] / rate * used / slot_bits

    lost, due = info[:, columns.frames_lost :], info[:, columns.frames_due :]
    advance(handles, lanes, slot.elapsed, arrivals, queues, lost, due)
    for lane in lanes:
        n_lost = 0.0
        for user in range(n_users):
            n_lost += lost[lane, user]
        slot.reward[lane] = 1 - n_lost / frames_per_slot[lane]


@kernel
def open_queues(handles: np.ndarray, lanes: np.ndarray, arrivals: Arrivals, queues: Queues) -> None:
    """Empty the queues for new episodes."""
    for lane in lanes:
        for user in range(queues.counts.shape[1]):
            queues.counts[lane, user], queues.latest[lane, user] = 0, -np.inf
            for place in range(queues.done_early.shape[2]):
                queues.done_early[lane, user, place] = 0
    unread = np.empty(queues.counts.shape)  # no frame is lost or due at the start
    advance(handles, lanes, np.zeros(len(unread), np.int64), arrivals, queues, unread, unread)


@kernel
def _load_rates(actions: np.ndarray, lane: int, rates: np.ndarray) -> float:
    """Write the rates with which a lane's action ends, and return the common stream's."""
    n_users, common_rate = rates.shape[1], 0.0
    first = actions.shape[1] - 2 * n_users
    for user in range(n_users):
        rates[lane, user, COMMON] = MAX_RATE * max(actions[lane, first + user], 0.0)
        rates[lane, user, PRIVATE] = MAX_RATE * max(actions[lane, first + n_users + user], 0.0)
        common_rate += rates[lane, user, COMMON]
    return common_rate


@kernel
def _decodes(handles: np.ndarray, lane: int, rate: float, sinr: float, blocklength: int) -> bool:
    """Whether a stream at this rate gets through.

    A short code takes one draw whatever the rate, so that no action changes the later draws.
    """
    if blocklength:
        return uniform(handles, lane) >= failure_probability(rate, log2(1 + sinr), sinr, blocklength) or rate == 0
    return rate == 0 or rate <= log2(1 + sinr)
