"""The usual baselines of tiled streaming. `benchmarks/ladder_tuning.py` finds their defaults."""

from dataclasses import replace
from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.ladder.base import LadderAgent, Observations, crowd_share, mixed
from rsma_agents.ladder.lookahead import LookAhead
from rsma_agents.ladder.offers import best_level, flat_offers
from rsma_agents.ladder.pyramids import Pyramids
from rsma_gym.core import checks
from rsma_gym.ladder.allocation import harmonic_mean, knapsack
from rsma_gym.numerics.kernels import kernel

_MPC_HORIZON = 5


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
        view: float | str = 0.5,
        radius_deg: float = 60.0,
        step_deg: float = 15.0,
        safety: float = 0.4,
        buffer_gain: float = 0.4,
        window: int = 8,
    ) -> None:
        super().__init__(env, seed, safety, buffer_gain, window)
        self._crowd_share = crowd_share(view)
        self._pyramids = Pyramids(self.problem, radius_deg, step_deg)

    def choose(self, obs: Observations) -> np.ndarray:
        """One pyramid."""
        obs = self.lanes_of(obs)
        offers = self._pyramids.around(self.view(obs, self._crowd_share))
        sizes = np.take_along_axis(self.by_tile(obs["sizes_mbit"])[:, None], offers[..., None], axis=3)
        return offers[np.arange(self.n_lanes), self.highest_within(sizes[..., 0].sum(axis=2), obs)]


class Knapsack(RateRule):
    """The most expected quality under the `view`'s weights that the rate rule allows."""

    def __init__(
        self,
        env: rsma_gym.AnyEnv,
        seed: int | None = None,
        view: float | str = 0.5,
        safety: float = 0.8,
        buffer_gain: float = 0.1,
        window: int = 5,
    ) -> None:
        super().__init__(env, seed, safety, buffer_gain, window)
        self._crowd_share = crowd_share(view)

    def choose(self, obs: Observations) -> np.ndarray:
        """The knapsack's levels."""
        obs = self.lanes_of(obs)
        weights = mixed(obs["predicted"], obs["crowd"], self._crowd_share)
        return knapsack(weights, obs["sizes_mbit"], obs.get("utility", self.utility), self.budget_mbit(obs))


class Bola360(LadderAgent):
    """BOLA360 in the form with one ratio for the whole segment. docs/ladder-agents.md says where it differs.

    It takes the levels with the most (V·(Σ weight·utility + `gamma`) − buffer_s) / Σ size. V is such that the best
    quality is asked for once the buffer holds `v` times the most that it can at a request.
    """

    def __init__(
        self,
        env: rsma_gym.AnyEnv,
        seed: int | None = None,
        view: float | str = 0.6,
        v: float = 1.05,
        gamma: float = 0.2,
    ) -> None:
        super().__init__(env, seed)
        self._crowd_share, self._gamma = crowd_share(view), checks.number("gamma", gamma, 0)
        lead_s = self.problem.max_lead_s or self.problem.segment_s  # with no lead the buffer is 0, and any V will do
        self._v = checks.positive("v", v) * lead_s / (1 + self._gamma)

    def choose(self, obs: Observations) -> np.ndarray:
        """The levels with the best ratio."""
        obs = self.lanes_of(obs)
        values = self.view(obs, self._crowd_share)[..., None] * self.tile_utility(obs)
        levels = np.zeros(values.shape[:2], np.int64)
        offsets = self._gamma - obs["buffer_s"][:, 0].astype(np.float64) / self._v
        _best_ratio(values, self.by_tile(obs["sizes_mbit"]), offsets, levels)
        return levels


@kernel
def _best_ratio(values: np.ndarray, sizes: np.ndarray, offsets: np.ndarray, levels: np.ndarray) -> None:
    """Fill `levels` for the most (Σ value + offset) / Σ size, or for the most value if no ratio is above 0.

    This is Dinkelbach's iteration: the ratio so far is the price of a bit at which each tile picks its next level.
    """
    for lane in range(len(levels)):
        price = 0.0
        while True:
            value, size = offsets[lane], 0.0
            for tile in range(levels.shape[1]):
                level = best_level(values[lane, tile], 1.0, sizes[lane, tile], price)
                levels[lane, tile] = level
                value, size = value + values[lane, tile, level], size + sizes[lane, tile, level]
            if size == 0 or value / size <= price:
                break
            price = value / size


class RobustMPC(LadderAgent):
    """Model-predictive control over pyramids and flat layouts, five segments ahead.

    It plans on the harmonic mean of the last `window` throughputs, divided by 1 + `caution` times the largest relative
    error of that forecast over the same downloads. Each segment left in the buffer afterwards is worth `buffer_value`.
    It values a layout on its `view` with the share `doubt` spread evenly, since the viewer may look anywhere, and
    expects the quality to miss by `noise` times the spatial variation.
    """

    def __init__(
        self,
        env: rsma_gym.AnyEnv,
        seed: int | None = None,
        view: float | str = 0.3,
        radius_deg: float = 75.0,
        step_deg: float = 10.0,
        window: int = 5,
        caution: float = 0.0,
        buffer_value: float = 0.25,
        doubt: float = 0.025,
        noise: float = 0.25,
    ) -> None:
        super().__init__(env, seed)
        self._crowd_share = crowd_share(view)
        self._pyramids = Pyramids(self.problem, radius_deg, step_deg)
        self._window = checks.integer("window", window, 1, self.problem.n_throughputs)
        self._caution = checks.number("caution", caution, 0)
        self._doubt = checks.number("doubt", doubt, 0, 1)
        # The observed throughputs already allow for the round trip.
        problem, buffer_value = replace(self.problem, rtt_s=0.0), checks.number("buffer_value", buffer_value, 0)
        self._planner = LookAhead(problem, self.n_lanes, buffer_value, checks.number("noise", noise, 0))
        self._forecast, self._errors = np.zeros(self.n_lanes), np.zeros((self.n_lanes, self._window))

    def start(self, lanes: np.ndarray, obs: Observations, info: dict[str, Any]) -> None:
        """Forget the forecast and its errors."""
        super().start(lanes, obs, info)
        self._planner.start(lanes)
        self._forecast[lanes] = self._errors[lanes] = 0

    def update(self, obs: Observations, info: dict[str, Any]) -> None:
        """Note the last forecast's error, and make the next."""
        throughput = self.lanes_of(obs)["throughput_mbps"]
        self._errors[:, :-1] = self._errors[:, 1:]
        self._errors[:, -1] = np.where(self._forecast > 0, abs(self._forecast / throughput[:, -1] - 1), 0)
        self._forecast = harmonic_mean(throughput[:, -self._window :])

    def choose(self, obs: Observations) -> np.ndarray:
        """The first layout of the best plan."""
        obs = self.lanes_of(obs)
        view = self.view(obs, self._crowd_share)
        weights = mixed(view, np.array(1 / self.problem.n_tiles), self._doubt)
        offers = np.concatenate([self._pyramids.around(view), flat_offers(weights, self.problem.n_levels)], axis=1)
        rate = self._forecast / (1 + self._caution * self._errors.max(axis=1))
        rates = np.repeat(rate[:, None, None], _MPC_HORIZON, axis=1)
        return self._planner.choose(obs, offers, weights, self.tile_utility(obs), rates)
