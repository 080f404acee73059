"""Linear prediction of the beams from their past. Estimates are complex (K, slots, L), the newest last.

One filter is shared by all beams of all users, which together give it many examples. The Bayesian information
criterion picks how many past slots it reads.
"""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.radio.beams import squared
from rsma_gym.radio.forecast.covariance import small_gram

MOST_ORDER = 16
_LEAST_EXAMPLES = 4  # for each coefficient
_RIDGE = 1e-10  # keeps the fit solvable where the estimates are exact and few waves make up the channel


class Predictor(NamedTuple):
    """Filters, and how they have fared."""

    filters: np.ndarray
    """Complex (K, groups or 1, order·beams, beams), the newest slot's rows first."""
    errors: np.ndarray
    """Complex (K, n, L): by how much they missed each of the last n estimates."""

    @property
    def order(self) -> int:
        """How many past slots it reads."""
        return self.filters.shape[2] // self.filters.shape[3]

    def predict(self, past: np.ndarray) -> np.ndarray:
        """The beams (K, L) that follow `past` by the lead that it was fitted for."""
        n_users, _, n_antennas = past.shape
        n_beams = self.filters.shape[3]
        newest = past[:, ::-1][:, : self.order].reshape(n_users, self.order, n_antennas // n_beams, n_beams)
        inputs = newest.swapaxes(1, 2).reshape(n_users, n_antennas // n_beams, 1, self.order * n_beams)
        return (inputs @ self.filters).reshape(n_users, n_antennas)


def fixed_predictor(recent: np.ndarray, lead: int, factors: np.ndarray | None) -> Predictor:
    """It takes `factors` (K,) times the estimate `lead` slots before, or with None predicts 0."""
    if factors is None:
        return Predictor(np.zeros((len(recent), 1, 0, 1)), recent)
    return Predictor(factors[:, None, None, None], recent[:, lead:] - factors[:, None, None] * recent[:, :-lead])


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
    weights /= weights.mean()
    shared_noise = float(weights @ noise) / n_users
    series = (recent * np.sqrt(weights)[:, None, None]).swapaxes(0, 1).reshape(n_slots, n_series)
    table = np.stack([series[part].ravel() for part in _lags(n_slots, lead, most)])
    moments = table.conj() @ table.T / table.shape[1]
    order = _best_order(moments, table.shape[1] * _independent_share(recent), correlation / (1 + shared_noise))
    if order == 0:
        return None

    return _wiener_predictor(recent, lead, _without_noise(moments, order, shared_noise), noise)


def _lags(n_slots: int, lead: int, order: int) -> list[slice]:
    """The slots of all examples' inputs, the newest input first, and last the slots that they predict."""
    return [slice(order - 1 - lag, n_slots - lead - lag) for lag in range(order)] + [slice(lead + order - 1, None)]


def _independent_share(recent: np.ndarray) -> float:
    """What a beam's examples count for. Beams that fade together repeat each other's accidents."""
    _, n_slots, n_antennas = recent.shape
    gram = small_gram(recent)
    overlap = squared(gram).sum() / (np.square(np.trace(gram, axis1=1, axis2=2).real).sum() + _RIDGE)
    return 1 / max(n_antennas * (overlap - 1 / n_slots), 1.0)


def _best_order(moments: np.ndarray, n_examples: float, known: float) -> int:
    """How many inputs are worth fitting, beyond `known` times the newest."""
    size = len(moments)
    change = np.eye(size)
    change[-1, 0] = -known
    # The last row of one Cholesky factor tells how much each further coefficient explains.
    factor = np.linalg.cholesky(change @ moments @ change.T + _RIDGE * np.eye(size))
    residuals = np.cumsum(squared(factor[-1])[::-1])[::-1]
    return int(np.argmin(n_examples * np.log(residuals) + math.log(max(n_examples, _LEAST_EXAMPLES)) * np.arange(size)))


def _without_noise(moments: np.ndarray, order: int, noise: float) -> np.ndarray:
    """The channel's own moments, of `order` inputs and what they predict."""
    kept = [*range(order), -1]
    values, vectors = np.linalg.eigh(moments[np.ix_(kept, kept)])
    return (vectors * (values - noise).clip(0)) @ vectors.conj().T


def _wiener_predictor(recent: np.ndarray, lead: int, clean: np.ndarray, noise: np.ndarray) -> Predictor:
    order = len(clean) - 1
    filters = np.linalg.solve(clean[:-1, :-1] + (noise + _RIDGE)[:, None, None] * np.eye(order), clean[:-1, -1:])
    *inputs, targets = _lags(recent.shape[1], lead, order)
    errors = recent[:, targets] - sum(filters[:, [lag]] * recent[:, part] for lag, part in enumerate(inputs))
    return Predictor(filters[:, None], errors / (1 - order / errors.size))
