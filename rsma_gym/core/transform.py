"""What a family writes to get an RL wrapper. `rsma_gym.wrappers` puts it around single and vector envs."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, TypeVar

import gymnasium as gym
import numpy as np

from rsma_gym.core import InputError
from rsma_gym.core.problem import Problem

P = TypeVar("P", bound=Problem)
Info = Mapping[str, Any]
"""An env's info without the family's `withheld` keys. Each value leads with the lane, also on a single env."""
Spaces = tuple[gym.Space[Any], gym.Space[Any]]
"""The observation and action space of one lane."""


class Transform(Generic[P]):
    """Rewrites the observations, actions or rewards of a batch of episodes. Arrays lead with the lane.

    It starts with the spaces of the env beneath it, and replaces those that it changes. A reset calls `reset`, `start`
    and `observation`, and a step calls `action`, `reward`, `update` and `observation`. The calls are the same on a
    single env, on a vector env and when a saved model plays.
    """

    reads_scenario: ClassVar[bool] = True
    """Whether it uses anything of `problem` that `scenario_seed` changes. If it does, and the lanes play different
    scenarios, each lane gets a transform of its own, unless the class defines `change_scenario`."""
    fits_any_scenario: bool = False
    """Whether its observations and actions mean the same in every scenario, so that a model may be scored on any."""

    def __init__(self, problem: P, spaces: Spaces, n_lanes: int) -> None:
        self.problem, self.n_lanes = problem, n_lanes
        self.playing = np.arange(n_lanes)  # the lanes whose actions are played; any others are restarting
        self.observation_space: Any = spaces[0]
        self.action_space: Any = spaces[1]

    def require(self, observations: bool = False, actions: bool = False) -> None:
        """Refuse spaces that another wrapper has already changed."""
        name, problem = type(self).__name__, self.problem
        if (observations and self.observation_space != problem.observation_space) or (
            actions and self.action_space != problem.action_space
        ):
            raise InputError(f"{name} needs the env's own spaces; apply it before the wrapper that changed them")

    def defines(self, method: str) -> bool:
        """Whether it replaces a method of this base class. A step may leave out the calls to those that it does not."""
        return getattr(type(self), method) is not getattr(Transform, method)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None]) -> None:
        """New episodes are about to start in `lanes`, with one seed each."""

    def change_scenario(self, lane: int, problem: P) -> None:
        """From its next `start` on, the lane plays this problem. Define it to serve many scenarios in one batch."""

    def start(self, lanes: np.ndarray, obs: Any, info: Info) -> None:
        """New episodes have started in `lanes`. `obs` and `info` cover all lanes."""

    def action(self, actions: Any) -> Any:
        """The actions for the env beneath, or None if it is not to step yet."""
        return actions

    def interim_observation(self) -> Any:
        """What to show after `action` returned None."""
        raise NotImplementedError

    def reward(self, reward: np.ndarray, info: Info) -> np.ndarray:
        """The rewards to learn from. Agents are scored on the env's own."""
        return reward

    def update(self, lanes: np.ndarray, obs: Any, info: Info) -> None:
        """`lanes` have played a step. This is the place to keep what adds up over an episode."""

    def observation(self, obs: Any, info: Info) -> Any:
        """What to show, in fresh arrays. When some lanes restart, the others are asked for again."""
        return obs


def widened(space: gym.Space[Any], n: int) -> gym.spaces.Box:
    """A flat Box with `n` more entries in [0, 1]."""
    if not isinstance(space, gym.spaces.Box) or len(space.shape) != 1:
        raise InputError(f"the observation space {space} is not allowed here; flatten it first")
    zeros = np.zeros(n, np.float32)
    return gym.spaces.Box(np.append(space.low, zeros), np.append(space.high, zeros + 1))
