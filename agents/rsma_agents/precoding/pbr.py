"""PBR, Algorithm 1 of the PBR paper, and its variants."""

import math
from typing import Any

import numpy as np

from rsma_agents.precoding.bandit import COUNT, MEAN, SQUARES, WIDTH, Bandit, pick_top
from rsma_agents.precoding.unconstrained import draw_distinct
from rsma_gym.core import checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import fill_normal
from rsma_gym.numerics.ranking import top_n


class _DriftPlusPenalty(Bandit):
    """Weighs an estimate R̂ of each rate against the power queue, by (24)."""

    def __init__(self, env: Any, seed: int | None, v: float, selection: str, max_rate: float = math.inf) -> None:
        super().__init__(env, seed)
        self.v = checks.positive("v", v)
        self.max_rate = math.inf if max_rate == math.inf else checks.positive("max_rate", max_rate)
        self._exact = checks.choice("selection", selection, ["exact", "top"]) == "exact"

    def solve(self, lanes: np.ndarray, statistics: np.ndarray, exploration: float) -> None:
        """Choose by R̂ = min(mean + exploration·√(ln t)·width, max_rate), which is (21) where width = 1/√z."""
        _solve(
            lanes, statistics, exploration, self.slot, self.max_rate, self.v, self.queue, self._exact,
            self.powers, self.order, self.streams.handles, self.actions,
        )  # fmt: skip


class PBR(_DriftPlusPenalty):
    """Upper confidence bounds (21) for the rates and a virtual queue (22) for the power.

    `v` trades regret against the queue, `exploration` is λ and `max_rate` r_max. `selection="exact"` solves
    (24); `"top"` is the paper's footnote, the top N of V·R̂ − w.
    """

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        v: float = 20.0,
        exploration: float = 0.3,
        max_rate: float = math.inf,
        selection: str = "exact",
    ) -> None:
        super().__init__(env, seed, v, selection, max_rate)
        self.exploration = checks.number("exploration", exploration, 0)

    def select(self, lanes: np.ndarray) -> None:
        self.solve(lanes, self.statistics, self.exploration)


class PBRTuned(PBR):
    """PBR whose bonus is scaled by the precoder's own standard deviation.

    The variance of the first samples of all precoders counts as one more observation of it.
    """

    def select(self, lanes: np.ndarray) -> None:
        scaled = np.empty_like(self.statistics)
        _scale_by_spread(lanes, self.statistics, self.first_rates, scaled)
        self.solve(lanes, scaled, self.exploration)


class PBRGreedy(_DriftPlusPenalty):
    """With probability `epsilon`, distinct precoders at random; otherwise (24) on the mean rates."""

    def __init__(
        self, env: Any, seed: int | None = None, v: float = 20.0, epsilon: float = 0.1, selection: str = "exact"
    ) -> None:
        super().__init__(env, seed, v, selection)
        self.epsilon = checks.number("epsilon", epsilon, 0, 1)

    def select(self, lanes: np.ndarray) -> None:
        self.solve(lanes, self.statistics, 0.0)
        draw_distinct(lanes, self.epsilon, len(self.order), self.streams.handles, self.actions)


class Thompson(_DriftPlusPenalty):
    """PBR with a Gaussian posterior sample in place of (21).

    The first samples of all precoders give the prior's mean and a variance, of which `prior_share` is put
    down to the precoders and the rest to fading. `exploration` scales the posterior's standard deviation.
    """

    def __init__(
        self,
        env: Any,
        seed: int | None = None,
        v: float = 20.0,
        exploration: float = 0.3,
        prior_share: float = 0.3,
        selection: str = "exact",
    ) -> None:
        super().__init__(env, seed, v, selection)
        self.exploration = checks.number("exploration", exploration, 0)
        self.prior_share = checks.number("prior_share", prior_share, 0.001, 0.999)

    def select(self, lanes: np.ndarray) -> None:
        drawn = np.empty_like(self.statistics)
        handles = self.streams.handles
        _sample_posterior(lanes, self.statistics, self.first_rates, self.prior_share, self.exploration, handles, drawn)
        self.solve(lanes, drawn, 0.0)


@kernel
def _solve(
    lanes: np.ndarray,
    statistics: np.ndarray,
    exploration: float,
    slot: np.ndarray,
    max_rate: float,
    v: float,
    queue: np.ndarray,
    exact: bool,
    powers: np.ndarray,
    order: np.ndarray,
    handles: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Problem (24), for precoders in order of rising power.

    A subset's value is set by its best R̂ and its highest power. Any N precoders cost at least the N-th
    power, so the best subset led by precoder j is worth V·R̂ⱼ − Q·max(Pⱼ, that power).
    """
    n_precoders, n_sensed = len(powers), actions.shape[1]
    estimates, values = np.empty(n_precoders), np.empty(n_precoders)
    least_cap = powers[n_sensed - 1] if exact else 0.0
    leader = np.empty(1, np.int64)
    for lane in lanes:
        bonus, backlog = exploration * math.sqrt(math.log(slot[lane])), queue[lane]
        for j in range(n_precoders):
            estimate = min(statistics[lane, MEAN, j] + bonus * statistics[lane, WIDTH, j], max_rate)
            estimates[j] = estimate
            values[j] = v * estimate - backlog * max(powers[j], least_cap)
        if not exact:
            pick_top(values, order, handles, lane, actions[lane])
            continue
        top_n(values, handles, lane, leader)
        under_cap = max(leader[0] + 1, n_sensed)
        while under_cap < n_precoders and powers[under_cap] == powers[under_cap - 1]:
            under_cap += 1
        actions[lane, 0], estimates[leader[0]] = order[leader[0]], -np.finfo(np.float64).max
        pick_top(estimates[:under_cap], order, handles, lane, actions[lane, 1:])


@kernel
def _moments(rates: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for j in range(len(rates)):
        total += rates[j]
        squares += rates[j] ** 2
    return total / len(rates), max(squares / len(rates) - (total / len(rates)) ** 2, 0.0)


@kernel
def _scale_by_spread(lanes: np.ndarray, statistics: np.ndarray, first_rates: np.ndarray, out: np.ndarray) -> None:
    for lane in lanes:
        variance = _moments(first_rates[lane])[1]
        for j in range(statistics.shape[2]):
            out[lane, MEAN, j] = statistics[lane, MEAN, j]
            out[lane, WIDTH, j] = math.sqrt(statistics[lane, SQUARES, j] + variance) / statistics[lane, COUNT, j]


@kernel
def _sample_posterior(
    lanes: np.ndarray,
    statistics: np.ndarray,
    first_rates: np.ndarray,
    prior_share: float,
    exploration: float,
    handles: np.ndarray,
    out: np.ndarray,
) -> None:
    n_precoders = statistics.shape[2]
    noise = np.empty(n_precoders + n_precoders % 2, np.float32)
    prior_count = (1 - prior_share) / prior_share
    for lane in lanes:
        prior_mean, variance = _moments(first_rates[lane])
        scale = exploration * math.sqrt(variance * (1 - prior_share))
        fill_normal(handles, lane, noise)
        for j in range(n_precoders):
            weight = 1 / (statistics[lane, COUNT, j] + prior_count)
            mean = (statistics[lane, COUNT, j] * statistics[lane, MEAN, j] + prior_count * prior_mean) * weight
            out[lane, MEAN, j] = mean + scale * math.sqrt(weight) * noise[j]
            out[lane, WIDTH, j] = 0.0
