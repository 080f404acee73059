"""Telling whether a wrapper has changed the form of what an agent sees or does."""

from typing import Any

import gymnasium as gym


def fits(shown: gym.Space[Any], own: gym.Space[Any]) -> bool:
    """Whether code that was written for the space `own` can use the values of `shown`.

    They must be of one kind and shape, though their bounds may differ, and a dict may have further keys.
    """
    if isinstance(own, gym.spaces.Dict):
        return isinstance(shown, gym.spaces.Dict) and all(
            key in shown.spaces and fits(shown[key], part) for key, part in own.items()
        )
    return isinstance(shown, type(own)) and shown.shape == own.shape
