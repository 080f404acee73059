"""The users' queues: frames arrive, get their bits oldest first, and are lost at their deadline. Times are in slots.

Numba counts a reference to each array of a tuple whenever a kernel passes that tuple on, which costs more than a
queue's work in a slot. So `advance`, which every user needs in every slot, has the loops over them inside it.
"""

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
    n_slots = queues.done_early.shape[2]
    while n_done < queues.counts[lane, user] and frames[lane, user, n_done, ARRIVAL] <= now:
        taken = min(bits - used, frames[lane, user, n_done, BITS])
        frames[lane, user, n_done, BITS] -= taken
        used += taken
        if frames[lane, user, n_done, BITS] >= _COMPLETE_BELOW_BITS:
            break
        delay = now + 1 - frames[lane, user, n_done, ARRIVAL]
        delays[min(math.ceil(delay), len(delays)) - 1] += 1
        due = now + _slots_left(frames[lane, user, n_done, ARRIVAL], now, queues.deadlines[user], n_slots)
        queues.done_early[lane, user, due % n_slots] += 1
        n_done, waited = n_done + 1, waited + delay
    _remove_oldest(frames, queues.counts, lane, user, n_done)
    return used, n_done, waited


@kernel
def advance(
    handles: np.ndarray,
    lanes: np.ndarray,
    elapsed: np.ndarray,
    arrivals: Arrivals,
    queues: Queues,
    lost: np.ndarray,
    due: np.ndarray,
) -> None:
    """Bring the queues of `lanes` to the slot boundary `elapsed`, and show them.

    It writes how many frames are `lost` (lanes, K), and how many are `due`: those and the complete ones whose last slot
    has just ended.
    """
    frames, counts, latest, shown, since_s, done_early, deadlines, slot_s = queues
    _, n_users, n_slots = shown.shape
    for lane in lanes:
        now = elapsed[lane]
        place = now % n_slots
        for user in range(n_users):
            while arrivals.times[lane, user] - arrivals.lead <= now:
                arrival, bits = next_frame(handles, arrivals, lane, user)
                if arrival < 0:  # before the episode
                    latest[lane, user] = max(latest[lane, user], arrival)
                else:
                    _insert(frames, counts, lane, user, arrival, bits)

            for column in range(n_slots):
                shown[lane, user, column] = 0
            n_lost = 0
            for i in range(counts[lane, user]):
                arrival = frames[lane, user, i, ARRIVAL]
                if arrival > now:
                    break
                latest[lane, user] = max(latest[lane, user], arrival)
                slots_left = _slots_left(arrival, now, deadlines[user], n_slots)
                if slots_left > 0:
                    shown[lane, user, slots_left - 1] += frames[lane, user, i, BITS] / BITS_PER_MBIT
                else:
                    n_lost += 1
            if n_lost:
                _remove_oldest(frames, counts, lane, user, n_lost)
            since_s[lane, user] = (now - latest[lane, user]) * slot_s
            lost[lane, user], due[lane, user] = n_lost, n_lost + done_early[lane, user, place]
            done_early[lane, user, place] = 0


@kernel
def _slots_left(arrival: float, now: int, deadline: float, most: int) -> int:
    """How many slots, from the boundary `now`, end by a frame's deadline."""
    return min(math.floor(arrival - now + deadline), most)


@kernel
def _insert(frames: np.ndarray, counts: np.ndarray, lane: int, user: int, arrival: float, bits: float) -> None:
    """Add a frame in order of arrival. That need not be last, since jitter may let it overtake others."""
    place = counts[lane, user]
    while place and frames[lane, user, place - 1, ARRIVAL] > arrival:
        for field in (ARRIVAL, BITS):
            frames[lane, user, place, field] = frames[lane, user, place - 1, field]
        place -= 1
    frames[lane, user, place, ARRIVAL], frames[lane, user, place, BITS] = arrival, bits
    counts[lane, user] += 1


@kernel
def _remove_oldest(frames: np.ndarray, counts: np.ndarray, lane: int, user: int, n_frames: int) -> None:
    counts[lane, user] -= n_frames
    for i in range(counts[lane, user] if n_frames else 0):
        for field in (ARRIVAL, BITS):
            frames[lane, user, i, field] = frames[lane, user, i + n_frames, field]
