"""What agents know of the link: a Markov chain over its states, and a tile's chance of arrival in each."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import Frozen

ARRIVAL_TOLERANCE = 1e-6
"""A tile arrives if it gets this close to its rate, so that a float32 share can be exactly enough."""
_TRACE_STATES = 6


@dataclass(frozen=True, eq=False)
class MarkovLink(Frozen):
    """`transition` (S, S) and its `stationary` distribution (S,), with a Gaussian SNR in dB for each state."""

    transition: np.ndarray
    stationary: np.ndarray
    snr_db: np.ndarray
    snr_sd_db: np.ndarray
    bandwidth_mhz: float
    tile_rate_mbps: float

    def arrival_chance(self, state: int, share: ArrayLike) -> np.ndarray:
        """ζ: the chance that a tile arrives when it gets this share of the band."""
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            efficiency = self.tile_rate_mbps * (1 - ARRIVAL_TOLERANCE) / (np.asarray(share, float) * self.bandwidth_mhz)
            margin_db = self.snr_db[state] - 10 * np.log10(np.exp2(efficiency) - 1)
            return np.vectorize(math.erfc)(-margin_db / max(self.snr_sd_db[state], 1e-300) / math.sqrt(2)) / 2

    def share_for(self, state: int, chance: ArrayLike) -> np.ndarray:
        """The least share of the band that gives this chance of arrival, in (0, 1). It may exceed 1."""
        snr_db = self.snr_db[state] - self.snr_sd_db[state] * np.vectorize(NormalDist().inv_cdf)(chance)
        return self.tile_rate_mbps * math.log(2) / (self.bandwidth_mhz * np.log1p(10 ** (snr_db / 10)))


@dataclass(frozen=True, eq=False)
class TraceLink(Frozen):
    """A Markov model of throughput traces: states are quantiles, worst first. `mbps` holds every slot's
    throughput in rising order, and state s has `mbps[bounds[s]:bounds[s + 1]]`.
    """

    transition: np.ndarray
    stationary: np.ndarray
    mbps: np.ndarray
    bounds: np.ndarray
    tile_rate_mbps: float

    def arrival_chance(self, state: int, share: ArrayLike) -> np.ndarray:
        """ζ: the part of the state's slots in which a tile with this share of the band arrives."""
        mbps = self.mbps[self.bounds[state] : self.bounds[state + 1]]
        with np.errstate(divide="ignore"):
            needed = self.tile_rate_mbps * (1 - ARRIVAL_TOLERANCE) / np.asarray(share, float)
        return 1 - np.searchsorted(mbps, needed) / len(mbps)

    def share_for(self, state: int, chance: ArrayLike) -> np.ndarray:
        """The least share of the band that gives this chance of arrival. It may exceed 1, or be infinite."""
        mbps = self.mbps[self.bounds[state] : self.bounds[state + 1]]
        with np.errstate(divide="ignore"):
            return self.tile_rate_mbps / mbps[((1 - np.asarray(chance)) * len(mbps)).astype(int).clip(0, len(mbps) - 1)]


LinkModel = MarkovLink | TraceLink


def markov_link(
    transition: ArrayLike, snr_db: ArrayLike, snr_sd_db: ArrayLike, bandwidth_mhz: float, tile_rate_mbps: float
) -> MarkovLink:
    """The link that a user's arguments describe, checked."""
    matrix = _stochastic_matrix(transition)
    n_states = len(matrix)
    means, deviations = _per_state("snr_db", snr_db, n_states, -100), _per_state("snr_sd_db", snr_sd_db, n_states, 0)
    # With several closed classes the least-norm solution weighs them all.
    balance = np.vstack([matrix.T - np.eye(n_states), np.ones(n_states)])
    stationary = np.linalg.lstsq(balance, np.eye(n_states + 1)[-1])[0].round(12).clip(0)
    return MarkovLink(matrix, stationary / stationary.sum(), means, deviations, bandwidth_mhz, tile_rate_mbps)


def fitted_link(mbps: np.ndarray, following: np.ndarray, tile_rate_mbps: float) -> tuple[TraceLink, np.ndarray]:
    """The model of slots with these throughputs, where slot i leads to `following[i]`, and each slot's state."""
    rising = np.sort(mbps)
    # Rounded, so that the last bits of a mean do not split equal throughputs between states.
    edges = rising[np.arange(_TRACE_STATES) * len(rising) // _TRACE_STATES].astype(np.float32)
    states = np.searchsorted(np.unique(edges), mbps.astype(np.float32), side="right") - 1
    visits = np.bincount(states)
    moves = np.zeros((len(visits), len(visits)))
    np.add.at(moves, (states, states[following]), 1)
    bounds = np.append(0, visits.cumsum())
    return TraceLink(moves / visits[:, None], visits / visits.sum(), rising, bounds, tile_rate_mbps), states


def _stochastic_matrix(transition: ArrayLike) -> np.ndarray:
    try:
        matrix = np.array(transition, float)
    except (ValueError, TypeError):
        matrix = np.empty(0)
    square = matrix.ndim == 2 and 0 < len(matrix) == matrix.shape[1]
    if not (square and (matrix >= 0).all() and np.allclose(matrix.sum(axis=1), 1, rtol=0, atol=1e-6)):
        raise InputError(f"link_transition={transition!r} is not allowed; give a square matrix whose rows sum to 1")
    return matrix / matrix.sum(axis=1, keepdims=True)


def _per_state(name: str, values: ArrayLike, n_states: int, lowest: float) -> np.ndarray:
    listed = [values] * n_states if np.isscalar(values) else values
    each_state = checks.sequence(name, listed, n_states, "one for each state of link_transition")
    return np.array([checks.number(name, value, lowest, 100) for value in each_state])
