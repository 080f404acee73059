"""Choosing among a few ways to download the coming segment, by their reward over the next segments."""

import math
from typing import NamedTuple

import numpy as np

from rsma_gym.ladder.player import seen_quality
from rsma_gym.ladder.problem import LadderProblem
from rsma_gym.numerics.kernels import kernel

_BUFFER_POINTS = 13
_TINY = 1e-9
_USUAL_RATE = 0.02  # the share of the usual throughput and size that each new one replaces
_OUTAGE_RISK = 0.03  # the stall that outages add to a second of download on an empty buffer
_HOLD_SPREAD = 0.3  # over a long hold, a download takes this share more or less than the usual time, by turns
_GUESS_DOUBT = 1.3  # the factor by which a first segment allows for a slower link than it guesses
_RATE_DOUBT = 3.0  # how far the log of the usual throughput may be off after 1 s; it falls as the root of the time


class Terms(NamedTuple):
    """The player's rules, and how a planner values what they do not settle."""

    segment_s: float
    max_lead_s: float
    rtt_s: float
    variation_penalty: float
    stall_cost: float
    """With the next two, the player's penalties as a step's reward feels them."""
    startup_cost: float
    switch_cost: float
    buffer_value: float
    """The worth of each segment in the buffer after the horizon, unless the video has ended."""
    view_noise: float
    """How far the quality that is seen strays from the expected one, for each unit of spatial variation."""


class _Lanes(NamedTuple):
    """What a plan starts from. All are (lanes,)."""

    buffer_s: np.ndarray
    remaining: np.ndarray
    n_downloads: np.ndarray
    usual_mbps: np.ndarray
    """The usual throughput, scaled by the coming segment's size over the usual size."""
    last_quality: np.ndarray
    last_noise: np.ndarray


class LookAhead:
    """Dynamic programming over the buffer and the last offer. Later segments are assumed to have the same offers.

    A plan ends by holding one offer for the rest of the video. Without that, a dear switch would never pay for itself
    within the horizon.
    """

    def __init__(self, problem: LadderProblem, n_lanes: int, buffer_value: float, view_noise: float) -> None:
        self._terms = Terms(
            problem.segment_s,
            problem.max_lead_s,
            problem.rtt_s,
            problem.variation_penalty,
            stall_cost=problem.stall_penalty / problem.segment_s,
            startup_cost=problem.startup_penalty / problem.segment_s,
            switch_cost=problem.switch_penalty / problem.segment_s,
            buffer_value=min(buffer_value, problem.stall_penalty),
            view_noise=view_noise,
        )
        self._n_downloads, self._usual_mbps, self._usual_mbit = (np.zeros(n_lanes) for _ in range(3))
        self._last_quality, self._last_noise = np.zeros(n_lanes), np.zeros(n_lanes)

    def start(self, lanes: np.ndarray) -> None:
        """Begin a new episode in `lanes`."""
        self._n_downloads[lanes] = self._usual_mbps[lanes] = self._usual_mbit[lanes] = 0
        self._last_quality[lanes] = self._last_noise[lanes] = 0

    def choose(
        self,
        obs: dict[str, np.ndarray],
        offers: np.ndarray,
        weights: np.ndarray,
        utility: np.ndarray,
        rates_mbps: np.ndarray,
    ) -> np.ndarray:
        """The best of the offers (lanes, tiles). Call it once for each segment.

        Before the first download, the link is taken to suit the ladder: to carry the geometric mean of its two ends.

        Args:
            obs: The observation, with a lane axis.
            offers: (lanes, offers, tiles), levels.
            weights: (lanes, tiles), the weights to expect.
            utility: (lanes, tiles, levels)
            rates_mbps: (lanes, horizon, outcomes), equally likely throughputs for each coming download.
        """
        sizes = obs["sizes_mbit"].reshape(utility.shape).astype(np.float64)
        middle_mbit = np.sqrt(sizes[..., 0].sum(axis=1) * sizes[..., -1].sum(axis=1))
        first, guess_mbps = self._n_downloads == 0, middle_mbit / self._terms.segment_s
        rates = np.maximum(np.where(first[:, None, None], guess_mbps[:, None, None], rates_mbps), _TINY)
        share = np.maximum(1 / (self._n_downloads + 1), _USUAL_RATE)
        self._usual_mbps += share * (np.where(first, guess_mbps, obs["throughput_mbps"][:, -1]) - self._usual_mbps)
        self._usual_mbit += share * (middle_mbit - self._usual_mbit)
        lanes = _Lanes(
            obs["buffer_s"][:, 0].astype(np.float64),
            obs["remaining"][:, 0].astype(np.int64),
            self._n_downloads,
            np.maximum(self._usual_mbps * middle_mbit / self._usual_mbit, _TINY),
            self._last_quality,
            self._last_noise,
        )
        chosen = np.zeros(len(offers), np.int64)
        _choose(self._terms, offers, sizes, weights, utility, rates, lanes, chosen)
        self._n_downloads += 1
        return offers[np.arange(len(offers)), chosen]


@kernel
def _choose(
    terms: Terms,
    offers: np.ndarray,
    sizes: np.ndarray,
    weights: np.ndarray,
    utility: np.ndarray,
    rates: np.ndarray,
    lanes: _Lanes,
    chosen: np.ndarray,
) -> None:
    n_offers, n_tiles = offers.shape[1:]
    megabits, quality, spatial = np.empty(n_offers), np.empty(n_offers), np.empty(n_offers)
    switching, held, utilities = np.empty((n_offers, n_offers)), np.empty(n_offers), np.empty(n_tiles)
    # By buffer and last offer, the reward still to come: after this download, and after the one before it.
    later, earlier = np.empty((_BUFFER_POINTS, n_offers)), np.empty((_BUFFER_POINTS, n_offers))
    buffer_step_s = terms.max_lead_s / (_BUFFER_POINTS - 1)
    for lane in range(len(offers)):
        for offer in range(n_offers):
            megabits[offer] = 0.0
            for tile in range(n_tiles):
                megabits[offer] += sizes[lane, tile, offers[lane, offer, tile]]
                utilities[tile] = utility[lane, tile, offers[lane, offer, tile]]
            quality[offer], spatial[offer] = seen_quality(weights[lane], utilities)
        reward, noise = quality - terms.variation_penalty * spatial, terms.view_noise * spatial
        for offer in range(n_offers):
            for last in range(n_offers):
                switching[offer, last] = _switching(terms, quality[offer] - quality[last], noise[offer], noise[last])

        horizon, started = min(rates.shape[1], lanes.remaining[lane]), lanes.n_downloads[lane] > 0
        later[:] = 0.0
        if lanes.remaining[lane] > horizon:
            # The offer that keeps the present quality most evenly, since an uneven one may have been a stopgap.
            present = np.argmin(np.abs(quality - lanes.last_quality[lane]) + spatial)
            seen_s, usual_mbps = lanes.n_downloads[lane] * terms.segment_s, lanes.usual_mbps[lane]
            for offer in range(n_offers):
                stall_s = _added_stall_s(terms, megabits[offer], megabits[present], usual_mbps, seen_s)
                each = reward[offer] - terms.stall_cost * stall_s - switching[offer, offer]
                held[offer] = (lanes.remaining[lane] - horizon) * each
            _value_the_ending(terms, held, switching, later)

        for stage in range(horizon - 1, 0, -1):
            for point in range(_BUFFER_POINTS):
                lead_s = point * buffer_step_s
                earlier[point] = -np.inf
                for offer in range(n_offers):
                    value = reward[offer] + _after_download(
                        terms, terms.stall_cost, lead_s, megabits[offer], rates[lane, stage], later[:, offer]
                    )
                    for last in range(n_offers):
                        earlier[point, last] = max(earlier[point, last], value - switching[offer, last])
            later, earlier = earlier, later

        best = -np.inf
        delay_cost = terms.stall_cost if started else terms.startup_cost
        for offer in range(n_offers if horizon else 0):
            change = quality[offer] - lanes.last_quality[lane]
            value = reward[offer] - started * _switching(terms, change, noise[offer], lanes.last_noise[lane])
            value += _after_download(
                terms, delay_cost, lanes.buffer_s[lane], megabits[offer], rates[lane, 0], later[:, offer]
            )
            if value > best:
                best, chosen[lane] = value, offer
        lanes.last_quality[lane], lanes.last_noise[lane] = quality[chosen[lane]], noise[chosen[lane]]


@kernel
def _value_the_ending(terms: Terms, held: np.ndarray, switching: np.ndarray, later: np.ndarray) -> None:
    """Fill `later` with the buffer's worth, plus the most to be had by switching once to an offer that is `held`."""
    point_value = terms.buffer_value / terms.segment_s * terms.max_lead_s / (_BUFFER_POINTS - 1)
    for last in range(len(held)):
        best = -np.inf
        for offer in range(len(held)):
            best = max(best, held[offer] - switching[offer, last])
        for point in range(_BUFFER_POINTS):
            later[point, last] = best + point * point_value


@kernel
def _switching(terms: Terms, change: float, noise: float, last_noise: float) -> float:
    """The cost of an expected change in quality, between two segments whose quality is uncertain."""
    return terms.switch_cost * math.sqrt(change**2 + noise**2 + last_noise**2)


@kernel
def _outage_stall_s(download_s: float, buffer_s: float) -> float:
    """The mean stall from outages, which no forecast foresees. So where stalls are dear, no bit is free."""
    return _OUTAGE_RISK * download_s**2 / (download_s + buffer_s + _TINY)


@kernel
def _added_stall_s(terms: Terms, megabits: float, present_mbit: float, usual_mbps: float, seen_s: float) -> float:
    """The stall that holding an offer adds to each segment, against holding the present one.

    The link is taken to be slower or quicker than usual, whichever speaks against the change, by less the longer it
    has been seen. Otherwise a planner would pay for a switch whenever its estimate moved.
    """
    doubt, added_s = math.exp(_RATE_DOUBT / math.sqrt(seen_s)) if seen_s else _GUESS_DOUBT, -np.inf
    for rate in (usual_mbps / doubt, usual_mbps * doubt):
        added_s = max(added_s, _held_stall_s(terms, megabits / rate) - _held_stall_s(terms, present_mbit / rate))
    return added_s


@kernel
def _held_stall_s(terms: Terms, usual_s: float) -> float:
    """The mean stall of each segment, if downloads that usually take `usual_s` go on for long."""
    slow_s, quick_s = usual_s * (1 + _HOLD_SPREAD), usual_s * (1 - _HOLD_SPREAD)
    late_s = (max(slow_s - terms.segment_s, 0.0) + max(quick_s - terms.segment_s, 0.0)) / 2
    return late_s + _outage_stall_s(usual_s, terms.max_lead_s)


@kernel
def _after_download(
    terms: Terms, delay_cost: float, buffer_s: float, megabits: float, rates: np.ndarray, later: np.ndarray
) -> float:
    """The mean over the throughputs of what is `later` to come from the buffer that is left, less the delay's cost."""
    per_second = (_BUFFER_POINTS - 1) / terms.max_lead_s if terms.max_lead_s else 0.0
    total = total_s = 0.0
    for rate in rates:
        download_s = terms.rtt_s + megabits / rate
        left_s = buffer_s - download_s
        position = min(max(left_s, 0.0) + terms.segment_s, terms.max_lead_s) * per_second
        below = min(int(position), _BUFFER_POINTS - 2)
        total += later[below] + (position - below) * (later[below + 1] - later[below])
        total += delay_cost * min(left_s, 0.0)
        total_s += download_s
    return total / len(rates) - delay_cost * _outage_stall_s(total_s / len(rates), buffer_s)
