"""The search for the plan with the most weighted useful bits.

Users join one by one, each time the one who adds most at equal powers. Every group on that way gets its powers
improved. Under rate splitting each group is also tried with a common stream, with every member in turn as the guest
who has nothing else, and the best of those gets its powers improved too.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel, kernel
from rsma_gym.scheduling import plans
from rsma_gym.scheduling.plans import NOBODY, Plan, Users, appraise, chance_at, shape_beams
from rsma_gym.scheduling.problem import COMMON, MAX_RATE, PRIVATE

_COMMON_POWERS = (2.0, 12.0)  # the starts, over all the private power
_FIRST_FACTOR, _N_ROUNDS = 3.0, 2  # by which a power is changed; each round takes the root of the last
_GIVE_UP_BELOW = 0.9  # of the best value: a larger group than one that is so much worse is not tried
_LEAST_GAIN = 1e-12  # over the noise
_LEAST_PROGRESS = 1 + 1e-6


class Requests(NamedTuple):
    """What is asked for each user, as (lanes, K)."""

    means: np.ndarray
    """Complex (lanes, K, L): the expected channels."""
    variances: np.ndarray
    weights: np.ndarray
    backoffs: np.ndarray
    demands: np.ndarray
    """The most rate that it can use."""
    needs: np.ndarray
    """The least rate that is of any use."""


class Room(NamedTuple):
    """What a search works in."""

    users: Users
    plan: Plan
    waiting: np.ndarray
    """(K,): which user has each place in `users`."""
    order: np.ndarray
    """(K,): the places, in the order in which they joined."""
    kept: np.ndarray
    """(2, M+1): the powers of the best plan without a common stream, and of the best with one."""


@kernel
def schedule(requests: Requests, room: Room, max_power: float, rate_splitting: bool, actions: np.ndarray) -> bool:
    """Write each lane's action. Returns False if a weight or a back-off is negative or not finite."""
    for lane in range(len(actions)):
        for user in range(requests.weights.shape[1]):
            if not (0 <= requests.weights[lane, user] < np.inf and 0 <= requests.backoffs[lane, user] < np.inf):
                return False
    for lane in range(len(actions)):
        for i in range(actions.shape[1]):
            actions[lane, i] = 0
        n_waiting = _gather(requests, lane, room, max_power)
        if n_waiting:
            n = _search(room, n_waiting, requests.means.shape[2], rate_splitting)
            _write(requests, lane, room, n, max_power, actions)
    return True


@fast_kernel
def _gather(requests: Requests, lane: int, room: Room, max_power: float) -> int:
    """Fill in `users` with those who are worth serving, and return their number."""
    means, (gram, traits, _, _) = requests.means, room.users
    n, heaviest = 0, 0.0
    for user in range(means.shape[1]):
        weight, demand = requests.weights[lane, user], min(requests.demands[lane, user], MAX_RATE)
        if weight <= 0 or demand <= 0:
            continue
        room.waiting[n] = user
        for other in range(n + 1):
            product = 0j
            for i in range(means.shape[2]):
                product += means[lane, user, i] * means[lane, room.waiting[other], i].conjugate()
            gram[n, other], gram[other, n] = max_power * product, max_power * product.conjugate()
        if gram[n, n].real > _LEAST_GAIN:
            traits[n, plans.WEIGHT], traits[n, plans.ERROR] = weight, max_power * requests.variances[lane, user]
            traits[n, plans.DEMAND], traits[n, plans.DEMAND_SINR] = demand, 2**demand - 1
            traits[n, plans.BACKOFF] = requests.backoffs[lane, user]
            traits[n, plans.CHANCE] = chance_at(requests.backoffs[lane, user])
            n, heaviest = n + 1, max(heaviest, weight)
    for place in range(n):
        traits[place, plans.WEIGHT] /= heaviest
    return n


@fast_kernel
def _search(room: Room, n_waiting: int, n_antennas: int, rate_splitting: bool) -> int:
    """Leave the best plan in `room.plan`, and return its number of members."""
    users, plan, _, order, kept = room
    for place in range(n_waiting):
        order[place] = place
    plain_value, plain_size = -1.0, 0
    split_value, split_size, split_guest = -1.0, 0, NOBODY
    for n in range(1, min(n_waiting, len(plan.members)) + 1):
        _add_best(room, n, n_waiting)
        value = 0.0
        if n <= n_antennas:
            shape_beams(users, plan, n, NOBODY, False)
            value = _improve_powers(users, plan, n)
            if value > plain_value:
                plain_value, plain_size = value, n
                _copy(plan.powers, kept[0], n + 1)
        for guest in range(NOBODY if n <= n_antennas else 0, n if rate_splitting and n > 1 else NOBODY):
            shape_beams(users, plan, n, guest, True)
            for common_power in _COMMON_POWERS:
                _equal_powers(plan, n, guest, common_power)
                tried = appraise(users, plan, n)
                value = max(value, tried)
                if tried > split_value:
                    split_value, split_size, split_guest = tried, n, guest
                    _copy(plan.powers, kept[1], n + 1)
        if value < _GIVE_UP_BELOW * max(plain_value, split_value):
            break

    if split_value > _GIVE_UP_BELOW * plain_value:
        shape_beams(users, plan, split_size, split_guest, True)
        _copy(kept[1], plan.powers, split_size + 1)
        if _improve_powers(users, plan, split_size) > plain_value:
            return split_size
    shape_beams(users, plan, plain_size, NOBODY, False)
    _copy(kept[0], plan.powers, plain_size + 1)
    return plain_size


@fast_kernel
def _add_best(room: Room, n: int, n_waiting: int) -> None:
    """Choose the `n`th member, and leave the plan with equal powers."""
    users, plan, _, order, _ = room
    _equal_powers(plan, n, NOBODY, 0.0)
    chosen, best = n - 1, -1.0
    for candidate in range(n - 1, n_waiting if n < n_waiting else 0):
        plan.members[n - 1] = order[candidate]
        shape_beams(users, plan, n, NOBODY, False)
        value = appraise(users, plan, n)
        if value > best:
            chosen, best = candidate, value
    order[n - 1], order[chosen] = order[chosen], order[n - 1]
    plan.members[n - 1] = order[n - 1]


@fast_kernel
def _equal_powers(plan: Plan, n: int, guest: int, common_power: float) -> None:
    plan.powers[0] = common_power * (n - (guest != NOBODY))
    for m in range(n):
        plan.powers[m + 1] = m != guest


@fast_kernel
def _copy(source: np.ndarray, target: np.ndarray, n: int) -> None:
    for i in range(n):
        target[i] = source[i]


@fast_kernel
def _improve_powers(users: Users, plan: Plan, n: int) -> float:
    """Raise or lower one stream's power at a time, in ever smaller steps. Returns the value."""
    best, factor, powers = appraise(users, plan, n), _FIRST_FACTOR, plan.powers
    for _ in range(_N_ROUNDS if n > 1 else 0):
        for stream in range(n + 1):
            before = powers[stream]
            for change in (1 / factor, factor):
                if before:
                    powers[stream] = before * change
                    value = appraise(users, plan, n)
                    if value > _LEAST_PROGRESS * best:
                        best = value
                        break
                    powers[stream] = before
        factor = math.sqrt(factor)
    return best


@fast_kernel
def _write(requests: Requests, lane: int, room: Room, n: int, max_power: float, actions: np.ndarray) -> None:
    """The plan as `SchedulingProblem.action` has it."""
    plan, (_, n_users, n_antennas) = room.plan, requests.means.shape
    appraise(room.users, plan, n)
    total = 0.0
    for stream in range(n + 1):
        total += plan.powers[stream]
    for stream in range(n + 1):
        column = room.waiting[plan.members[stream - 1]] + 1 if stream else 0
        scale = math.sqrt(max_power * plan.powers[stream] / total)
        for i in range(n_antennas if scale else 0):
            entry = 0j
            for m in range(n):
                entry += plan.mixtures[stream, m] * requests.means[lane, room.waiting[plan.members[m]], i].conjugate()
            place = 2 * (i * (n_users + 1) + column)
            actions[lane, place] = min(max(scale * entry.real, -1.0), 1.0)
            actions[lane, place + 1] = min(max(scale * entry.imag, -1.0), 1.0)
    first = 2 * n_antennas * (n_users + 1)
    for m in range(n):
        user, common, private = room.waiting[plan.members[m]], plan.rates[m, COMMON], plan.rates[m, PRIVATE]
        if plan.powers[m + 1]:  # a frame's last chance is worth any risk
            private = max(private, min(requests.needs[lane, user] - common, MAX_RATE))
        actions[lane, first + user], actions[lane, first + n_users + user] = common / MAX_RATE, private / MAX_RATE
