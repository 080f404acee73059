"""What the quality-ladder agents share."""

from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_gym.core import checks
from rsma_gym.ladder.problem import LadderProblem

_CROWD_SHARES = {"predicted": 0.0, "crowd": 1.0}

Observations = dict[str, np.ndarray]
"""The arrays of an observation. After `lanes_of`, they lead with the lane."""


def crowd_share(view: float | str) -> float:
    """An agent's argument `view` as the share of `crowd` in it. The rest is `predicted`."""
    if isinstance(view, str):
        return _CROWD_SHARES[checks.choice("view", view, _CROWD_SHARES)]
    return checks.number("view", view, 0, 1)


def mixed(first: np.ndarray, second: np.ndarray, share: float) -> np.ndarray:
    """`share` of the second, and the rest of the first."""
    return (1 - share) * first + share * second


class LadderAgent(BatchAgent):
    """Keeps the `utility` (lanes, levels) of the video that each lane plays."""

    kind = "ladder"
    problem: LadderProblem

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None = None) -> None:
        super().__init__(env, seed)
        self.utility = np.zeros((self.n_lanes, self.problem.n_levels))

    def start(self, lanes: np.ndarray, obs: Observations, info: dict[str, Any]) -> None:
        """Take the utilities from the reset's info. Under `uniform_info` it has none, and the mean ones stand in."""
        self.utility[lanes] = np.broadcast_to(info.get("utility", self.problem.utility), self.utility.shape)[lanes]

    def tile_utility(self, obs: Observations) -> np.ndarray:
        """The utilities (lanes, tiles, levels) in the coming segment."""
        if "utility" in obs:
            return self.by_tile(obs["utility"])
        return np.repeat(self.utility[:, None], self.problem.n_tiles, axis=1)

    def view(self, obs: Observations, share: float) -> np.ndarray:
        """Weights (lanes, tiles) with this share of `crowd`, and the rest of `predicted`."""
        return self.by_tile(mixed(obs["predicted"], obs["crowd"], share))

    def by_tile(self, array: np.ndarray) -> np.ndarray:
        """An observed array (lanes, rows, columns, ...) as float64 (lanes, tiles, ...)."""
        return array.reshape(self.n_lanes, self.problem.n_tiles, *array.shape[3:]).astype(np.float64)


class RandomLevels(LadderAgent):
    """Draws each tile's level evenly."""

    def choose(self, obs: Observations) -> np.ndarray:
        """Random levels."""
        problem = self.problem
        return np.array([rng.integers(problem.n_levels, size=problem.n_tiles) for rng in self.streams.generators])
