"""Errors that gain their place in a file on the way up: first the line, then the file and its format."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from rsma_gym.core import InputError


class LayoutError(InputError):
    """The file is not laid out as its format says, so the format may be the mistake."""


class SampleError(InputError):
    """One sample is wrong. Its arguments are the sample's index and the problem."""

    def __str__(self) -> str:
        return "sample {}: {}".format(*self.args)


def require(valid: np.ndarray, problem: Callable[[int], str]) -> None:
    """Raise for the first sample that is not valid."""
    if not valid.all():
        index = int(np.argmin(valid))
        raise SampleError(index, problem(index))


def require_whole(values: np.ndarray, name: str, advice: str) -> None:
    """Raise for the first sample that is negative or has a fraction."""
    valid = (values >= 0) & (values == np.round(values))
    require(valid, lambda i: f"{name} is {values[i]:g}; expected a whole number, {advice}")


@contextmanager
def located(numbers: Sequence[int], unit: str = "line") -> Iterator[None]:
    """Report a wrong sample by its place in the file: sample i is `unit` number `numbers[i]`."""
    try:
        yield
    except SampleError as error:
        index, problem = error.args
        raise InputError(f"{unit} {numbers[index]}: {problem}") from None


@contextmanager
def among(rows: np.ndarray) -> Iterator[None]:
    """For work on some of the samples: sample i within is sample `rows[i]` without."""
    try:
        yield
    except SampleError as error:
        index, problem = error.args
        raise SampleError(int(rows[index]), problem) from None


def excerpt(value: object) -> str:
    """Quote a value briefly and on one line."""
    text = " ".join(repr(value).split())
    return text if len(text) <= 80 else text[:77] + "..."
