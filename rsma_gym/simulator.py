"""What the environment shells need from a problem's simulator."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Protocol

import gymnasium as gym
import numpy as np

from rsma_gym.arrays import Observation

RECIPE_FORMAT = 1


class InfoTable:
    """The step info of all lanes in two arrays, so that a kernel fills it and two copies hand it out.

    `widths` gives each key's length, or None for a scalar. Keys take columns in their order: those named in
    `index_keys` in the int64 array `indices`, the others in `floats`.
    """

    def __init__(self, n_lanes: int, widths: Mapping[str, int | None], index_keys: Sequence[str] = ()) -> None:
        floats, n_floats = _columns({key: width for key, width in widths.items() if key not in index_keys})
        indices, n_indices = _columns({key: widths[key] for key in index_keys})
        self._float_places, self._index_places = list(floats.items()), list(indices.items())
        self.floats = np.zeros((n_lanes, n_floats))
        self.indices = np.zeros((n_lanes, n_indices), np.int64)

    def lane(self, lane: int) -> dict[str, Any]:
        info, row = {}, self.floats[lane].copy()
        for key, place in self._float_places:
            info[key] = row[place]
        if self._index_places:
            row = self.indices[lane].copy()
            for key, place in self._index_places:
                info[key] = row[place]
        return info

    def batch(self) -> dict[str, Any]:
        tables = (self.floats, self._float_places), (self.indices, self._index_places)
        return {key: table[:, place].copy() for table, places in tables for key, place in places}


def _columns(widths: Mapping[str, int | None]) -> tuple[dict[str, int | slice], int]:
    places: dict[str, int | slice] = {}
    used = 0
    for key, width in widths.items():
        places[key] = used if width is None else slice(used, used + width)
        used += width or 1
    return places, used


class Simulator(Protocol):
    """A batch of episodes of one problem. Arrays lead with the lane and are overwritten by every step."""

    problem: Any
    observation_space: gym.Space[Any]
    action_space: gym.Space[Any]
    reward: np.ndarray
    elapsed: np.ndarray
    length: np.ndarray  # the steps that each lane's data lasts for
    info: InfoTable

    @property
    def observation(self) -> Observation: ...

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> dict[str, Any]:
        """Start new episodes in `lanes`. Returns fresh info arrays over all lanes, zero in the others."""

    def step(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        """Advance `lanes`, or raise ValueError and change nothing. Unless `batched`, `actions` is one action."""

    def painter(self, lane: int, name: str = "") -> Any:
        """A callable that draws the lane's present state as an RGB array."""


def own_spaces(problem: Any) -> tuple[gym.Space[Any], gym.Space[Any]]:
    """An environment's observation and action spaces.

    RL libraries save the observation space with a model, so the space carries the `recipe` for running that
    model later: the scenario it belongs to and the wrappers that lie in between.
    """
    observation_space = copy.deepcopy(problem.observation_space)
    observation_space.recipe = {"format": RECIPE_FORMAT, "signatures": [problem.signature()], "wrappers": []}
    return observation_space, copy.deepcopy(problem.action_space)
