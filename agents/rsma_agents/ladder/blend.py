"""`blend`, and the reference that shares its planner."""

from abc import abstractmethod
from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.ladder.base import LadderAgent, Observations
from rsma_agents.ladder.belief import ViewBelief
from rsma_agents.ladder.forecast import LinkForecast
from rsma_agents.ladder.lookahead import LookAhead
from rsma_gym.core import checks
from rsma_gym.numerics.kernels import kernel

_BUFFER_VALUE = 0.2  # about what the time of one more segment buys in quality
_LEAD_COST, _QUALITY_NOISE = 0.02, 0.03  # what not knowing the view adds to the planner's `Terms`

_OFFERS = 24
_CHEAPEST = 20.0  # the lowest price of a Mbit is 1 over this many times the segment's largest size
# An offer counts this much of the variation penalty, since raising a tile also lifts the quality that the others are
# measured from. The count stays below 1, so that a higher level is never worth less.
_FLATTENING, _MOST_FLATTENING = 0.8, 0.8


class RewardPlanner(LadderAgent):
    """Plans the reward itself on the weights that a subclass expects.

    For each of a range of prices per bit, it lays out the levels with the most expected quality, less spatial
    variation, less price. It then picks among those offers by their reward over the next segments, with the stalls
    that they risk. `link_spread` is the standard deviation that it allows for in the log of the throughput.
    """

    def __init__(
        self, env: rsma_gym.AnyEnv, seed: int | None, link_spread: float, lead_cost: float, noise: float
    ) -> None:
        super().__init__(env, seed)
        problem = self.problem
        self._link = LinkForecast(self.n_lanes, problem.rtt_s, checks.number("link_spread", link_spread, 0, 5))
        buffer_value = min(_BUFFER_VALUE, problem.stall_penalty * problem.segment_s)
        self._planner = LookAhead(problem, self.n_lanes, buffer_value, lead_cost, noise)
        self._flattening = min(_FLATTENING * problem.variation_penalty, _MOST_FLATTENING)
        self._offers = np.zeros((self.n_lanes, _OFFERS, problem.n_tiles), np.int64)

    @abstractmethod
    def expected_weights(self, obs: Observations) -> np.ndarray:
        """The weights (lanes, tiles) of the coming segment, as float64."""

    def start(self, lanes: np.ndarray, obs: Observations, info: dict[str, Any]) -> None:
        """Forget the link."""
        super().start(lanes, obs, info)
        self._link.start(lanes)

    def update(self, obs: Observations, info: dict[str, Any]) -> None:
        """Learn from the download."""
        self._link.learn(info["megabits"], info["download_s"])

    def choose(self, obs: Observations) -> np.ndarray:
        """The best offer."""
        obs = self.lanes_of(obs)
        weights = self.expected_weights(obs)
        _lay_out(weights, self.by_tile(obs["sizes_mbit"]), self.utility, self._flattening, self._offers)
        return self._planner.choose(obs, self._offers, weights, self.utility, self._link.outcomes())


class Blend(RewardPlanner):
    """Learns how to mix the viewer's motion with the crowd at each lead, and plans the reward on that mixture."""

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None = None, link_spread: float = 0.4) -> None:
        super().__init__(env, seed, link_spread, _LEAD_COST, _QUALITY_NOISE)
        self.belief = ViewBelief(self.problem, self.n_lanes)

    def start(self, lanes: np.ndarray, obs: Observations, info: dict[str, Any]) -> None:
        """Forget the link and the viewer."""
        super().start(lanes, obs, info)
        self.belief.start(lanes, self.lanes_of(obs))

    def update(self, obs: Observations, info: dict[str, Any]) -> None:
        """Learn from the download, and from the pose that has become known."""
        super().update(obs, info)
        self.belief.learn(self.lanes_of(obs))

    def expected_weights(self, obs: Observations) -> np.ndarray:
        """The mixture's."""
        return self.belief.expect(obs)


class Clairvoyant(RewardPlanner):
    """`blend`'s planner on the true weights of the coming segment. It does not know the link's future."""

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None = None, link_spread: float = 0.4) -> None:
        super().__init__(env, seed, link_spread, lead_cost=0.0, noise=0.0)
        self._access = rsma_gym.privileged(env)

    def expected_weights(self, obs: Observations) -> np.ndarray:
        """The true ones."""
        return self.by_tile(self._access.true_weights())


@kernel
def _lay_out(
    weights: np.ndarray, sizes: np.ndarray, utility: np.ndarray, flattening: float, offers: np.ndarray
) -> None:
    """Fill `offers` (lanes, offers, tiles): all lowest, then the best levels at falling prices, then all highest.

    A tile takes the level with the most weight·(u − flattening·|u − q|) − price·size. The quality q is that of the
    layout before, so each price is laid out twice.
    """
    n_offers, n_tiles, n_levels = offers.shape[1], offers.shape[2], utility.shape[1]
    worth = np.empty(n_levels)
    for lane in range(len(offers)):
        smallest = largest = quality = 0.0
        for tile in range(n_tiles):
            smallest, largest = smallest + sizes[lane, tile, 0], largest + sizes[lane, tile, -1]
            offers[lane, 0, tile], offers[lane, -1, tile] = 0, n_levels - 1
        for offer in range(1, n_offers - 1):
            price = 1 / (smallest * (_CHEAPEST * largest / smallest) ** ((offer - 1) / (n_offers - 3)))
            for _ in range(2):
                for level in range(n_levels):
                    worth[level] = utility[lane, level] - flattening * abs(utility[lane, level] - quality)
                quality = 0.0
                for tile in range(n_tiles):
                    best, chosen = -np.inf, 0
                    for level in range(n_levels):
                        value = weights[lane, tile] * worth[level] - price * sizes[lane, tile, level]
                        if value > best:
                            best, chosen = value, level
                    offers[lane, offer, tile] = chosen
                    quality += weights[lane, tile] * utility[lane, chosen]
