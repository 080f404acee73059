"""What the precoding bandits share: running statistics of the value that each precoder reports."""

import math
from abc import abstractmethod
from typing import Any, NamedTuple

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.ranking import top_n
from rsma_gym.precoding import PrecodingProblem

_LEAST_COUNT = 1e-12  # discounting stops here, since a count of zero means that a precoder was never sensed


class Statistics(NamedTuple):
    """Each (lanes, J): the `counts` z of samples, their `mean`, their summed squared deviations, and 1/√z.

    `first` is each precoder's first sample, and `slot` (lanes,) the number t of the coming slot, from 1.
    """

    counts: np.ndarray
    mean: np.ndarray
    squares: np.ndarray
    width: np.ndarray
    first: np.ndarray
    slot: np.ndarray


class Bandit(BatchAgent):
    """Precoders are held in order of rising power: `order` maps such a rank to the env's index.

    Without a sweep, every precoder is sensed once before `select` is asked.
    """

    kind = "precoding"
    problem: PrecodingProblem

    def __init__(self, env: Any, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self.order = np.argsort(self.problem.powers, kind="stable")
        self._rank = np.argsort(self.order)
        self.powers = self.problem.powers[self.order]
        tables = [np.zeros((self.n_lanes, len(self.order))) for _ in range(5)]
        self.statistics = Statistics._make([*tables, np.ones(self.n_lanes)])
        self.discount = 1.0
        self.queue = np.zeros(self.n_lanes)
        self.actions = np.zeros((self.n_lanes, self.problem.n_sensed), np.int64)
        self._sensed = np.zeros_like(self.actions)
        self._values = np.zeros(self.actions.shape)
        self._all_lanes = np.arange(self.n_lanes)
        self._untried = False
        # The paper's V weighs the rate before pilots take their share. Other objectives are taken as they are paid.
        sample = "rates" if self.problem.objective.is_sum_rate else "values"
        self._sweep_key, self._step_key = f"sweep_{sample}", f"sensed_{sample}"

    def start(self, lanes: np.ndarray, obs: Any, info: dict[str, Any]) -> None:
        statistics, swept = self.statistics, self.problem.initial_sweep
        if swept and self._sweep_key not in info:
            raise ValueError(f"the info has no {self._sweep_key}; give agent.reset() what env.reset() returned")
        statistics.slot[lanes], self.queue[lanes] = 1, 0
        self._untried = not swept
        for lane in lanes:
            first = self.lanes_of(info[self._sweep_key])[lane].take(self.order) if swept else 0
            statistics.mean[lane] = statistics.first[lane] = first
            statistics.counts[lane] = statistics.width[lane] = swept
            statistics.squares[lane] = 0

    def choose(self, obs: Any) -> np.ndarray:
        lanes = self._all_lanes
        if self._untried:
            fresh = (self.statistics.counts == 0).any(axis=1)
            _least_sensed(np.flatnonzero(fresh), self.statistics.counts, self.order, self.streams.handles, self.actions)
            lanes, self._untried = np.flatnonzero(~fresh), bool(fresh.any())
        self.select(lanes)
        return self.actions

    @abstractmethod
    def select(self, lanes: np.ndarray) -> None:
        """Write `actions[lanes]`. Every precoder has a sample there."""

    def update(self, obs: Any, info: dict[str, Any]) -> None:
        self._sensed[...] = info["sensed"]
        self._values[...] = info[self._step_key]
        self.queue[...] = info["queue"]
        if self.discount < 1:
            _forget(self.statistics, self.discount)
        if not _record(self._sensed, self._values, self._rank, self.statistics):
            raise ValueError(f"sensed={info['sensed']} is not in this agent's codebook; use the env it was made for")


@kernel
def _forget(statistics: Statistics, discount: float) -> None:
    """Multiply the weight of every sample so far by `discount`. The means stay as they are."""
    count, _, squares, width, _, slot = statistics
    widening = 1 / math.sqrt(discount)
    for lane in range(len(slot)):
        slot[lane] *= discount
        for j in range(count.shape[1]):
            fading = count[lane, j] > _LEAST_COUNT
            count[lane, j] *= discount if fading else 1.0
            squares[lane, j] *= discount if fading else 1.0
            width[lane, j] *= widening if fading else 1.0


@kernel
def _record(sensed: np.ndarray, values: np.ndarray, rank: np.ndarray, statistics: Statistics) -> bool:
    """Add a slot's samples, by Welford's update. Returns False on an index out of range."""
    count, mean, squares, width, first, slot = statistics
    for lane in range(len(sensed)):
        slot[lane] += 1
        for place in range(sensed.shape[1]):
            if not 0 <= sensed[lane, place] < len(rank):
                return False
            repeated = False  # a repeat shows the same draw, and is no new sample
            for earlier in range(place):
                repeated |= sensed[lane, earlier] == sensed[lane, place]
            if repeated:
                continue
            j, value = rank[sensed[lane, place]], values[lane, place]
            if count[lane, j] == 0:
                first[lane, j] = value
            count[lane, j] += 1
            deviation = value - mean[lane, j]
            mean[lane, j] += deviation / count[lane, j]
            squares[lane, j] += deviation * (value - mean[lane, j])
            width[lane, j] = 1 / math.sqrt(count[lane, j])
    return True


@kernel
def pick_top(scores: np.ndarray, order: np.ndarray, handles: np.ndarray, lane: int, out: np.ndarray) -> None:
    """Write the env's indices of the best-scoring ranks to `out`."""
    top_n(scores, handles, lane, out)
    for place in range(out.size):
        out[place] = order[out[place]]


@kernel
def _least_sensed(
    lanes: np.ndarray, count: np.ndarray, order: np.ndarray, handles: np.ndarray, actions: np.ndarray
) -> None:
    scores = np.empty(len(order))
    for lane in lanes:
        for j in range(len(order)):
            scores[j] = -count[lane, j]
        pick_top(scores, order, handles, lane, actions[lane])
