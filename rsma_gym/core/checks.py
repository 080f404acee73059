"""Checks of users' arguments. Each returns the clean value, or says what arrived and what was expected."""

import difflib
import inspect
import math
import numbers
import pkgutil
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

MEMORY_LIMIT_BYTES = 4 * 2**30


class InputError(ValueError):
    """What was given cannot be used, and the message says what to do. The command prints it without a traceback."""


class MissingExtraError(ImportError, InputError):
    """An optional dependency is not installed, and the message says how to install it."""


class UnknownArgumentError(TypeError, InputError):
    """A `TypeError` by Python's convention, which libraries rely on, and a `ValueError` as all bad input is."""


def integer(name: str, value: Any, low: int = 1, high: float = math.inf) -> int:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or not low <= int(value) <= high:
        bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name}={value!r} is not allowed; give a whole number {bounds}")
    return int(value)


def number(name: str, value: Any, low: float = -math.inf, high: float = math.inf) -> float:
    """A finite number in [low, high]."""
    if not _is_finite(value) or not low <= value <= high:
        bounds = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" * (low > -math.inf)
        raise InputError(f"{name}={value!r} is not allowed; give a finite number{bounds}")
    return float(value)


def positive(name: str, value: Any) -> float:
    if not _is_finite(value) or value <= 0:
        raise InputError(f"{name}={value!r} is not allowed; give a finite number above 0")
    return float(value)


def _is_finite(value: Any) -> bool:
    """Whether `value` is a number that a float can hold, which NaN, infinity and a huge whole number are not."""
    if isinstance(value, int):
        return not isinstance(value, bool) and abs(value) <= sys.float_info.max
    return isinstance(value, numbers.Real) and math.isfinite(value)


def flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{name}={value!r} is not allowed; give True or False")
    return bool(value)


def sequence(name: str, value: Any, length: int, meaning: str) -> tuple[Any, ...]:
    items = value.tolist() if isinstance(value, np.ndarray) else value
    if not isinstance(items, list | tuple) or len(items) != length:
        raise InputError(f"{name}={value!r} is not allowed; give {length} values, {meaning}")
    return tuple(items)


def choice(name: str, value: Any, options: Iterable[T]) -> T:
    options = list(options)
    if not isinstance(value, str | None) or value not in options:
        raise InputError(f"{name}={value!r} is not known; {suggestion(value, options)}")
    return options[options.index(value)]


def suggestion(value: Any, options: Iterable[Any]) -> str:
    """The remedy for an unknown name."""
    names = [str(option) for option in options]
    close = difflib.get_close_matches(str(value), names, n=1)
    listing = f"choose from {', '.join(names)}" if names else "there are none"
    return f"did you mean {close[0]!r}? Otherwise {listing}" if close else listing


def keywords(target: Callable[..., Any], given: Mapping[str, Any], owner: str, reserved: Iterable[str] = ()) -> None:
    """Refuse the keyword arguments that `target` does not take."""
    parameters = inspect.signature(target).parameters
    known = [name for name in parameters if name not in reserved]
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    for name in given:
        if name in reserved or (name not in known and not takes_any):
            raise UnknownArgumentError(
                f"{owner} got an unexpected keyword argument {name!r}; {suggestion(name, known)}"
            )


def options(given: Mapping[str, Any] | None, known: Collection[str]) -> None:
    """The options of a reset. An unknown one is refused, since a misspelt one would play another episode."""
    for name in given or {}:
        if name not in known:
            raise InputError(f"reset() has no option {name!r}; {suggestion(name, known)}")


def fits_in_memory(what: str, n_bytes: float, remedy: str) -> None:
    if n_bytes > MEMORY_LIMIT_BYTES:
        size = f"{n_bytes / 2**30:,.1f} GiB" if n_bytes < 2**64 else "more memory than there is"
        raise InputError(f"{what} would take {size}, over the limit of {MEMORY_LIMIT_BYTES // 2**30} GiB; {remedy}")


def importable(what: str, path: str) -> Callable[..., Any]:
    """The callable that `module:name` names."""
    try:
        target = pkgutil.resolve_name(path)
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(
            f"{what} {path!r} cannot be loaded ({error}); give module:name, with the module on Python's path"
        ) from error
    if not callable(target):
        raise InputError(f"{what} {path!r} is not callable; name a class or a function")
    return target
