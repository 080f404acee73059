"""The course that the link takes in an episode, which agents do not know.

For each lane and slot a link sets the state that agents observe, and three `conditions`. A tile's throughput on the
whole band is then conditions[BAND]·log₂(1 + SNR), with the SNR Gaussian in dB.
"""

from collections.abc import Sequence

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, uniform
from rsma_gym.streaming.link_models import ARRIVAL_TOLERANCE, MarkovLink, fitted_link
from rsma_gym.video.feeds import Feed, LinkPlaylist
from rsma_gym.video.splits import Split
from rsma_gym.video.traces import LinkTrace

BAND, SNR_DB, SNR_SD_DB = range(3)
_LEAST_USABLE = 0.01  # of the slots, which must be able to carry one tile


class Chain(Feed):
    """Plays a `MarkovLink`, starting from its stationary distribution."""

    def __init__(self, n_lanes: int, model: MarkovLink) -> None:
        super().__init__(n_lanes, Purpose.LINK)
        self.model = model
        # The last row is the one that an episode starts from.
        self._cumulative = np.vstack([model.transition, model.stationary]).cumsum(axis=1)
        band = np.full(len(model.transition), model.bandwidth_mhz)
        self._by_state = np.column_stack([band, model.snr_db, model.snr_sd_db])
        self._row = np.zeros(n_lanes, np.int64)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """Begin new episodes in `lanes`."""
        self._streams.seed(lanes, seeds)
        self._row[lanes] = len(self._by_state)

    def advance(self, lanes: np.ndarray, state: np.ndarray, conditions: np.ndarray) -> None:
        """Write the next slot's `state` (lanes,) and `conditions` (lanes, 3)."""
        _walk(self._streams.handles, lanes, self._cumulative, self._by_state, self._row, state, conditions)


class Playback(LinkPlaylist):
    """Plays throughput traces, each looping, from a slot drawn evenly from all of them."""

    def __init__(
        self, n_lanes: int, traces: Sequence[LinkTrace], split: Split, slot_s: float, rate_mbps: float
    ) -> None:
        super().__init__(n_lanes, traces, split)
        total_s = sum(trace.duration_s.sum() for trace in self._traces)
        checks.fits_in_memory(f"link_traces at slot_s={slot_s}", 48 * total_s / slot_s, "use fewer, or raise slot_s")
        tracks = [trace.resample(slot_s) for trace in self._traces]
        self._mbps = np.concatenate(tracks)
        if np.mean(self._mbps >= rate_mbps * (1 - ARRIVAL_TOLERANCE)) < _LEAST_USABLE:
            raise InputError(
                f"link_traces can carry one tile of tile_rate_mbps={rate_mbps:g} in under {_LEAST_USABLE:.0%} of "
                f"slots; their mean is {self._mbps.mean():.3g} Mbit/s, so "
                f"try tile_rate_mbps={self._mbps.mean() / 10:.2g}"
            )
        lengths = np.array([len(track) for track in tracks])
        self._ends = lengths.cumsum()
        self._following = np.arange(1, len(self._mbps) + 1)
        self._following[self._ends - 1] -= lengths
        self.model, self._states = fitted_link(self._mbps, self._following, rate_mbps)
        self._slot = np.zeros(n_lanes, np.int64)

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """Begin new episodes in `lanes`."""
        self._streams.seed(lanes, seeds)
        self._slot[lanes] = [self._streams.generators[lane].integers(len(self._mbps)) for lane in lanes]
        self._playing[lanes] = np.searchsorted(self._ends, self._slot[lanes], side="right")

    def advance(self, lanes: np.ndarray, state: np.ndarray, conditions: np.ndarray) -> None:
        """Write the next slot's `state` (lanes,) and `conditions` (lanes, 3)."""
        _play(lanes, self._following, self._states, self._mbps, self._slot, state, conditions)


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
