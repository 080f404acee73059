"""The radio link: its statistics, which agents know, and its course, which they do not.

A link writes `conditions` (lanes, 3) for each slot. A tile's throughput on the whole band is then
conditions[BAND]·log₂(1 + SNR), with the SNR Gaussian in dB.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.arrays import Frozen
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Streams, uniform
from rsma_gym.video.traces import LinkTrace

BAND, SNR_DB, SNR_SD_DB = range(3)
ARRIVAL_TOLERANCE = 1e-6
_TRACE_STATES = 6
_LEAST_USABLE = 0.01


@dataclass(frozen=True, eq=False)
class MarkovLink(Frozen):
    """`transition` (S, S) and its `stationary` distribution (S,), with a Gaussian SNR in dB for each state."""

    transition: np.ndarray
    stationary: np.ndarray
    snr_db: np.ndarray
    snr_sd_db: np.ndarray
    bandwidth_mhz: float
    tile_rate_mbps: float

    def arrival_chance(self, state: int, share: Any) -> np.ndarray:
        """ζ: the chance that a tile arrives when it gets this share of the band."""
        with np.errstate(divide="ignore", over="ignore", invalid="ignore"):
            efficiency = self.tile_rate_mbps * (1 - ARRIVAL_TOLERANCE) / (np.asarray(share, float) * self.bandwidth_mhz)
            margin_db = self.snr_db[state] - 10 * np.log10(np.exp2(efficiency) - 1)
            return np.vectorize(math.erfc)(-margin_db / max(self.snr_sd_db[state], 1e-300) / math.sqrt(2)) / 2

    def share_for(self, state: int, chance: Any) -> np.ndarray:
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

    def arrival_chance(self, state: int, share: Any) -> np.ndarray:
        """ζ: the part of the state's slots in which a tile with this share of the band arrives."""
        mbps = self.mbps[self.bounds[state] : self.bounds[state + 1]]
        with np.errstate(divide="ignore"):
            needed = self.tile_rate_mbps * (1 - ARRIVAL_TOLERANCE) / np.asarray(share, float)
        return 1 - np.searchsorted(mbps, needed) / len(mbps)

    def share_for(self, state: int, chance: Any) -> np.ndarray:
        """The least share of the band that gives this chance of arrival. It may exceed 1, or be infinite."""
        mbps = self.mbps[self.bounds[state] : self.bounds[state + 1]]
        with np.errstate(divide="ignore"):
            return self.tile_rate_mbps / mbps[((1 - np.asarray(chance)) * len(mbps)).astype(int).clip(0, len(mbps) - 1)]


class Chain:
    """Plays a `MarkovLink`."""

    def __init__(self, transition: Any, snr_db: Any, snr_sd_db: Any, bandwidth_mhz: float, rate_mbps: float) -> None:
        matrix = _stochastic_matrix(transition)
        n_states = len(matrix)
        means, deviations = (
            [checks.number(name, each, low, 100) for each in _per_state(name, values, n_states)]
            for name, values, low in (("snr_db", snr_db, -100), ("snr_sd_db", snr_sd_db, 0))
        )
        # With several closed classes the least-norm solution weighs them all.
        balance = np.vstack([matrix.T - np.eye(n_states), np.ones(n_states)])
        stationary = np.linalg.lstsq(balance, np.eye(n_states + 1)[-1])[0].round(12).clip(0)
        stationary /= stationary.sum()
        self.statistics = MarkovLink(
            matrix, stationary, np.array(means), np.array(deviations), bandwidth_mhz, rate_mbps
        )
        # The last row is the one that an episode starts from.
        self._cumulative = np.vstack([matrix, stationary]).cumsum(axis=1)
        self._conditions = np.column_stack([np.full(n_states, bandwidth_mhz), means, deviations])

    def start(self, streams: Streams, lanes: np.ndarray, position: np.ndarray) -> None:
        position[lanes] = len(self._conditions)

    def advance(
        self, streams: Streams, lanes: np.ndarray, position: np.ndarray, state: np.ndarray, conditions: np.ndarray
    ) -> None:
        _walk(streams.handles, lanes, self._cumulative, self._conditions, position, state, conditions)


class Playback:
    """Plays throughput traces, each looping, from a slot drawn evenly from all of them."""

    def __init__(self, traces: Sequence[LinkTrace], slot_s: float, rate_mbps: float) -> None:
        total_s = sum(trace.duration_s.sum() for trace in traces)
        checks.fits_in_memory(f"link_traces at slot_s={slot_s}", 48 * total_s / slot_s, "use fewer, or raise slot_s")
        tracks = [trace.resample(slot_s) for trace in traces]
        self._mbps = np.concatenate(tracks)
        if np.mean(self._mbps >= rate_mbps * (1 - ARRIVAL_TOLERANCE)) < _LEAST_USABLE:
            raise ValueError(
                f"link_traces can carry one tile of tile_rate_mbps={rate_mbps:g} in under {_LEAST_USABLE:.0%} of "
                f"slots; their mean is {self._mbps.mean():.3g} Mbit/s, so "
                f"try tile_rate_mbps={self._mbps.mean() / 10:.2g}"
            )
        lengths = np.array([len(track) for track in tracks])
        self._next = np.arange(1, len(self._mbps) + 1)
        self._next[lengths.cumsum() - 1] -= lengths

        rising = np.sort(self._mbps)
        # Rounded, so that the last bits of a mean do not split equal throughputs between states.
        edges = rising[np.arange(_TRACE_STATES) * len(rising) // _TRACE_STATES].astype(np.float32)
        self._states = np.searchsorted(np.unique(edges), self._mbps.astype(np.float32), side="right") - 1
        visits = np.bincount(self._states)
        moves = np.zeros((len(visits), len(visits)))
        np.add.at(moves, (self._states, self._states[self._next]), 1)
        bounds = np.append(0, visits.cumsum())
        self.statistics = TraceLink(moves / visits[:, None], visits / visits.sum(), rising, bounds, rate_mbps)

    def start(self, streams: Streams, lanes: np.ndarray, position: np.ndarray) -> None:
        position[lanes] = [streams.generators[lane].integers(len(self._mbps)) for lane in lanes]

    def advance(
        self, streams: Streams, lanes: np.ndarray, position: np.ndarray, state: np.ndarray, conditions: np.ndarray
    ) -> None:
        _play(lanes, self._next, self._states, self._mbps, position, state, conditions)


def _stochastic_matrix(transition: Any) -> np.ndarray:
    try:
        matrix = np.array(transition, float)
    except (ValueError, TypeError):
        matrix = np.empty(0)
    square = matrix.ndim == 2 and 0 < len(matrix) == matrix.shape[1]
    if not (square and (matrix >= 0).all() and np.allclose(matrix.sum(axis=1), 1, rtol=0, atol=1e-6)):
        raise ValueError(f"link_transition={transition!r} is not allowed; give a square matrix whose rows sum to 1")
    return matrix / matrix.sum(axis=1, keepdims=True)


def _per_state(name: str, values: Any, n_states: int) -> tuple[Any, ...]:
    values = [values] * n_states if np.isscalar(values) else values
    return checks.sequence(name, values, n_states, "one for each state of link_transition")


@kernel
def _walk(
    handles: np.ndarray,
    lanes: np.ndarray,
    cumulative: np.ndarray,
    by_state: np.ndarray,
    position: np.ndarray,
    state: np.ndarray,
    conditions: np.ndarray,
) -> None:
    for lane in lanes:
        chance, following = uniform(handles, lane), 0
        while following < len(by_state) - 1 and chance >= cumulative[position[lane], following]:
            following += 1
        position[lane] = state[lane] = following
        for column in range(3):
            conditions[lane, column] = by_state[following, column]


@kernel
def _play(
    lanes: np.ndarray,
    following: np.ndarray,
    states: np.ndarray,
    mbps: np.ndarray,
    position: np.ndarray,
    state: np.ndarray,
    conditions: np.ndarray,
) -> None:
    for lane in lanes:
        position[lane] = slot = following[position[lane]]
        state[lane] = states[slot]
        # A steady 0 dB carries one bit per hertz, which makes the band the throughput.
        conditions[lane, BAND], conditions[lane, SNR_DB], conditions[lane, SNR_SD_DB] = mbps[slot], 0.0, 0.0
