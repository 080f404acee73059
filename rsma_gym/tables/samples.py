"""What recordings over time share: immutability, checked arrays and a bounded time axis."""

import math
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.tables.errors import excerpt, require

MAX_SPAN_S = 86_400
MAX_SLOTS = 5_000_000
_HASHED_SAMPLES = 16


@dataclass(frozen=True, eq=False)
class TimeSeries:
    """An immutable value with array fields."""

    @property
    def n_bytes(self) -> int:
        """The memory that its arrays take."""
        return sum(value.nbytes for value in self._values() if isinstance(value, np.ndarray))

    def _values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, field.name) for field in fields(self))

    def _freeze(self, **arrays: np.ndarray) -> None:
        for name, array in arrays.items():
            array.flags.writeable = False
            object.__setattr__(self, name, array)

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def __reduce__(self) -> tuple[type[Self], tuple[Any, ...]]:
        # Through the constructor, since unpickled arrays are writable.
        return type(self), self._values()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, type(self)):
            return NotImplemented
        return all(map(np.array_equal, self._values(), other._values()))

    def __hash__(self) -> int:
        return hash(tuple(_some_samples(value) if isinstance(value, np.ndarray) else value for value in self._values()))


def _some_samples(array: np.ndarray) -> tuple[float, ...]:
    return tuple(array[:: -max(len(array) // _HASHED_SAMPLES, 1)].tolist())


def checked_series(**series: ArrayLike) -> list[np.ndarray]:
    """Copy each series to a finite float64 vector; all have one length of at least 1."""
    arrays = [_checked(name, values) for name, values in series.items()]
    if len({len(array) for array in arrays}) > 1:
        lengths = ", ".join(f"{name} has {len(array)}" for name, array in zip(series, arrays, strict=True))
        raise InputError(f"expected one value of each series per sample, but {lengths}")
    return arrays


def _checked(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values).astype(np.float64, casting="same_kind")
    except (TypeError, ValueError):
        raise InputError(f"{name} is {excerpt(values)}; expected real numbers") from None
    if array.ndim != 1 or not array.size:
        raise InputError(f"{name} has shape {array.shape}; expected (n,), one value per sample, n ≥ 1")
    require(np.isfinite(array), lambda i: f"{name} is {array[i]}; expected a finite number, so correct it")
    return array


def require_span(elapsed_s: np.ndarray) -> None:
    require(
        elapsed_s <= MAX_SPAN_S,
        lambda i: (
            f"{elapsed_s[i]:g} s after the start is past the limit of {MAX_SPAN_S:,} s (24 hours); "
            "check the unit of time, or split the recording"
        ),
    )


def whole_slots(span_s: float, slot_s: float) -> int:
    """How many slots fit in a span."""
    if not isinstance(slot_s, Real) or not 0 < slot_s < math.inf:
        raise InputError(f"slot_s is {excerpt(slot_s)}; expected a positive number of seconds")
    slots = float(span_s) / float(slot_s)
    if slots > MAX_SLOTS:
        raise InputError(
            f"{span_s:g} s at slot_s={slot_s} is {slots:.3g} slots, past the limit of {MAX_SLOTS:,}; "
            "use longer slots or a shorter recording"
        )
    # The margin keeps the last slot when rounding, as in Unix timestamps, leaves the span just short of it.
    return math.floor(slots + 1e-4)
