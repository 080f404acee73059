"""Linear prediction of the beams from their past. Estimates are complex (K, slots, L), the newest last.

One filter is shared by all beams of all users, which together give it many examples. The Bayesian information
criterion picks how many past slots it reads.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.numerics.kernels import fast_kernel
from rsma_gym.radio.forecast.covariance import small_gram

MOST_ORDER = 16
_LEAST_EXAMPLES = 4  # for each coefficient
_RIDGE = 1e-10  # keeps the fit solvable where the estimates are exact and few waves make up the channel


class Predictor(NamedTuple):
    """Filters, and how they have fared."""

    filters: np.ndarray
    """Complex (K, L, order·`n_beams`): each beam's weights for the beams of its group, the newest slot's first."""
    n_beams: int
    """How many neighbouring beams make a group."""
    errors: np.ndarray
    """Complex (K, n, L): by how much they missed each of the last n estimates."""

    @property
    def order(self) -> int:
        """How many past slots it reads."""
        return self.filters.shape[2] // self.n_beams


def fixed_predictor(recent: np.ndarray, lead: int, factors: np.ndarray | None) -> Predictor:
    """It takes `factors` (K,) times the estimate `lead` slots before, or with None predicts 0."""
    n_users, n_slots, n_antennas = recent.shape
    if factors is None:
        return Predictor(np.zeros((n_users, n_antennas, 0), complex), 1, recent)
    filters = _for_each_beam(factors[:, None], n_antennas)
    return Predictor(filters, 1, last_errors(filters, 1, recent, lead, max(n_slots - lead, 0)))


def learn_predictor(recent: np.ndarray, lead: int, noise: np.ndarray, correlation: float) -> Predictor | None:
    """The predictor of an estimate from those `lead` or more slots before it, under a `noise` (K,).

    Returns None if the past tells no more than the newest of those and its known `correlation` do.
    """
    n_users, n_slots, n_antennas = recent.shape
    n_series = n_users * n_antennas
    most = min(MOST_ORDER, (n_slots - lead + 1) // 2, n_series * (n_slots - lead + 1) // (n_series + _LEAST_EXAMPLES))
    if most < 1:
        return None
    weights = 1 / (1 + noise) ** 2
    weights *= n_users / weights.sum()
    shared_noise = float(weights @ noise) / n_users
    moments = np.empty((most + 1, most + 1), complex)
    _fill_moments((recent * np.sqrt(weights)[:, None, None]).swapaxes(0, 1).ravel(), n_series, lead, moments)
    n_examples = n_series * (n_slots - lead - most + 1)
    moments /= n_examples
    order = _best_order(moments, n_examples * _independent_share(recent), correlation / (1 + shared_noise))
    if order == 0:
        return None

    return _wiener_predictor(recent, lead, _without_noise(moments, order, shared_noise), noise)


def last_errors(filters: np.ndarray, n_beams: int, recent: np.ndarray, lead: int, n_slots: int) -> np.ndarray:
    """By how much a `Predictor`'s filters miss each of the last `n_slots` estimates, as (K, n_slots, L)."""
    errors = np.empty((len(recent), n_slots, recent.shape[2]), complex)
    _fill_errors(filters, n_beams, recent, lead, errors)
    return errors


@fast_kernel
def predict(filters: np.ndarray, order: int, n_beams: int, past: np.ndarray, newest: int, beams: np.ndarray) -> None:
    """Write the `beams` (L,) that one user's filters foretell from its estimates `past` up to the slot `newest`.

    Slots from before the first count as zero.
    """
    for first in range(0, len(beams), n_beams):
        for beam in range(first, first + n_beams):
            total = 0j
            for i in range(n_beams):
                for age in range(min(order, newest + 1)):
                    weight = filters[beam, np.uint64(age * n_beams + i)]
                    total += weight * past[np.uint64(newest - age), first + i]
            beams[beam] = total


@fast_kernel
def _fill_errors(filters: np.ndarray, n_beams: int, recent: np.ndarray, lead: int, errors: np.ndarray) -> None:
    n_users, n_slots, n_antennas = errors.shape
    order, beams = filters.shape[2] // n_beams, np.empty(n_antennas, np.complex128)
    for user in range(n_users):
        own, past = filters[user], recent[user]
        for n in range(n_slots):
            slot = len(past) - n_slots + n
            predict(own, order, n_beams, past, slot - lead, beams)
            for beam in range(n_antennas):
                errors[user, n, beam] = past[slot, beam] - beams[beam]


@fast_kernel
def _fill_moments(series: np.ndarray, n_series: int, lead: int, moments: np.ndarray) -> None:
    """Sum the products of all examples' entries: their inputs, the newest first, and last what they predict.

    `series` is (slots, `n_series`), flattened. The sum for two inputs is that for the two which are a slot newer, with
    one slot's products gained at its start and one's lost at its end.
    """
    order = len(moments) - 1
    newest, target = (order - 1) * n_series, (order - 1 + lead) * n_series  # where the first example's entries begin
    length = len(series) - target
    moments[order, order] = _inner(series, target, target, length)
    for i in range(order):
        left = newest - i * n_series
        moments[i, order] = _inner(series, left, target, length)
        for j in range(i, order):
            right = newest - j * n_series
            if i == 0:
                moments[i, j] = _inner(series, left, right, length)
            else:
                gained = _inner(series, left, right, n_series)
                lost = _inner(series, left + length, right + length, n_series)
                moments[i, j] = moments[i - 1, j - 1] + gained - lost
        for j in range(i + 1, order + 1):
            moments[j, i] = moments[i, j].conjugate()


@fast_kernel
def _inner(series: np.ndarray, left: int, right: int, length: int) -> complex:
    """The inner product of the two stretches of this `length` that begin at `left` and `right`."""
    total = 0j
    for n in range(length):
        total += series[np.uint64(left + n)].conjugate() * series[np.uint64(right + n)]
    return total


def _for_each_beam(weights: np.ndarray, n_antennas: int) -> np.ndarray:
    """The filters with which every beam takes its user's `weights` (K, order) for its own past."""
    return weights.astype(complex)[:, None].repeat(n_antennas, axis=1)


def _independent_share(recent: np.ndarray) -> float:
    """What a beam's examples count for. Beams that fade together repeat each other's accidents."""
    _, n_slots, n_antennas = recent.shape
    gram = small_gram(recent)
    energies = gram.trace(axis1=1, axis2=2).real
    overlap = np.vdot(gram, gram).real / (energies @ energies + _RIDGE)
    return 1 / max(n_antennas * (overlap - 1 / n_slots), 1.0)


@fast_kernel
def _best_order(moments: np.ndarray, n_examples: float, known: float) -> int:
    """How many inputs are worth fitting, beyond `known` times the newest.

    Gaussian elimination takes out one input after another. What is left in the last corner is then the mean squared
    error of predicting from those.
    """
    last = len(moments) - 1
    left = moments.copy()
    for i in range(last + 1):
        left[last, i] -= known * left[0, i]
    for i in range(last + 1):
        left[i, last] -= known * left[i, 0]
        left[i, i] += _RIDGE
    best, least = 0, n_examples * math.log(left[last, last].real)
    for pivot in range(last):
        for i in range(pivot + 1, last + 1):
            factor = left[i, pivot] * (1 / left[pivot, pivot].real)
            for j in range(pivot + 1, i + 1):  # the lower triangle alone, so that rounding keeps the symmetry
                left[i, j] -= factor * left[j, pivot].conjugate()
        criterion = n_examples * math.log(left[last, last].real)
        criterion += (pivot + 1) * math.log(max(n_examples, _LEAST_EXAMPLES))
        if criterion < least:
            best, least = pivot + 1, criterion
    return best


def _without_noise(moments: np.ndarray, order: int, noise: float) -> np.ndarray:
    """The channel's own moments, of `order` inputs and what they predict."""
    kept = [*range(order), -1]
    values, vectors = np.linalg.eigh(moments.take(kept, axis=0).take(kept, axis=1))
    return (vectors * np.maximum(values - noise, 0)) @ vectors.conj().T


def _wiener_predictor(recent: np.ndarray, lead: int, clean: np.ndarray, noise: np.ndarray) -> Predictor:
    order = len(clean) - 1
    weights = np.linalg.solve(clean[:-1, :-1] + (noise + _RIDGE)[:, None, None] * np.eye(order), clean[:-1, -1:])
    filters = _for_each_beam(weights[..., 0], recent.shape[2])
    errors = last_errors(filters, 1, recent, lead, recent.shape[1] - lead - order + 1)
    return Predictor(filters, 1, errors * (1 / (1 - order / errors.size)))
