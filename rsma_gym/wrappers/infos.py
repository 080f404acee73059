"""An env's info, as a transform sees it."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from rsma_gym.core.problem import Problem
from rsma_gym.core.transform import Info
from rsma_gym.registry import family_named

INTERIM = "interim"
"""The info key that marks a step which a wrapper answered itself, without playing the env."""


class OneLane(Mapping[str, Any]):
    """An info as a batch of one: a single env's, or with `lane` that part of a batch's. It copies nothing.

    The `withheld` keys are left out.
    """

    __slots__ = ("_index", "_info", "_withheld")

    def __init__(self, info: Info, lane: int | None = None, withheld: frozenset[str] = frozenset()) -> None:
        self._info, self._withheld = info, withheld
        self._index = None if lane is None else slice(lane, lane + 1)  # the index None adds an axis

    def __getitem__(self, key: str) -> Any:
        if key in self._withheld:
            raise KeyError(key)
        return np.asarray(self._info[key])[self._index]

    def __contains__(self, key: object) -> bool:
        return key in self._info and key not in self._withheld

    def __iter__(self) -> Iterator[str]:
        return (key for key in self._info if key not in self._withheld)

    def __len__(self) -> int:
        return len(self._info.keys() - self._withheld)


def withheld_keys(problem: Problem) -> frozenset[str]:
    """The info keys that tell of the future, and their masks."""
    return frozenset(mark + key for key in family_named(problem.kind).withheld for mark in ("", "_"))


def without(keys: frozenset[str], info: Info) -> Info:
    """`info` less these keys."""
    if not keys:
        return info
    visible = dict(info)  # copying all and dropping a few is quicker than picking the others
    for key in keys:
        visible.pop(key, None)
    return visible


def overlay(info: Info, other: Info, mask: np.ndarray) -> dict[str, Any]:
    """A batch's info that is `other` in the lanes of `mask` and `info` elsewhere. What a lane lacks is zero."""
    merged: dict[str, Any] = {}
    for key, value in {**info, **other}.items():
        if isinstance(value, dict):
            merged[key] = overlay(info.get(key, {}), other.get(key, {}), mask)
        else:
            by_lane = mask.reshape(-1, *[1] * (value.ndim - 1))
            merged[key] = np.where(by_lane, other.get(key, False), info.get(key, False))
    return merged


def interim_info(n_lanes: int) -> dict[str, Any]:
    """The info of a batch's step that did not reach the env."""
    marks = np.ones((3, n_lanes), bool)
    return {"true_reward": np.zeros(n_lanes), "_true_reward": marks[0], INTERIM: marks[1], f"_{INTERIM}": marks[2]}
