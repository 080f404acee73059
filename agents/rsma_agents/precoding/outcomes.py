"""What precoders would report and earn on many channels at once.

The planners spend their time here. The gains come from one matrix product, and the draws lie along the last axis,
so that every later step runs over long rows. That is several times faster than the env's slot-by-slot kernel.
"""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rsma_gym.precoding import PrecodingProblem, user_rates

_GAINS_AT_ONCE = 2**16  # so many stay in the processor's cache
_LEAST_ROWS = 64  # with fewer columns than this, a matrix product waits for memory
_NEPERS_PER_DB = np.float32(np.log(10) / 10)


class Outcomes(NamedTuple):
    """Values of the objective, float32 (precoders, draws).

    Of the sensed precoders, the env picks the one whose `seen` value is highest, and pays its `earned` value. The
    two differ only under noisy or delayed feedback.
    """

    seen: np.ndarray
    earned: np.ndarray

    def of(self, places: np.ndarray | slice) -> "Outcomes":
        """The rows of some precoders."""
        return Outcomes(self.seen[places], self.earned[places])


class Draws(NamedTuple):
    """Complex channels (K, draws, L), divided by the noise amplitude, when `sensed` and when `used`.

    `used` is None if feedback has no delay. `factors` (J, K+1, K), if any, multiply the gains of the whole codebook.
    """

    sensed: np.ndarray
    used: np.ndarray | None = None
    factors: np.ndarray | None = None

    def first(self, n: int) -> "Draws":
        """The first `n` draws."""
        return Draws(self.sensed[:, :n], None if self.used is None else self.used[:, :n], self.factors)


def by_user(channels: np.ndarray, noise_power: float) -> np.ndarray:
    """The env's `channels` (draws, K, L) as (K, draws, L), divided by the noise amplitude."""
    return np.multiply(channels.swapaxes(0, 1), noise_power**-0.5, order="C")


def outcomes(problem: PrecodingProblem, precoders: np.ndarray, draws: Draws, rng: np.random.Generator) -> Outcomes:
    """What `precoders` would report and earn on `draws`. `rng` supplies the errors of the reports."""
    exact = problem.exact_feedback
    sensed = np.ascontiguousarray(draws.sensed)
    seen = np.empty((len(precoders), sensed.shape[1]), np.float32)
    earned = seen if exact and draws.used is None else np.empty_like(seen)
    for rows in _batches(len(precoders), draws.sensed):
        gains = _gains(problem, precoders[rows], sensed, draws.factors)
        powers = problem.powers[precoders[rows], None]
        seen[rows] = values_of(problem, gains if exact else _reported(problem, gains, rng), powers)
        if draws.used is not None:
            gains = _gains(problem, precoders[rows], draws.used, draws.factors)
        if earned is not seen:
            earned[rows] = values_of(problem, gains, powers)
    return Outcomes(seen, earned)


def true_values(problem: PrecodingProblem, precoders: np.ndarray, channels: np.ndarray) -> np.ndarray:
    """The objective (precoders, draws) on `channels` (K, draws, L), which are divided by the noise amplitude."""
    values = np.empty((len(precoders), channels.shape[1]), np.float32)
    for rows in _batches(len(precoders), channels):
        gains = _gains(problem, precoders[rows], channels)
        values[rows] = values_of(problem, gains, problem.powers[precoders[rows], None])
    return values


def _gains(
    problem: PrecodingProblem, precoders: np.ndarray, channels: np.ndarray, factors: np.ndarray | None = None
) -> np.ndarray:
    """|hp|² as (precoders, K+1 streams, K users, draws), in the precision of `channels` (K, draws, L)."""
    n_users, n_draws, n_antennas = channels.shape
    columns = np.ascontiguousarray(problem.codebook[precoders].swapaxes(1, 2), channels.dtype)
    gains = np.abs(columns.reshape(-1, n_antennas) @ channels.reshape(-1, n_antennas).T)
    gains = np.square(gains, out=gains).reshape(len(precoders), n_users + 1, n_users, n_draws)
    if factors is not None:
        gains *= factors[precoders, ..., None]
    return gains


def values_of(problem: PrecodingProblem, gains: np.ndarray, powers: np.ndarray) -> np.ndarray:
    """The objective (m, n) of `gains` (m, K+1 streams, K users, n), under `powers` that broadcast to (m, n)."""
    users = np.arange(problem.n_users)
    own = gains[:, users + 1, users]
    # Total minus own would lose the interferers beside a strong gain, so the own gains step aside for the sum.
    gains[:, users + 1, users] = 0
    disturbance = gains[:, 1:].sum(axis=1)
    gains[:, users + 1, users] = own
    disturbance += 1
    common = np.log2(1 + (gains[:, 0] / (disturbance + own)).min(axis=1)) * problem.rate_splitting
    private = np.log2(1 + own / disturbance)
    if problem.objective.is_sum_rate:
        return (common + private.sum(axis=1)) * problem.objective.data_share
    rates = user_rates(common, private.swapaxes(1, 2))
    return problem.objective(rates, powers)


def _reported(problem: PrecodingProblem, gains: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """`gains` with Gaussian noise in dB, and rounded."""
    levels = np.log(np.maximum(gains, np.finfo(np.float32).tiny))
    if problem.feedback_noise_db:
        # Normal draws are slow, so each row takes its own stretch of one sequence, a place further along.
        n_draws = gains.shape[-1]
        noise = rng.standard_normal(gains.size // n_draws + n_draws - 1, np.float32)
        noise *= problem.feedback_noise_db * _NEPERS_PER_DB
        levels += sliding_window_view(noise, n_draws).reshape(gains.shape)
    if step := problem.feedback_step_db * _NEPERS_PER_DB:
        levels = step * np.rint(levels / step)
    return np.exp(levels, out=levels)


def _batches(n_precoders: int, channels: np.ndarray) -> list[slice]:
    n_users, n_draws, _ = channels.shape
    size = max(_GAINS_AT_ONCE // (n_users * n_draws), _LEAST_ROWS) // (n_users + 1) + 1
    return [slice(first, first + size) for first in range(0, n_precoders, size)]
