"""What the precoding bandits share: each precoder's running rate statistics, (19) and (20)."""

import math
from abc import abstractmethod
from typing import Any

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.ranking import top_n

COUNT, MEAN, SQUARES, WIDTH = range(4)


class Bandit(BatchAgent):
    """Precoders are held in order of rising power: `order` maps such a rank to the env's index.

    `statistics` is (lanes, 4, J): the count z, the mean rate, the summed squared deviations and 1/√z.
    `first_rates` (lanes, J) is each precoder's first sample. Without a sweep, those come first.
    """

    kind = "precoding"

    def __init__(self, env: Any, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self.order = np.argsort(self.problem.powers, kind="stable")
        self._rank = np.argsort(self.order)
        self.powers = self.problem.powers[self.order]
        self.statistics = np.zeros((self.n_lanes, 4, len(self.order)))
        self.first_rates = np.zeros((self.n_lanes, len(self.order)))
        self.slot = np.ones(self.n_lanes)
        self.queue = np.zeros(self.n_lanes)
        self.actions = np.zeros((self.n_lanes, self.problem.n_sensed), np.int64)
        self._sensed = np.zeros_like(self.actions)
        self._rates = np.zeros(self.actions.shape)
        self._all_lanes = np.arange(self.n_lanes)
        self._untried = False

    def start(self, lanes: np.ndarray, obs: Any, info: dict[str, Any]) -> None:
        self.slot[lanes], self.queue[lanes] = 1, 0
        if not self.problem.initial_sweep:
            self.statistics[lanes], self.first_rates[lanes], self._untried = 0, 0, True
            return
        if "sweep_rates" not in info:
            raise ValueError("the info has no sweep_rates; give agent.reset() what env.reset() returned")
        rates = self.lanes_of(info["sweep_rates"])
        for lane in lanes:
            statistics = self.statistics[lane]
            statistics[MEAN] = self.first_rates[lane] = rates[lane].take(self.order)
            statistics[COUNT], statistics[SQUARES], statistics[WIDTH] = 1, 0, 1

    def choose(self, obs: Any) -> np.ndarray:
        lanes = self._all_lanes
        if self._untried:
            fresh = (self.statistics[:, COUNT] == 0).any(axis=1)
            _least_sensed(np.flatnonzero(fresh), self.statistics, self.order, self.streams.handles, self.actions)
            lanes, self._untried = np.flatnonzero(~fresh), bool(fresh.any())
        self.select(lanes)
        return self.actions

    @abstractmethod
    def select(self, lanes: np.ndarray) -> None:
        """Write `actions[lanes]`. Every precoder has a sample there."""

    def update(self, obs: Any, info: dict[str, Any]) -> None:
        self._sensed[...] = info["sensed"]
        self._rates[...] = info["sensed_rates"]
        self.queue[...] = info["queue"]
        if not _record(self._sensed, self._rates, self._rank, self.statistics, self.first_rates, self.slot):
            raise ValueError(f"sensed={info['sensed']} is not in this agent's codebook; use the env it was made for")


@kernel
def _record(
    sensed: np.ndarray, rates: np.ndarray, rank: np.ndarray, statistics: np.ndarray, first: np.ndarray, slot: np.ndarray
) -> bool:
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
            j, rate = rank[sensed[lane, place]], rates[lane, place]
            count = statistics[lane, COUNT, j] + 1
            deviation = rate - statistics[lane, MEAN, j]
            statistics[lane, COUNT, j] = count
            statistics[lane, MEAN, j] += deviation / count
            statistics[lane, SQUARES, j] += deviation * (rate - statistics[lane, MEAN, j])
            statistics[lane, WIDTH, j] = 1 / math.sqrt(count)
            if count == 1:
                first[lane, j] = rate
    return True


@kernel
def pick_top(scores: np.ndarray, order: np.ndarray, handles: np.ndarray, lane: int, out: np.ndarray) -> None:
    """Write the env's indices of the best-scoring ranks to `out`."""
    top_n(scores, handles, lane, out)
    for place in range(out.size):
        out[place] = order[out[place]]


@kernel
def _least_sensed(
    lanes: np.ndarray, statistics: np.ndarray, order: np.ndarray, handles: np.ndarray, actions: np.ndarray
) -> None:
    scores = np.empty(len(order))
    for lane in lanes:
        for j in range(len(order)):
            scores[j] = -statistics[lane, COUNT, j]
        pick_top(scores, order, handles, lane, actions[lane])
