"""Numbers that an id or a default sets, told apart from those that a user gives. This module loads no Numba.

Gymnasium hands an env its id's arguments mixed with the user's. But where one argument takes the place of another, as
`power_dbm` does of `snr_db`, a user's value is an error while an id's must give way.
"""

from typing import TypeVar, cast

from rsma_gym.core import InputError
from rsma_gym.core.settings import Settings

Number = TypeVar("Number", int, float)


class _PresetInt(int):
    pass


class _PresetFloat(float):
    pass


def preset(value: Number) -> Number:
    """The same number, marked as one that the user did not give."""
    return cast(Number, _PresetInt(value) if isinstance(value, int) else _PresetFloat(value))


def is_preset(value: object) -> bool:
    """Whether `preset` has marked the value."""
    return isinstance(value, _PresetInt | _PresetFloat)


def displace(settings: Settings, names: str, by: str) -> None:
    """The argument `by` takes the place of those in `names`, so refuse any of them that the user gave."""
    for name in names.split():
        value = getattr(settings, name)
        if value is not None and not is_preset(value):
            raise InputError(
                f"{name}={value!r} has no effect beside {by}, which takes its place; leave one of them out"
            )
