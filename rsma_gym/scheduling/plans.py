"""A plan for one slot: a few users, their beams and powers, and the rates that those allow.

A plan's users are its members. Stream 0 is the common one, and stream m + 1 is member m's own. A beam is kept as a
mixture of the members' matched beams, so that the work does not grow with the antennas.

A stream of SINR γ is decoded if signal − γ·disturbance ≥ 0. Both are random, since the channel is known only in part.
Their means and variances are exact, and the chance of decoding is taken as logistic in that difference.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.logarithm import log2
from rsma_gym.scheduling.problem import COMMON, MAX_RATE, PRIVATE

NOBODY = -1
MEAN, VARIANCE = range(2)
WEIGHT, DEMAND, DEMAND_SINR, BACKOFF, CHANCE, ERROR = range(6)
N_TRAITS = 6

_LOGISTIC_SLOPE = math.pi / math.sqrt(3)  # gives it a deviation of 1
_LONGEST_ODDS = 30.0  # in nats
_COMMON_BACKOFF = 0.5  # on top of a user's own, since a failure also costs it its private stream
_LEAST_SPREAD = 1e-6  # of a signal's squared power; it covers the rounding of an action
_LEAST_RIDGE = 1e-9  # of a user's gain, so that users who are alike can be told apart
_TINY = 1e-100
_LEANS = 3


class Users(NamedTuple):
    """One lane's users who have something to send. Gains are over the noise, at the full power."""

    gram: np.ndarray
    """Complex (K, K): the products of their expected channels."""
    traits: np.ndarray
    """(K, `N_TRAITS`): each one's weight, the most rate that it can use and the SINR of that rate, its back-off and the
    chance of decoding with it, and the variance of its channel's error."""
    sic_error: float
    per_symbol: float
    """1 over the blocklength, or 0."""


class Plan(NamedTuple):
    """Room for M members."""

    members: np.ndarray
    """(M,): their places in `Users`."""
    mixtures: np.ndarray
    """Complex (M+1, M): each stream's beam, of unit norm."""
    amplitudes: np.ndarray
    """Complex (M,): what each member expects of the beam that is being shaped."""
    gains: np.ndarray
    """(M, M+1, 2): the `MEAN` and the `VARIANCE` of each member's gain on each beam."""
    powers: np.ndarray
    """(M+1,), in any unit."""
    rates: np.ndarray
    """(M, 2): each member's `COMMON` and `PRIVATE` rate."""
    chances: np.ndarray
    """(M, 2): that it decodes those streams."""
    commons: np.ndarray
    """(M, 2, 2): the moments of the signal and of the disturbance with which it receives the common stream."""

    @classmethod
    def blank(cls, size: int) -> "Plan":
        """For at most so many members."""
        return cls(
            np.zeros(size, np.int64),
            np.zeros((size + 1, size), complex),
            np.zeros(size, complex),
            np.zeros((size, size + 1, 2)),
            np.zeros(size + 1),
            np.zeros((size, 2)),
            np.zeros((size, 2)),
            np.zeros((size, 2, 2)),
        )


@fast_kernel
def chance_at(deviations: float) -> float:
    """Of decoding a stream whose margin is so many of its standard deviations."""
    return 1 / (1 + math.exp(-min(max(_LOGISTIC_SLOPE * deviations, -_LONGEST_ODDS), _LONGEST_ODDS)))


@fast_kernel
def shape_beams(users: Users, plan: Plan, n: int, guest: int, has_common: bool) -> None:
    """Give `n` members their beams. The member `guest`, if any, has only the common stream, and no beam avoids it."""
    _zero_force(users, plan, n, guest)
    if has_common:
        _lean_to_all(users, plan, n)
    for stream in range(0 if has_common else 1, n + 1):
        norm = _receive(users, plan, n, stream)
        scale = 1 / math.sqrt(norm) if norm > _TINY else 0.0
        for m in range(n):
            plan.mixtures[stream, m] *= scale
            known, error = _squared(plan.amplitudes[m]) * scale * scale, users.traits[plan.members[m], ERROR]
            plan.gains[m, stream, MEAN], plan.gains[m, stream, VARIANCE] = known + error, (2 * known + error) * error


@fast_kernel
def _squared(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag


@fast_kernel
def _receive(users: Users, plan: Plan, n: int, stream: int) -> float:
    """Write the `amplitudes` of a stream's beam, and return its squared norm."""
    norm = 0.0
    for m in range(n):
        amplitude = 0j
        for other in range(n):
            amplitude += users.gram[plan.members[m], plan.members[other]] * plan.mixtures[stream, other]
        plan.amplitudes[m] = amplitude
        norm += (plan.mixtures[stream, m].conjugate() * amplitude).real
    return norm


@fast_kernel
def _zero_force(users: Users, plan: Plan, n: int, guest: int) -> None:
    """Regularised zero-forcing, with each user's own noise and error as its ridge: an inverse by Gauss–Jordan."""
    table, n_private = plan.mixtures, n - (guest != NOBODY)
    for m in range(n):
        user = plan.members[m]
        for other in range(n):
            table[m + 1, other] = 0j if guest in (m, other) else users.gram[plan.members[other], user]
        if m != guest:
            table[m + 1, m] += n_private * (1 + users.traits[user, ERROR]) + _LEAST_RIDGE * users.gram[user, user].real
    for pivot in range(n):
        if pivot == guest:
            continue
        inverse, table[pivot + 1, pivot] = 1 / table[pivot + 1, pivot].real, 1
        for column in range(n):
            table[pivot + 1, column] *= inverse
        for row in range(n):
            if row != pivot:
                factor, table[row + 1, pivot] = table[row + 1, pivot], 0
                for column in range(n):
                    table[row + 1, column] -= factor * table[pivot + 1, column]


@fast_kernel
def _lean_to_all(users: Users, plan: Plan, n: int) -> None:
    """The common beam: every member's matched beam in phase, then ever less of the one who gets least of its own."""
    for m in range(n):
        plan.mixtures[0, m] = plan.amplitudes[m] = 0
    for turn in range(n + _LEANS):
        chosen, least = min(turn, n - 1), 1 / _TINY
        for m in range(n if turn >= n else 0):
            user = plan.members[m]
            share = _squared(plan.amplitudes[m]) / (users.gram[user, user].real + n)
            if share < least:
                chosen, least = m, share
        user, amplitude = plan.members[chosen], plan.amplitudes[chosen]
        phase = amplitude if _squared(amplitude) > _TINY else 1 + 0j
        size = 1.0 if turn < n else 1 / (turn - n + 2)
        step = phase * (size / math.sqrt(_squared(phase) * users.gram[user, user].real))
        plan.mixtures[0, chosen] += step
        for m in range(n):
            plan.amplitudes[m] += users.gram[plan.members[m], user] * step


@fast_kernel
def appraise(users: Users, plan: Plan, n: int) -> float:
    """Set the rates for the plan's beams and powers, and return the weighted useful rate that they should deliver."""
    gains, powers, traits = plan.gains, plan.powers, users.traits
    noise = 0.0  # in the unit of the powers
    for stream in range(n + 1):
        noise += powers[stream]
    common_sinr = 2.0**MAX_RATE - 1
    for m in range(n):
        user, others, others_variance = plan.members[m], noise, 0.0
        for other in range(n):
            power = powers[other + 1] if other != m else 0.0
            others += power * gains[m, other + 1, MEAN]
            others_variance += power * power * gains[m, other + 1, VARIANCE]
        own, own_variance = powers[m + 1] * gains[m, m + 1, MEAN], powers[m + 1] ** 2 * gains[m, m + 1, VARIANCE]
        if powers[0]:
            common, variance = powers[0] * gains[m, 0, MEAN], powers[0] ** 2 * gains[m, 0, VARIANCE]
            heard = common, _coded(users, common, variance, others + own), others + own, others_variance + own_variance
            plan.commons[m, 0, MEAN], plan.commons[m, 0, VARIANCE] = heard[:2]
            plan.commons[m, 1, MEAN], plan.commons[m, 1, VARIANCE] = heard[2:]
            common_sinr = min(common_sinr, _safe_sinr(heard, traits[user, BACKOFF] + _COMMON_BACKOFF))
            others, others_variance = others + users.sic_error * common, others_variance + users.sic_error**2 * variance
        heard = own, _coded(users, own, own_variance, others), others, others_variance
        sinr = _safe_sinr(heard, traits[user, BACKOFF])
        if sinr < traits[user, DEMAND_SINR]:
            plan.rates[m, PRIVATE], plan.chances[m, PRIVATE] = log2(1 + sinr), traits[user, CHANCE]
        else:
            plan.rates[m, PRIVATE] = traits[user, DEMAND]
            plan.chances[m, PRIVATE] = _chance(heard, traits[user, DEMAND_SINR])
        plan.rates[m, COMMON], plan.chances[m, COMMON] = 0.0, 1.0
    if powers[0]:
        _share_common(users, plan, n, common_sinr)
    value = 0.0
    for m in range(n):
        rate = plan.rates[m, COMMON] + plan.chances[m, PRIVATE] * plan.rates[m, PRIVATE]
        value += traits[plan.members[m], WEIGHT] * plan.chances[m, COMMON] * rate
    return value


@fast_kernel
def _share_common(users: Users, plan: Plan, n: int, sinr: float) -> None:
    """The heaviest members come first, each with what its private stream leaves of its demand."""
    left, commons = log2(1 + sinr), plan.commons
    for _ in range(n):
        chosen, heaviest, wanted = NOBODY, 0.0, 0.0
        for m in range(n):
            weight, demand = users.traits[plan.members[m], WEIGHT], users.traits[plan.members[m], DEMAND]
            if weight > heaviest and not plan.rates[m, COMMON] and plan.rates[m, PRIVATE] < demand:
                chosen, heaviest, wanted = m, weight, demand - plan.rates[m, PRIVATE]
        if chosen == NOBODY or left <= 0:
            break
        plan.rates[chosen, COMMON] = min(left, wanted)
        left -= wanted
    if left > 0:
        sinr = (1 + sinr) / 2**left - 1
    for m in range(n):
        heard = commons[m, 0, MEAN], commons[m, 0, VARIANCE], commons[m, 1, MEAN], commons[m, 1, VARIANCE]
        plan.chances[m, COMMON] = _chance(heard, sinr)


@fast_kernel
def _coded(users: Users, signal: float, variance: float, disturbance: float) -> float:
    """A short code's dispersion acts as more variance of the signal."""
    return variance + signal * (_LEAST_SPREAD * signal + users.per_symbol * (signal + 2 * disturbance))


@fast_kernel
def _safe_sinr(heard: tuple[float, float, float, float], backoff: float) -> float:
    """The γ at which the margin is `backoff` deviations, or 0 if the signal itself is less."""
    signal, signal_variance, disturbance, disturbance_variance = heard
    room = signal * signal - backoff * backoff * signal_variance
    if room <= 0:
        return 0.0
    spread = math.sqrt(signal_variance * disturbance * disturbance + disturbance_variance * room)
    return room / (signal * disturbance + backoff * spread)


@fast_kernel
def _chance(heard: tuple[float, float, float, float], sinr: float) -> float:
    signal, signal_variance, disturbance, disturbance_variance = heard
    deviation = math.sqrt(signal_variance + sinr * sinr * disturbance_variance + _TINY)
    return chance_at((signal - sinr * disturbance) / deviation)
