"""What the precoding bandits share: running statistics of the value that each precoder reports."""

import math
from abc import abstractmethod
from dataclasses import replace
from typing import Any

import numpy as np

from rsma_agents.precoding.base import SensingAgent
from rsma_gym import AnyEnv
from rsma_gym.core import InputError
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.ranking import top_n
from rsma_gym.numerics.threads import one_thread
from rsma_gym.precoding import Objective, PrecodingProblem

_LEAST_COUNT = 1e-12  # discounting stops here, since a count of zero means that a precoder was never sensed
_SCALE_DRAWS = 16


class Statistics:
    """`tables` (5, lanes, J) holds these, in this order, for each precoder. Kernels `unpack` it.

    - `counts`: the number z of samples.
    - `means`: their mean.
    - `squares`: their summed squared deviations.
    - `widths`: 1/√z.
    - `firsts`: the first sample.

    `slots` (lanes,) is the number t of the coming slot, from 1. One array, and not a named tuple of five, because
    handing that to a kernel would take a quarter of a bandit's time.
    """

    def __init__(self, n_lanes: int, n_precoders: int) -> None:
        self.tables, self.slots = np.zeros((5, n_lanes, n_precoders)), np.ones(n_lanes)

    @property
    def counts(self) -> np.ndarray:
        """z (lanes, J)."""
        return self.tables[0]

    def restart(self, lane: int, samples: np.ndarray | None) -> None:
        """Forget all, but for one sample (J,) of each precoder if that is given."""
        counts, means, squares, widths, firsts = self.tables[:, lane]
        means[:] = firsts[:] = 0 if samples is None else samples
        counts[:] = widths[:] = samples is not None
        squares[:], self.slots[lane] = 0, 1


@one_thread()
def _objective_scale(problem: PrecodingProblem) -> float:
    """The ratio of the objective's standard deviation over the codebook to the sum-rate's.

    The channels are Rayleigh ones that no episode plays.
    """
    channels = problem.rayleigh_channels(_SCALE_DRAWS)
    values, rates = problem.values(channels), replace(problem, objective=Objective()).values(channels)
    if np.ptp(values) == 0 or np.ptp(rates) == 0:  # without a spread, only the size is left to go by
        return float(abs(values).max()) or 1.0
    return float(values.std() / rates.std(dtype=float))


class Bandit(SensingAgent):
    """Precoders are held in order of rising power: `order` maps such a rank to the env's index.

    Without a sweep, every precoder is sensed once before `select` is asked.
    """

    def __init__(self, env: AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self.scale = 1.0 if self.problem.objective.is_sum_rate else _objective_scale(self.problem)
        """How much of the objective stands for 1 bit/s/Hz of sum-rate, for which the defaults are stated."""
        self.order = np.argsort(self.problem.powers, kind="stable")
        self._rank = np.argsort(self.order)
        self.powers = self.problem.powers[self.order]
        self.statistics = Statistics(self.n_lanes, len(self.order))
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

    def start(self, lanes: np.ndarray, obs: np.ndarray, info: dict[str, Any]) -> None:
        self.queue[lanes], self._untried = 0, not self.problem.initial_sweep
        for lane in lanes:
            samples = self.sweep(info, self._sweep_key, lane)
            self.statistics.restart(lane, None if samples is None else samples.take(self.order))

    def choose(self, obs: np.ndarray) -> np.ndarray:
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

    def update(self, obs: np.ndarray, info: dict[str, Any]) -> None:
        self._sensed[...] = info["sensed"]
        self._values[...] = info[self._step_key]
        self.queue[...] = info["queue"]
        tables, slots = self.statistics.tables, self.statistics.slots
        if self.discount < 1:
            _forget(tables, slots, self.discount)
        if not _record(self._sensed, self._values, self._rank, tables, slots):
            raise InputError(f"sensed={info['sensed']} is not in this agent's codebook; use the env it was made for")


@kernel
def unpack(tables: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The counts, means, squares, widths and firsts of `Statistics.tables`, as arrays known to be contiguous."""
    return tables[0], tables[1], tables[2], tables[3], tables[4]


@kernel
def _forget(tables: np.ndarray, slot: np.ndarray, discount: float) -> None:
    """Multiply the weight of every sample so far by `discount`. The means stay as they are."""
    count, _, squares, width, _ = unpack(tables)
    widening = 1 / math.sqrt(discount)
    for lane in range(len(slot)):
        slot[lane] *= discount
        for j in range(count.shape[1]):
            fading = count[lane, j] > _LEAST_COUNT
            count[lane, j] *= discount if fading else 1.0
            squares[lane, j] *= discount if fading else 1.0
            width[lane, j] *= widening if fading else 1.0


@kernel
def _record(sensed: np.ndarray, values: np.ndarray, rank: np.ndarray, tables: np.ndarray, slot: np.ndarray) -> bool:
    """Add a slot's samples, by Welford's update. Returns False on an index out of range."""
    count, mean, squares, width, first = unpack(tables)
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
