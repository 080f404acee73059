"""PBR, Algorithm 1 of the PBR paper, and its variants."""

import math
from typing import Any

import numpy as np

from rsma_agents.precoding.bandit import Bandit, pick_top, unpack
from rsma_agents.precoding.unconstrained import draw_distinct
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import fill_normal
from rsma_gym.numerics.ranking import LOWEST, top_n


class _DriftPlusPenalty(Bandit):
    """Senses the subset with the highest V·max R̂ − Q·max power, where Q is the power queue.

    R̂ = min(mean + `bonus`·√(ln t)·width, `max_rate`). The means and widths are those in `estimates`, which are the
    statistics' own tables unless a subclass fills others.
    """

    max_rate = math.inf
    sum_rate_v = 20.0

    def __init__(self, env: AnyEnv, seed: int | None, v: float | None, selection: str) -> None:
        super().__init__(env, seed)
        self.v = self.sum_rate_v / self.scale if v is None else checks.positive("v", v)
        self._exact = checks.choice("selection", selection, ["exact", "top"]) == "exact"
        self._state = self.statistics.slots, self.queue, self.powers, self.order
        self.estimates = self.statistics.tables

    def solve(self, lanes: np.ndarray, bonus: float = 0.0) -> None:
        """Write `actions[lanes]` from `estimates`."""
        handles = self.streams.handles
        _solve(lanes, self.estimates, self.v, bonus, self.max_rate, self._exact, self._state, handles, self.actions)


class PBR(_DriftPlusPenalty):
    """Upper confidence bounds for the values, and a virtual queue for the power.

    In slot t, a precoder with z samples has R̂ = min(mean + λ·√(ln t / z), `max_rate`).

    Args:
        v: V, which trades regret against the length of the queue. By default 20 over the objective's `scale`.
        exploration: λ. By default 0.3 times that scale.
        max_rate: The cap on R̂.
        selection: "exact" maximises V·max R̂ − Q·max power over subsets. "top" is the paper's shortcut, the top N of
            V·R̂ − Q·power.
        discount: Every slot multiplies the weight of all earlier samples by this, in the mean, z and t alike.
    """

    sum_rate_exploration = 0.3

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        v: float | None = None,
        exploration: float | None = None,
        max_rate: float = math.inf,
        selection: str = "exact",
        discount: float = 1.0,
    ) -> None:
        super().__init__(env, seed, v, selection)
        exploration = self.default_exploration() if exploration is None else exploration
        self.exploration = checks.number("exploration", exploration, 0)
        self.max_rate = math.inf if max_rate == math.inf else checks.positive("max_rate", max_rate)
        self.discount = checks.number("discount", discount, 0.001, 1)

    def default_exploration(self) -> float:
        """λ where none is given."""
        return self.sum_rate_exploration * self.scale

    def select(self, lanes: np.ndarray) -> None:
        self.solve(lanes, self.exploration)


class PBRDiscounted(PBR):
    """PBR with the defaults that do best on `RSMA-Mobile-v0`, of those that keep the budget on every id."""

    sum_rate_v = 120.0
    sum_rate_exploration = 1.2

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        v: float | None = None,
        exploration: float | None = None,
        max_rate: float = math.inf,
        selection: str = "exact",
        discount: float = 0.999,
    ) -> None:
        super().__init__(env, seed, v, exploration, max_rate, selection, discount)


class PBRTuned(PBR):
    """PBR whose bonus is scaled by the precoder's own standard deviation.

    The variance of the first samples of all precoders counts as one more observation of it.
    """

    def default_exploration(self) -> float:
        """The standard deviation already has the objective's scale."""
        return self.sum_rate_exploration

    def start(self, lanes: np.ndarray, obs: np.ndarray, info: dict[str, Any]) -> None:
        super().start(lanes, obs, info)
        self.estimates = np.empty_like(self.statistics.tables)

    def select(self, lanes: np.ndarray) -> None:
        _scale_by_spread(lanes, self.statistics.tables, self.estimates)
        self.solve(lanes, self.exploration)


class PBRGreedy(_DriftPlusPenalty):
    """With probability `epsilon`, distinct precoders at random; otherwise PBR's choice with the means as R̂."""

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        v: float | None = None,
        epsilon: float = 0.1,
        selection: str = "exact",
    ) -> None:
        super().__init__(env, seed, v, selection)
        self.epsilon = checks.number("epsilon", epsilon, 0, 1)

    def select(self, lanes: np.ndarray) -> None:
        self.solve(lanes)
        draw_distinct(lanes, self.epsilon, len(self.order), self.streams.handles, self.actions)


class Thompson(_DriftPlusPenalty):
    """PBR with a sample from a Gaussian posterior as R̂.

    The first samples of all precoders give the prior's mean and a variance, of which `prior_share` is put
    down to the precoders and the rest to fading. `exploration` scales the posterior's standard deviation.
    """

    def __init__(
        self,
        env: AnyEnv,
        seed: int | None = None,
        v: float | None = None,
        exploration: float = 0.3,
        prior_share: float = 0.3,
        selection: str = "exact",
    ) -> None:
        super().__init__(env, seed, v, selection)
        self.exploration = checks.number("exploration", exploration, 0)
        self.prior_share = checks.number("prior_share", prior_share, 0.001, 0.999)
        self.estimates = np.zeros_like(self.statistics.tables)

    def select(self, lanes: np.ndarray) -> None:
        tables, handles = self.statistics.tables, self.streams.handles
        _sample_posterior(lanes, tables, self.prior_share, self.exploration, handles, self.estimates)
        self.solve(lanes)


@kernel
def _solve(
    lanes: np.ndarray,
    estimates: np.ndarray,
    v: float,
    exploration: float,
    max_rate: float,
    exact: bool,
    state: tuple[np.ndarray, ...],
    handles: np.ndarray,
    actions: np.ndarray,
) -> None:
    """Maximise V·max R̂ − Q·max power over the subsets of N precoders, which are in order of rising power.

    Any N precoders cost at least the N-th power, so the best subset led by precoder j is worth
    V·R̂ⱼ − Q·max(Pⱼ, that power). The other places go to the best R̂ that cost no more.
    """
    _, mean, _, width, _ = unpack(estimates)
    slot, queue, powers, order = state
    n_precoders, n_sensed = len(powers), actions.shape[1]
    bounds, values = np.empty(n_precoders), np.empty(n_precoders)
    least_cap = powers[n_sensed - 1] if exact else 0.0
    leader = np.empty(1, np.int64)
    for lane in lanes:
        bonus, backlog = exploration * math.sqrt(math.log(slot[lane])), queue[lane]
        for j in range(n_precoders):
            bound = min(mean[lane, j] + bonus * width[lane, j], max_rate)
            bounds[j] = bound
            values[j] = v * bound - backlog * max(powers[j], least_cap)
        if not exact:
            pick_top(values, order, handles, lane, actions[lane])
            continue
        top_n(values, handles, lane, leader)
        under_cap = max(leader[0] + 1, n_sensed)
        while under_cap < n_precoders and powers[under_cap] == powers[under_cap - 1]:
            under_cap += 1
        actions[lane, 0], bounds[leader[0]] = order[leader[0]], LOWEST
        pick_top(bounds[:under_cap], order, handles, lane, actions[lane, 1:])


@kernel
def _moments(values: np.ndarray) -> tuple[float, float]:
    total = squares = 0.0
    for j in range(len(values)):
        total += values[j]
        squares += values[j] ** 2
    return total / len(values), max(squares / len(values) - (total / len(values)) ** 2, 0.0)


@kernel
def _scale_by_spread(lanes: np.ndarray, tables: np.ndarray, estimates: np.ndarray) -> None:
    counts, means, squares, _, first = unpack(tables)
    _, same_means, _, widths, _ = unpack(estimates)
    for lane in lanes:
        variance = _moments(first[lane])[1]
        for j in range(widths.shape[1]):
            same_means[lane, j] = means[lane, j]
            widths[lane, j] = math.sqrt(squares[lane, j] + variance) / counts[lane, j]


@kernel
def _sample_posterior(
    lanes: np.ndarray,
    tables: np.ndarray,
    prior_share: float,
    exploration: float,
    handles: np.ndarray,
    estimates: np.ndarray,
) -> None:
    counts, means, _, _, first = unpack(tables)
    _, drawn, _, _, _ = unpack(estimates)
    n_precoders = drawn.shape[1]
    noise = np.empty(n_precoders + n_precoders % 2, np.float32)
    prior_count = (1 - prior_share) / prior_share
    for lane in lanes:
        prior_mean, variance = _moments(first[lane])
        scale = exploration * math.sqrt(variance * (1 - prior_share))
        fill_normal(handles, lane, noise)
        for j in range(n_precoders):
            weight = 1 / (counts[lane, j] + prior_count)
            mean = (counts[lane, j] * means[lane, j] + prior_count * prior_mean) * weight
            drawn[lane, j] = mean + scale * math.sqrt(weight) * noise[j]
