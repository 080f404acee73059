"""The baselines that ignore power."""

import math
from typing import Any

import numpy as np

from rsma_agents.precoding.bandit import Bandit, pick_top, unpack
from rsma_agents.precoding.base import SensingAgent
from rsma_gym import AnyEnv
from rsma_gym.core import checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import uniform
from rsma_gym.numerics.ranking import LOWEST

_LEAST_EXPONENT = -600  # keeps N precoders drawable when gamma is zero
_SUM_RATE_EXPLORATION = 0.3
_SUM_RATE_ETA = 2.0


class RandomPrecoders(SensingAgent):
    """N distinct precoders, uniformly at random."""

    def choose(self, obs: np.ndarray) -> np.ndarray:
        actions = np.empty((self.n_lanes, self.problem.n_sensed), np.int64)
        draw_distinct(np.arange(self.n_lanes), 1.0, self.problem.n_precoders, self.streams.handles, actions)
        return actions


class FastUCB(Bandit):
    """The top N by upper bound, dropping for good those whose upper bound is under the best mean's lower bound.

    A precoder with only its first sample is neither dropped nor taken as the best, and N always remain.
    """

    def __init__(self, env: AnyEnv, seed: int | None = None, exploration: float | None = None) -> None:
        super().__init__(env, seed)
        exploration = _SUM_RATE_EXPLORATION * self.scale if exploration is None else exploration
        self.exploration = checks.number("exploration", exploration, 0)
        self.kept = np.ones((self.n_lanes, len(self.order)), bool)

    def start(self, lanes: np.ndarray, obs: np.ndarray, info: dict[str, Any]) -> None:
        super().start(lanes, obs, info)
        self.kept[lanes] = True

    def select(self, lanes: np.ndarray) -> None:
        tables, slots, handles = self.statistics.tables, self.statistics.slots, self.streams.handles
        _fast_ucb(lanes, tables, slots, self.exploration, self.kept, self.order, handles, self.actions)


class MEXP3(Bandit):
    """N draws without replacement from (1 − `gamma`)·softmax(`eta`·cumulative value) + `gamma`/J."""

    def __init__(self, env: AnyEnv, seed: int | None = None, gamma: float = 0.02, eta: float | None = None) -> None:
        super().__init__(env, seed)
        self.gamma = checks.number("gamma", gamma, 0, 1)
        self.eta = _SUM_RATE_ETA / self.scale if eta is None else checks.number("eta", eta, 0)

    def select(self, lanes: np.ndarray) -> None:
        _mexp3(lanes, self.statistics.tables, self.gamma, self.eta, self.order, self.streams.handles, self.actions)


@kernel
def draw_distinct(lanes: np.ndarray, chance: float, n_precoders: int, handles: np.ndarray, actions: np.ndarray) -> None:
    """With probability `chance`, replace a lane's action by a uniform subset (Floyd's algorithm)."""
    n_sensed = actions.shape[1]
    for lane in lanes:
        if uniform(handles, lane) < chance:
            for place in range(n_sensed):
                highest = n_precoders - n_sensed + place
                index = int(uniform(handles, lane) * (highest + 1))
                for earlier in range(place):
                    if actions[lane, earlier] == index:
                        index = highest
                actions[lane, place] = index


@kernel
def _fast_ucb(
    lanes: np.ndarray,
    tables: np.ndarray,
    slot: np.ndarray,
    exploration: float,
    kept: np.ndarray,
    order: np.ndarray,
    handles: np.ndarray,
    actions: np.ndarray,
) -> None:
    counts, means, _, widths, _ = unpack(tables)
    upper = np.empty(len(order))
    for lane in lanes:
        bonus = exploration * math.sqrt(math.log(slot[lane]))
        best_mean = bar = -np.inf
        for j in range(len(order)):
            mean, margin = means[lane, j], bonus * widths[lane, j]
            upper[j] = mean + margin if kept[lane, j] else LOWEST
            if counts[lane, j] > 1 and kept[lane, j] and mean > best_mean:
                best_mean, bar = mean, mean - margin
        # The N chosen are safe from dropping, so that N always remain.
        pick_top(upper, order, handles, lane, actions[lane])
        for j in range(len(order)):
            if counts[lane, j] > 1 and kept[lane, j] and upper[j] < bar:
                kept[lane, j] = False
                for index in actions[lane]:
                    kept[lane, j] |= index == order[j]


@kernel
def _mexp3(
    lanes: np.ndarray,
    tables: np.ndarray,
    gamma: float,
    eta: float,
    order: np.ndarray,
    handles: np.ndarray,
    actions: np.ndarray,
) -> None:
    counts, means, _, _, _ = unpack(tables)
    n_precoders = len(order)
    chances = np.empty(n_precoders)
    for lane in lanes:
        peak, total = LOWEST, 0.0
        for j in range(n_precoders):
            chances[j] = eta * counts[lane, j] * means[lane, j]
            peak = max(peak, chances[j])
        for j in range(n_precoders):
            exponent = chances[j] - peak
            chances[j] = math.exp(exponent) if exponent > _LEAST_EXPONENT else math.exp(_LEAST_EXPONENT)
            total += chances[j]
        for j in range(n_precoders):
            chances[j] = (1 - gamma) / total * chances[j] + gamma / n_precoders
        for place in range(actions.shape[1]):
            total = 0.0
            for j in range(n_precoders):
                total += chances[j]
            remaining, drawn = uniform(handles, lane) * total, 0
            for j in range(n_precoders):
                if chances[j] > 0:
                    remaining, drawn = remaining - chances[j], j
                    if remaining < 0:
                        break
            chances[drawn] = 0.0
            actions[lane, place] = order[drawn]
