"""The usual baselines of tiled streaming. `benchmarks/ladder_tuning.py` finds their defaults."""

from dataclasses import replace
from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.ladder.base import VIEWS, LadderAgent, Observations
from rsma_agents.ladder.lookahead import LookAhead
from rsma_agents.ladder.pyramids import Pyramids
from rsma_gym.core import checks
from rsma_gym.ladder.allocation import harmonic_mean, knapsack

_MPC_HORIZON = 5
_DEFAULT_TILES, _DEFAULT_LEAD_S = 64, 3.0


class RateRule(LadderAgent):
    """Allows a segment the bits that the link carries in `safety` segment times, plus `buffer_gain` times the buffer.

    The link is taken to carry the harmonic mean of the last `window` throughputs.
    """

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None, safety: float, buffer_gain: float, window: int) -> None:
        super().__init__(env, seed)
        self._safety = checks.number("safety", safety, 0)
        self._buffer_gain = checks.number("buffer_gain", buffer_gain, 0)
        self._window = checks.integer("window", window, 1, self.problem.n_throughputs)

    def budget_mbit(self, obs: Observations) -> np.ndarray:
        """The bits (lanes,) that the rule allows. The first segment gets none, and so the lowest levels."""
        time_s = self._safety * self.problem.segment_s + self._buffer_gain * obs["buffer_s"][:, 0]
        return harmonic_mean(obs["throughput_mbps"][:, -self._window :]) * time_s

    def highest_within(self, megabits: np.ndarray, obs: Observations) -> np.ndarray:
        """For each lane, the last of its offers `megabits` (lanes, offers) that the rule allows, or else the first."""
        return ((megabits <= self.budget_mbit(obs)[:, None]) * np.arange(megabits.shape[1])).max(axis=1)


class Uniform(RateRule):
    """One level for all tiles: the highest that the rate rule allows."""

    def __init__(
        self,
        env: rsma_gym.AnyEnv,
        seed: int | None = None,
        safety: float = 0.7,
        buffer_gain: float = 0.3,
        window: int = 5,
    ) -> None:
        super().__init__(env, seed, safety, buffer_gain, window)

    def choose(self, obs: Observations) -> np.ndarray:
        """The same level everywhere."""
        obs = self.lanes_of(obs)
        level = self.highest_within(self.by_tile(obs["sizes_mbit"]).sum(axis=1), obs)
        return np.repeat(level[:, None], self.problem.n_tiles, axis=1)


class Pyramid(RateRule):
    """The highest pyramid that the rate rule allows.

    It is flat within `radius_deg` of the `view`'s centre, and beyond that falls by a level every `step_deg`.
    """

    def __init__(
        self,
        env: rsma_gym.AnyEnv,
        seed: int | None = None,
        view: str = "predicted",
        radius_deg: float = 60.0,
        step_deg: float = 15.0,
        safety: float = 0.5,
        buffer_gain: float = 0.35,
        window: int = 8,
    ) -> None:
        super().__init__(env, seed, safety, buffer_gain, window)
        self._view = checks.choice("view", view, VIEWS)
        self._pyramids = Pyramids(self.problem, radius_deg, step_deg)

    def choose(self, obs: Observations) -> np.ndarray:
        """One pyramid."""
        obs = self.lanes_of(obs)
        offers = self._pyramids.around(self.by_tile(obs[self._view]))
        sizes = np.take_along_axis(self.by_tile(obs["sizes_mbit"])[:, None], offers[..., None], axis=3)
        return offers[np.arange(self.n_lanes), self.highest_within(sizes[..., 0].sum(axis=2), obs)]


class Knapsack(RateRule):
    """The most expected quality under the `view`'s weights that the rate rule allows."""

    def __init__(
        self,
        env: rsma_gym.AnyEnv,
        seed: int | None = None,
        view: str = "crowd",
        safety: float = 0.8,
        buffer_gain: float = 0.1,
        window: int = 5,
    ) -> None:
        super().__init__(env, seed, safety, buffer_gain, window)
        self._view = checks.choice("view", view, VIEWS)

    def choose(self, obs: Observations) -> np.ndarray:
        """The knapsack's levels."""
        obs = self.lanes_of(obs)
        return knapsack(obs[self._view], obs["sizes_mbit"], self.utility, self.budget_mbit(obs))


class Bola360(LadderAgent):
    """Our reading of BOLA360 (Zeynali et al., arXiv 2309.04023), without skipping.

    Each tile gets the level with the most (V·(weight·utility + γ·segment_s) − buffer_s) per bit, or the lowest where
    none is positive. `v` is V on the default grid and buffer. It grows in step with the tiles, whose weights shrink
    as they multiply, and with the most that the buffer holds at a request. `gamma` is γ on the default grid and
    segment, and shrinks as the tiles multiply or the segments lengthen.
    """

    def __init__(
        self, env: rsma_gym.AnyEnv, seed: int | None = None, view: str = "crowd", v: float = 100.0, gamma: float = 0.015
    ) -> None:
        super().__init__(env, seed)
        self._view = checks.choice("view", view, VIEWS)
        tiles, lead = self.problem.n_tiles / _DEFAULT_TILES, self.problem.max_lead_s / _DEFAULT_LEAD_S
        self._v = checks.positive("v", v) * tiles * lead
        self._smoothness = checks.number("gamma", gamma, 0) / tiles

    def choose(self, obs: Observations) -> np.ndarray:
        """Each tile's level by its own score."""
        obs = self.lanes_of(obs)
        expected = self.by_tile(obs[self._view])[..., None] * self.utility[:, None]
        surplus = self._v * (expected + self._smoothness) - obs["buffer_s"][..., None]
        sizes = self.by_tile(obs["sizes_mbit"])
        return np.divide(surplus, sizes, out=np.zeros_like(sizes), where=(surplus > 0) & (sizes > 0)).argmax(axis=2)


class RobustMPC(LadderAgent):
    """Model-predictive control over pyramids, five segments ahead.

    It plans on the harmonic mean of the last `window` throughputs, divided by 1 + `caution` times the largest relative
    error of that forecast over the same downloads. Each segment left in the buffer afterwards is worth `buffer_value`.
    """

    def __init__(
        self,
        env: rsma_gym.AnyEnv,
        seed: int | None = None,
        view: str = "predicted",
        radius_deg: float = 75.0,
        step_deg: float = 15.0,
        window: int = 3,
        caution: float = 0.0,
        buffer_value: float = 0.25,
    ) -> None:
        super().__init__(env, seed)
        self._view = checks.choice("view", view, VIEWS)
        self._pyramids = Pyramids(self.problem, radius_deg, step_deg)
        self._window = checks.integer("window", window, 1, self.problem.n_throughputs)
        self._caution = checks.number("caution", caution, 0)
        # The observed throughputs already allow for the round trip.
        self._planner = LookAhead(
            replace(self.problem, rtt_s=0.0), self.n_lanes, checks.number("buffer_value", buffer_value, 0)
        )
        self._forecast, self._errors = np.zeros(self.n_lanes), np.zeros((self.n_lanes, self._window))

    def start(self, lanes: np.ndarray, obs: Observations, info: dict[str, Any]) -> None:
        """Forget the forecast and its errors."""
        super().start(lanes, obs, info)
        self._forecast[lanes] = self._errors[lanes] = 0

    def update(self, obs: Observations, info: dict[str, Any]) -> None:
        """Note the last forecast's error, and make the next."""
        throughput = self.lanes_of(obs)["throughput_mbps"]
        self._errors[:, :-1] = self._errors[:, 1:]
        self._errors[:, -1] = np.where(self._forecast > 0, abs(self._forecast / throughput[:, -1] - 1), 0)
        self._forecast = harmonic_mean(throughput[:, -self._window :])

    def choose(self, obs: Observations) -> np.ndarray:
        """The first pyramid of the best plan."""
        obs = self.lanes_of(obs)
        weights = self.by_tile(obs[self._view])
        rate = self._forecast / (1 + self._caution * self._errors.max(axis=1))
        rates = np.repeat(rate[:, None, None], _MPC_HORIZON, axis=1)
        return self._planner.choose(obs, self._pyramids.around(weights), weights, self.utility, rates)
