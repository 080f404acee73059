"""What lets one formula serve a kernel's numbers and the tensors of torch, or of any library with the array API.

The operators mean the same to both. Each function here is the array API's, and in a kernel the one for numbers.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any, TypeAlias

import numpy as np
from array_api_compat import array_namespace, device, is_array_api_obj

from rsma_gym.core import InputError
from rsma_gym.numerics.kernels import in_kernels

Array: TypeAlias = Any
"""A NumPy array or a tensor; in a formula also a number. The array API has no type of its own."""
_NUMPY_TAKES = (np.ndarray, float, int, np.generic, list, tuple)


def has_tensor(*values: object) -> bool:
    """Whether any of `values` is an array of another library than NumPy."""
    for value in values:  # noqa: SIM110, as a generator would cost a small NumPy call a tenth of its time
        if not isinstance(value, _NUMPY_TAKES) and is_array_api_obj(value):
            return True
    return False


def as_array(name: str, value: object, dtype: type | None = None) -> np.ndarray:
    """A user's `value` as a NumPy array. `name` says what it is, for the error if it is no single array."""
    try:
        return np.asarray(value, dtype)
    except (ValueError, TypeError, RuntimeError, OverflowError) as error:
        raise InputError(
            f"{name} is a {type(value).__name__} that does not make one array of numbers ({error}); "
            "give a single NumPy array"
        ) from None


def as_tensors(*values: Array, complex_valued: bool = False) -> tuple[ModuleType, list[Array]]:
    """The library of the tensors among `values`, and all values as its floating tensors, of one type on one device.

    With no tensor among them, the library is NumPy.
    """
    tensors = [value for value in values if has_tensor(value)]
    if not tensors:
        return np, [as_array("an argument", value, complex if complex_valued else float) for value in values]
    xp = array_namespace(*tensors)
    dtype = xp.result_type(*tensors, xp.complex64 if complex_valued else xp.float32)
    place = device(tensors[0])
    return xp, [
        xp.astype(value, dtype, copy=False)
        if has_tensor(value)
        else xp.asarray(np.array(value), dtype=dtype, device=place)
        for value in values
    ]


def _elementwise(name: str, on_numbers: Callable[..., float]) -> Callable[..., Array]:
    def function(*values: Array) -> Array:
        xp, tensors = as_tensors(*values)
        return getattr(xp, name)(*tensors)

    return in_kernels(function, on_numbers)


minimum = _elementwise("minimum", lambda *values: min(values[0], values[1]))
maximum = _elementwise("maximum", lambda *values: max(values[0], values[1]))
log1p = _elementwise("log1p", lambda *values: math.log1p(values[0]))
