"""Observations that say which env they came from.

SB3 saves the observation space of a model's first env, whose recipe is out of date once the model has been fine-tuned
on another. Of that other env it saves only the last observations. So these carry the recipe too, as the metadata of
their NumPy dtype, which changes no arithmetic and survives a pickle.
"""

from typing import Any

import gymnasium as gym
import numpy as np

_KEY = "rsma_gym_recipe"


class Stamp:
    """Marks observations with the recipe of `space`. Of a dict it marks one part."""

    def __init__(self, space: gym.Space[Any]) -> None:
        self._metadata = {_KEY: getattr(space, "recipe", None)}
        self._dtypes: dict[np.dtype[Any], np.dtype[Any]] = {}

    def __call__(self, obs: Any) -> Any:
        if isinstance(obs, dict):
            key = next(iter(obs))
            return obs | {key: self(obs[key])}
        if obs.dtype not in self._dtypes:
            self._dtypes[obs.dtype] = np.dtype(obs.dtype.str, metadata=self._metadata)
        return obs.view(self._dtypes[obs.dtype])


def stamped_recipe(obs: Any) -> dict[str, Any] | None:
    """The recipe that observations were marked with, if any."""
    parts = obs.values() if isinstance(obs, dict) else [obs]
    marks = [part.dtype.metadata or {} for part in parts if isinstance(part, np.ndarray)]
    return next((mark[_KEY] for mark in marks if _KEY in mark), None)
