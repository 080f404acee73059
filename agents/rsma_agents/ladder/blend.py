"""`blend`, and the reference that shares its planner."""

from abc import abstractmethod
from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.ladder.base import LadderAgent, Observations, crowd_share
from rsma_agents.ladder.belief import ViewBelief
from rsma_agents.ladder.forecast import LinkForecast
from rsma_agents.ladder.lookahead import LookAhead
from rsma_agents.ladder.offers import flat_offers, priced_offers
from rsma_gym.core import checks

_BUFFER_VALUE = 0.2  # about what the time of one more segment buys in quality
_VIEW_NOISE = 1.0  # what not knowing the view adds to the planner's `Terms`


class RewardPlanner(LadderAgent):
    """Plans the reward itself on the weights that a subclass expects.

    For each of a range of prices per bit, it lays out the levels with the most expected quality, less spatial
    variation, less price. It then picks among those offers by their reward over the next segments, with the stalls
    that they risk. `link_spread` is the standard deviation that it allows for in the log of the throughput.
    """

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None, link_spread: float, view_noise: float) -> None:
        super().__init__(env, seed)
        problem = self.problem
        self._link = LinkForecast(self.n_lanes, problem.rtt_s, checks.number("link_spread", link_spread, 0, 5))
        self._planner = LookAhead(problem, self.n_lanes, _BUFFER_VALUE, view_noise)

    @abstractmethod
    def expected_weights(self, obs: Observations) -> np.ndarray:
        """The weights (lanes, tiles) of the coming segment, as float64."""

    def start(self, lanes: np.ndarray, obs: Observations, info: dict[str, Any]) -> None:
        """Forget the link."""
        super().start(lanes, obs, info)
        self._link.start(lanes)
        self._planner.start(lanes)

    def update(self, obs: Observations, info: dict[str, Any]) -> None:
        """Learn from the download."""
        self._link.learn(info["megabits"], info["download_s"])

    def choose(self, obs: Observations) -> np.ndarray:
        """The best offer."""
        obs = self.lanes_of(obs)
        problem, weights, utility = self.problem, self.expected_weights(obs), self.tile_utility(obs)
        priced = priced_offers(weights, self.by_tile(obs["sizes_mbit"]), utility, problem.variation_penalty)
        offers = np.concatenate([flat_offers(weights, problem.n_levels), priced], axis=1)
        return self._planner.choose(obs, offers, weights, utility, self._link.outcomes())


class Blend(RewardPlanner):
    """Plans the reward on a mixture of the viewer's motion, their habit and the crowd. `ViewBelief` has the shares."""

    def __init__(
        self,
        env: rsma_gym.AnyEnv,
        seed: int | None = None,
        link_spread: float = 0.2,
        view: float | str = 0.5,
        habit: float = 0.2,
        blur: float = 0.3,
    ) -> None:
        super().__init__(env, seed, link_spread, _VIEW_NOISE)
        shares = crowd_share(view), checks.number("habit", habit, 0, 1), checks.number("blur", blur, 0, 1)
        self.belief = ViewBelief(self.problem, self.n_lanes, *shares)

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

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None = None, link_spread: float = 0.2) -> None:
        super().__init__(env, seed, link_spread, view_noise=0.0)
        self._access = rsma_gym.privileged(env)

    def expected_weights(self, obs: Observations) -> np.ndarray:
        """The true ones."""
        return self.by_tile(self._access.true_weights())
