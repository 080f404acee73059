"""Learning, within an episode, to forecast the channel from its estimates.

One linear predictor serves every antenna of every user, since they fade alike and together give it many examples. Its
order is chosen anew in each slot by the Bayesian information criterion. Order 0 is the baselines' rule, so a channel
with no memory costs nothing.
"""

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rsma_gym.numerics.threads import one_thread
from rsma_gym.radio.beams import squared
from rsma_gym.radio.belief import Belief, EstimateModel

_MOST_ORDER = 16
_SLOTS_KEPT = 128  # beside the delay; older ones are forgotten, so that a long episode's slots all cost the same
_LEAST_EXAMPLES = 4  # for each coefficient
_RIDGE = 1e-10  # keeps the fit solvable where the estimates are exact and few waves make up the channel


class Forecaster:
    """Holds each lane's recent estimates, as u = Ĥ / ((1 − σ²)·√g): a channel of unit gain plus white noise."""

    def __init__(self, model: EstimateModel, n_lanes: int) -> None:
        self._model = model
        shape = n_lanes, _SLOTS_KEPT + model.csi_delay, model.n_users, model.n_antennas
        self._recent = np.zeros(shape, complex)
        self._n_kept = np.zeros(n_lanes, int)

    @staticmethod
    def n_bytes(model: EstimateModel, n_lanes: int) -> int:
        """What it takes: the estimates twice as they move up, or once beside one lane's table and its conjugate."""
        n_copies = n_lanes + max(n_lanes, 2 * (_MOST_ORDER + 1))
        return 16 * n_copies * (_SLOTS_KEPT + model.csi_delay) * model.n_users * model.n_antennas

    def start(self, lanes: np.ndarray, obs: dict[str, np.ndarray]) -> None:
        """Forget all but the first observation's estimates in `lanes`."""
        shown = self._scaled(obs)[lanes, -self._recent.shape[1] :]
        self._recent[lanes, -shown.shape[1] :], self._n_kept[lanes] = shown, shown.shape[1]

    def update(self, obs: dict[str, np.ndarray]) -> None:
        """Take in every lane's newest estimate."""
        self._recent[:, :-1] = self._recent[:, 1:]
        self._recent[:, -1] = self._scaled(obs)[:, -1]
        self._n_kept = np.minimum(self._n_kept + 1, self._recent.shape[1])

    @one_thread()
    def belief(self, obs: dict[str, np.ndarray]) -> Belief:
        """What is known of the coming slot in each lane."""
        model = self._model
        means, variances = model.belief(obs)
        if model.csi_error < 1 and variances.any():
            noise = model.csi_error / (1 - model.csi_error)
            for lane, gains in enumerate(obs["mean_gains"].astype(float)):
                recent = self._recent[lane, -self._n_kept[lane] :]
                if found := forecast(recent, model.csi_delay, noise, model.delay_correlation):
                    means[lane], variances[lane] = found[0] * np.sqrt(gains)[:, None], found[1] * gains
        return Belief(means, variances)

    def _scaled(self, obs: dict[str, np.ndarray]) -> np.ndarray:
        kept = (1 - self._model.csi_error) or 1.0  # with σ² = 1 every estimate is zero
        return self._model.estimates(obs) / (kept * np.sqrt(obs["mean_gains"], dtype=float)[:, None, :, None])


def forecast(recent: np.ndarray, delay: int, noise: float, correlation: float) -> tuple[np.ndarray, float] | None:
    """The channel (K, L), `delay` slots after the last of `recent` (slots, K, L), and the variance of its error.

    `noise` is the variance of the noise in `recent`. Returns None where the past tells no more than the newest
    estimate and its known `correlation` do.
    """
    lead = max(delay, 1)
    fit = _fit(recent, lead, correlation / (1 + noise) if delay else 0.0)
    if fit is None:
        return None
    coefficients, residual = fit
    order = len(coefficients)
    inputs = recent[::-1][lead - delay :][:order]
    mean = np.tensordot(coefficients, inputs, 1)
    # Even a channel that stands still is known no better than the mean of that many estimates tells.
    variance = max(residual - noise, noise / (noise + order))
    if delay:
        return mean, variance
    trust = variance / (variance + noise)  # a Kalman step takes in the estimate of the slot itself
    return mean + trust * (recent[-1] - mean), trust * noise


def _fit(recent: np.ndarray, lead: int, known: float) -> tuple[np.ndarray, float] | None:
    """The least-squares predictor of an estimate from those `lead` or more slots before it, and its error's variance.

    The coefficients begin with the newest estimate's. Returns None unless they beat `known` times that one alone.
    """
    n_slots, n_series = len(recent), recent[0].size
    most = min(_MOST_ORDER, (n_slots - lead + 1) // 2)
    most = min(most, n_series * (n_slots - lead + 1) // (n_series + _LEAST_EXAMPLES))
    if most < 1:
        return None
    series = recent.reshape(n_slots, n_series)
    n_examples = (n_slots - lead - most + 1) * n_series
    table = np.empty((most + 1, n_examples), complex)
    table[:most] = sliding_window_view(series[:-lead].ravel(), n_examples)[::-n_series]
    table[most] = series[lead + most - 1 :].ravel() - known * table[0]

    # The last row of one Cholesky factor tells how much each further coefficient explains.
    gram = table.conj() @ table.T
    factor = np.linalg.cholesky(gram + _RIDGE * n_examples * np.eye(most + 1))
    residuals = np.cumsum(squared(factor[most])[::-1])[::-1]
    order = int(np.argmin(n_examples * np.log(residuals) + math.log(n_examples) * np.arange(most + 1)))
    if order == 0:
        return None
    coefficients = np.linalg.solve(factor[:order, :order].T, factor[most, :order]).conj()
    coefficients[0] += known
    return coefficients, residuals[order] / (n_examples - order)
