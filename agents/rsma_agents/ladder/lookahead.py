"""Choosing among a few ways to download the coming segment, by their reward over the next segments."""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.ladder.player import seen_quality
from rsma_gym.ladder.problem import LadderProblem
from rsma_gym.numerics.kernels import kernel

_BUFFER_POINTS = 13
_LEAST_MBPS = 1e-9


class Terms(NamedTuple):
    """The player's rules, and how a planner values what they do not settle."""

    segment_s: float
    max_lead_s: float
    rtt_s: float
    stall_penalty: float
    variation_penalty: float
    buffer_value: float
    """The worth of each segment in the buffer after the horizon, unless the video has ended."""
    lead_cost: float
    """The reward that a segment loses for each second by which it is requested ahead."""
    quality_noise: float
    """How far the quality that is seen differs from the expected one, which blunts the temporal variation."""


class LookAhead:
    """Dynamic programming over the buffer and the last offer. Later segments are assumed to have the same offers."""

    def __init__(
        self, problem: LadderProblem, n_lanes: int, buffer_value: float, lead_cost: float = 0.0, noise: float = 0.0
    ) -> None:
        rules = problem.segment_s, problem.max_lead_s, problem.rtt_s, problem.stall_penalty, problem.variation_penalty
        self._terms = Terms(*rules, buffer_value, lead_cost, noise)
        self._last_quality = np.zeros(n_lanes)

    def choose(
        self,
        obs: dict[str, np.ndarray],
        offers: np.ndarray,
        weights: np.ndarray,
        utility: np.ndarray,
        rates_mbps: np.ndarray,
    ) -> np.ndarray:
        """The best of the offers (lanes, tiles). The first segment, of whose link nothing is known, gets offer 0.

        Args:
            obs: The observation, with a lane axis.
            offers: (lanes, offers, tiles), levels. Offer 0 is the lowest.
            weights: (lanes, tiles), the weights to expect.
            utility: (lanes, levels)
            rates_mbps: (lanes, horizon, outcomes), equally likely throughputs for each coming download.
        """
        n_lanes, _, n_tiles = offers.shape
        sizes = obs["sizes_mbit"].reshape(n_lanes, n_tiles, -1).astype(np.float64)
        remaining = np.where(obs["throughput_mbps"][:, -1] > 0, obs["remaining"][:, 0], 0).astype(np.int64)
        buffer_s, chosen = obs["buffer_s"][:, 0].astype(np.float64), np.zeros(n_lanes, np.int64)
        rates = np.ascontiguousarray(np.maximum(rates_mbps, _LEAST_MBPS))
        _choose(self._terms, offers, sizes, weights, utility, rates, buffer_s, remaining, self._last_quality, chosen)
        return offers[np.arange(n_lanes), chosen]


@kernel
def _choose(
    terms: Terms,
    offers: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    utility: np.ndarray,
    rates: np.ndarray,
    buffer_s: np.ndarray,
    remaining: np.ndarray,
    last_quality: np.ndarray,
    chosen: np.ndarray,
) -> None:
    n_offers = offers.shape[1]
    megabits, quality, reward = np.empty(n_offers), np.empty(n_offers), np.empty(n_offers)
    switching = np.empty((n_offers, n_offers))
    # By buffer and last offer, the reward still to come: after this download, and after the one before it.
    later, earlier = np.empty((_BUFFER_POINTS, n_offers)), np.empty((_BUFFER_POINTS, n_offers))
    buffer_step_s = terms.max_lead_s / (_BUFFER_POINTS - 1)
    for lane in range(len(offers)):
        for offer in range(n_offers):
            quality[offer], spatial = seen_quality(weights[lane], utility[lane], offers[lane, offer])
            reward[offer], megabits[offer] = quality[offer] - terms.variation_penalty * spatial, 0.0
            for tile in range(offers.shape[2]):
                megabits[offer] += sizes[lane, tile, offers[lane, offer, tile]]
        for offer in range(n_offers):
            for last in range(n_offers):
                switching[offer, last] = _switching_cost(terms, quality[offer] - quality[last])

        horizon = min(rates.shape[1], remaining[lane])
        worth = terms.buffer_value / terms.segment_s if remaining[lane] > horizon else 0.0
        for point in range(_BUFFER_POINTS):
            later[point] = worth * point * buffer_step_s
        for stage in range(horizon - 1, 0, -1):
            for point in range(_BUFFER_POINTS):
                lead_s = point * buffer_step_s
                earlier[point] = -np.inf
                for offer in range(n_offers):
                    value = reward[offer] - terms.lead_cost * lead_s
                    value += _after_download(terms, lead_s, megabits[offer], rates[lane, stage], later[:, offer])
                    for last in range(n_offers):
                        earlier[point, last] = max(earlier[point, last], value - switching[offer, last])
            later, earlier = earlier, later

        best = -np.inf
        for offer in range(n_offers if horizon else 0):
            value = reward[offer] - _switching_cost(terms, quality[offer] - last_quality[lane])
            value += _after_download(terms, buffer_s[lane], megabits[offer], rates[lane, 0], later[:, offer])
            if value > best:
                best, chosen[lane] = value, offer
        last_quality[lane] = quality[chosen[lane]]


@kernel
def _switching_cost(terms: Terms, change: float) -> float:
    return terms.variation_penalty * math.sqrt(change**2 + terms.quality_noise**2)


@kernel
def _after_download(terms: Terms, buffer_s: float, megabits: float, rates: np.ndarray, later: np.ndarray) -> float:
    """The mean over the throughputs of what is `later` to come from the buffer that is left, less the stall's cost."""
    per_second = (_BUFFER_POINTS - 1) / terms.max_lead_s if terms.max_lead_s else 0.0
    total = 0.0
    for rate in rates:
        left_s = buffer_s - terms.rtt_s - megabits / rate
        position = min(max(left_s, 0.0) + terms.segment_s, terms.max_lead_s) * per_second
        below = min(int(position), _BUFFER_POINTS - 2)
        total += later[below] + (position - below) * (later[below + 1] - later[below])
        total += terms.stall_penalty * min(left_s, 0.0)
    return total / len(rates)
