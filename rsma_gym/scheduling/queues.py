"""The users' queues: frames arrive, get their bits oldest first, and are lost at their deadline. Times are in slots."""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import kernel
from rsma_gym.scheduling.traffic import Arrivals, next_frame

ARRIVAL, BITS = range(2)
BITS_PER_MBIT = 1e6
ROUNDING = 1e-9  # of a slot: a deadline of ten slots may come out of a division just short of ten
_COMPLETE_BELOW_BITS = 1.0


class Queues(NamedTuple):
    """Each array has the lanes and the users first."""

    frames: np.ndarray
    """(frames, 2): `ARRIVAL` and `BITS` left, oldest first. The last ones may be drawn but not yet have arrived."""
    counts: np.ndarray
    latest: np.ndarray
    """The newest arrival."""
    shown: np.ndarray
    """`queue_mbit`"""
    since_s: np.ndarray
    """`since_frame_s`"""
    done_early: np.ndarray
    """(slots,): the complete frames whose deadline is still to come, at that slot boundary modulo the length."""
    deadlines: np.ndarray
    """(K,), for all lanes."""
    slot_s: float


@kernel
def serve(queues: Queues, lane: int, user: int, now: int, bits: float, delays: np.ndarray) -> tuple[float, int, float]:
    """Deliver up to `bits` in the slot that starts at `now`, and count complete frames in `delays` by whole slots.

    Returns the bits that were no padding, the frames that they completed, and the sum of those frames' delays.
    """
    frames, used, n_done, waited = queues.frames, 0.0, 0, 0.0
    while n_done < queues.counts[lane, user] and frames[lane, user, n_done, ARRIVAL] <= now:
        taken = min(bits - used, frames[lane, user, n_done, BITS])
        frames[lane, user, n_done, BITS] -= taken
        used += taken
        if frames[lane, user, n_done, BITS] >= _COMPLETE_BELOW_BITS:
            break
        delay = now + 1 - frames[lane, user, n_done, ARRIVAL]
        delays[min(math.ceil(delay), len(delays)) - 1] += 1
        due = now + _slots_left(queues, user, frames[lane, user, n_done, ARRIVAL], now)
        queues.done_early[lane, user, due % queues.done_early.shape[2]] += 1
        n_done, waited = n_done + 1, waited + delay
    _remove_oldest(queues, lane, user, n_done)
    return used, n_done, waited


@kernel
def advance(handles: np.ndarray, arrivals: Arrivals, queues: Queues, lane: int, user: int, now: int) -> tuple[int, int]:
    """Bring a queue to the slot boundary `now`, and show it.

    Returns how many frames are lost, and how many are due: those and the complete ones whose last slot has just ended.
    """
    frames = queues.frames
    while arrivals.times[lane, user] - arrivals.lead <= now:
        arrival, bits = next_frame(handles, arrivals, lane, user)
        if arrival < 0:  # before the episode
            queues.latest[lane, user] = max(queues.latest[lane, user], arrival)
        else:
            _insert(queues, lane, user, arrival, bits)

    for column in range(queues.shown.shape[2]):
        queues.shown[lane, user, column] = 0
    n_lost = 0
    for i in range(queues.counts[lane, user]):
        arrival = frames[lane, user, i, ARRIVAL]
        if arrival > now:
            break
        queues.latest[lane, user] = max(queues.latest[lane, user], arrival)
        slots_left = _slots_left(queues, user, arrival, now)
        if slots_left > 0:
            queues.shown[lane, user, slots_left - 1] += frames[lane, user, i, BITS] / BITS_PER_MBIT
        else:
            n_lost += 1
    _remove_oldest(queues, lane, user, n_lost)
    queues.since_s[lane, user] = (now - queues.latest[lane, user]) * queues.slot_s
    place = now % queues.done_early.shape[2]
    n_due = n_lost + queues.done_early[lane, user, place]
    queues.done_early[lane, user, place] = 0
    return n_lost, n_due


@kernel
def _slots_left(queues: Queues, user: int, arrival: float, now: int) -> int:
    """How many slots, from the boundary `now`, end by a frame's deadline."""
    return min(math.floor(arrival - now + queues.deadlines[user]), queues.shown.shape[2])


@kernel
def _insert(queues: Queues, lane: int, user: int, arrival: float, bits: float) -> None:
    """Add a frame in order of arrival. That need not be last, since jitter may let it overtake others."""
    frames, place = queues.frames, queues.counts[lane, user]
    while place and frames[lane, user, place - 1, ARRIVAL] > arrival:
        for field in (ARRIVAL, BITS):
            frames[lane, user, place, field] = frames[lane, user, place - 1, field]
        place -= 1
    frames[lane, user, place, ARRIVAL], frames[lane, user, place, BITS] = arrival, bits
    queues.counts[lane, user] += 1


@kernel
def _remove_oldest(queues: Queues, lane: int, user: int, n_frames: int) -> None:
    queues.counts[lane, user] -= n_frames
    for i in range(queues.counts[lane, user] if n_frames else 0):
        for field in (ARRIVAL, BITS):
            queues.frames[lane, user, i, field] = queues.frames[lane, user, i + n_frames, field]
