"""A scalar Kalman filter of the channel estimates: a forecast that is cheap enough for every rule and every slot."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from rsma_gym.core.arrays import SharesArrays
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.belief import Belief, EstimateModel

Observation = Mapping[str, np.ndarray]


class _State(NamedTuple):
    """What is known of the slot that the newest estimate measured. Each array has the lanes first."""

    means: np.ndarray
    """Complex (K, L)."""
    unknown: np.ndarray
    """(K,): the variance of the means' error on one antenna, over the user's mean gain."""
    newest: np.ndarray
    """Complex (K, L): the newest estimate."""
    lead: np.ndarray
    """By how much the filter's squared errors in foretelling each estimate sum to less than the last estimate's."""


class ScalarFilter(SharesArrays):
    """Averages the noise out of successive estimates. Call `start` after a reset and `update` after a step.

    It takes each antenna's channel to follow h(t) = a·h(t − 1) + √(1 − a²)·new, where a to the power `csi_delay` is
    the model's `delay_correlation`. A channel that turns smoothly, as a moving user's does, can leave such a filter
    lagging. So a lane goes by its newest estimate alone for as long as that has foretold the later ones better. So do
    all lanes without a delay, since the model then does not tell a.

    Observations have the lanes first.
    """

    def __init__(self, model: EstimateModel, n_lanes: int) -> None:
        self._model, self._errors = model, np.zeros((n_lanes, model.n_users))
        correlation = model.delay_correlation
        self._is_useful = model.csi_delay > 0 and correlation > 0
        self._slot_correlation = min(correlation, 1.0) ** (1 / model.csi_delay) if self._is_useful else 0.0
        shape = n_lanes, model.n_users, model.n_antennas
        self._state = _State(np.zeros(shape, complex), np.ones(shape[:2]), np.zeros(shape, complex), np.zeros(n_lanes))
        self._estimates, self._gains = np.zeros((*shape, 2), np.float32), np.ones(shape[:2])
        self._take_in, self._foretell = Specialised(_take_in), Specialised(_foretell)

    def start(self, lanes: np.ndarray, obs: Observation) -> None:
        """Forget all but the newest estimates in `lanes`."""
        state = self._state
        state.means[lanes], state.unknown[lanes], state.newest[lanes], state.lead[lanes] = 0, 1, 0, 0
        self._errors[lanes] = self._model.csi_errors_at(obs["mean_gains"][lanes])
        self.update(lanes, obs)

    def update(self, lanes: np.ndarray, obs: Observation) -> None:
        """Take in the newest estimates of `lanes`."""
        self._estimates[...], self._gains[...] = obs["estimates"][:, -1], obs["mean_gains"]
        lanes = np.array(lanes, np.int64)
        self._take_in.call(lanes, self._estimates, self._gains, self._errors, self._slot_correlation, self._state)

    def belief(self, obs: Observation) -> Belief:
        """What is known of the coming slot in each lane."""
        if not self._is_useful:
            return self._model.belief(obs)
        belief = Belief(np.empty_like(self._state.means), np.empty_like(self._gains))
        self._foretell.call(self._state, self._gains, self._errors, self._model.delay_correlation, belief)
        return belief


@kernel
def _take_in(
    lanes: np.ndarray, estimates: np.ndarray, gains: np.ndarray, errors: np.ndarray, correlation: float, state: _State
) -> None:
    """Age the state by one slot, and correct it by an estimate (1 − σ²)·h + √(σ²(1 − σ²)·g)·z."""
    means, unknown, newest, lead = state
    for lane in lanes:
        for user in range(errors.shape[1]):
            error, kept = errors[lane, user], 1 - errors[lane, user]
            prior = 1 - correlation**2 * (1 - unknown[lane, user])
            surprise = kept * prior + error
            step = prior / surprise if surprise else 1.0  # an exact estimate of a channel that stands still
            unknown[lane, user] = step * error
            saved = 0.0
            for i in range(means.shape[2]):
                estimate = complex(estimates[lane, user, i, 0], estimates[lane, user, i, 1])
                missed = estimate - kept * correlation * means[lane, user, i]
                missed_by_newest = estimate - kept * correlation * newest[lane, user, i]
                saved += missed_by_newest.real**2 + missed_by_newest.imag**2 - missed.real**2 - missed.imag**2
                means[lane, user, i] = correlation * means[lane, user, i] + step * missed
                newest[lane, user, i] = estimate
            if gains[lane, user]:
                lead[lane] += saved / gains[lane, user]


@kernel
def _foretell(state: _State, gains: np.ndarray, errors: np.ndarray, correlation: float, belief: Belief) -> None:
    """Age the state by the delay, over which the channel has this correlation."""
    for lane in range(len(gains)):
        is_ahead = state.lead[lane] >= 0
        for user in range(errors.shape[1]):
            unknown = state.unknown[lane, user] if is_ahead else errors[lane, user]
            belief.variances[lane, user] = max(1 - correlation**2 * (1 - unknown), 0.0) * gains[lane, user]
            for i in range(state.means.shape[2]):
                mean = state.means[lane, user, i] if is_ahead else state.newest[lane, user, i]
                belief.means[lane, user, i] = correlation * mean
