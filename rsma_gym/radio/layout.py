"""Users' own arrays and files, checked and brought into the axes that the environments use."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.radio.files import read_array
from rsma_gym.radio.geometry import Shape
from rsma_gym.radio.settings import ChannelSettings
from rsma_gym.radio.tensors import as_array

_AXES = ("slot", "user", "antenna")
_PARTS = "complex"
_ANTENNA_ORDERS = ("rows-up", "rows-down", "columns-up", "columns-down")


def file_of(source: object) -> Path | None:
    """The file that an argument names, or None for a name or an array."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and Path(source).suffix):
        return Path(source).expanduser()
    return None


def is_name(argument: str, value: object, names: tuple[str, ...], others: str) -> bool:
    """Whether `value` is one of `names`. Other text must be a file; `others` says what else is allowed."""
    if not isinstance(value, str) or file_of(value):
        return False
    if value not in names:
        raise InputError(f"{argument}={value!r} is not known; {checks.suggestion(value, names)}, or give {others}")
    return True


def load(argument: str, source: object, key: str | None) -> np.ndarray:
    """The finite numeric array that `source`, an array or a file, holds."""
    file = file_of(source)
    if file is not None:
        return finite(f"{argument} {source}", read_array(file, key, argument=argument))
    if key is not None:
        raise InputError(f"{argument}_key={key!r} picks a variable in a file, but {argument} is an array; drop it")
    return finite(argument, as_array(argument, source))


def finite(name: str, array: np.ndarray) -> np.ndarray:
    """`array`, if it holds finite numbers and fits in memory."""
    if array.dtype.kind not in "iufc" or array.size == 0 or array.ndim == 0:
        raise InputError(f"{name} has type {array.dtype} and shape {array.shape}; expected an array of numbers")
    checks.fits_in_memory(f"{name} of shape {array.shape}", 16 * array.size, "use a part of it")
    if not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise InputError(
            f"{name} holds {array[place]} at index {place}; every entry must be finite (no NaN or infinity)"
        )
    return array


def read_channel(settings: ChannelSettings) -> np.ndarray:
    """The array or file in `settings.channel`, as (slot, user, antenna)."""
    array, file = load("channel", settings.channel, settings.channel_key), file_of(settings.channel)
    if settings.channel_axes is None and file is not None:
        raise InputError(
            f"{settings.channel} has shape {array.shape}, which cannot tell its axes; "
            "name them, as in channel_axes='user,slot,antenna'"
        )
    names = _axis_names(settings.channel_axes or ",".join(_AXES))
    # MATLAB drops trailing axes of length one. A single antenna must be asked for, as it is more likely a mistake.
    from_matlab = file is not None and file.suffix.lower() == ".mat"
    if from_matlab and ("antenna" not in names[array.ndim :] or settings.n_antennas == 1):
        array = array.reshape(array.shape + (1,) * (len(names) - array.ndim))
    array, names = _select(_one_axis_per_name(array, names), names, settings.channel_select)
    if _PARTS in names:
        array = _join_parts(array, names.index(_PARTS))
        names.remove(_PARTS)
    if file is not None and array.dtype.kind != "c":
        raise InputError(
            f"{settings.channel} holds a real-valued channel, so its imaginary part is probably elsewhere; name an "
            "axis of the two parts 'complex' in channel_axes, join two variables as in channel_key='H_real,H_imag', "
            "or save it as complex numbers"
        )
    missing = [name for name in _AXES if name not in names]
    full = array.reshape(array.shape + (1,) * len(missing))
    return full.transpose([(names + missing).index(name) for name in _AXES])


def array_shape(settings: ChannelSettings) -> Shape | None:
    """The checked `settings.array_shape`."""
    if settings.array_shape is None:
        settings.refuse("antenna_order", "without array_shape")
        return None
    rows, columns = checks.sequence("array_shape", settings.array_shape, 2, "(rows, columns)")
    return checks.integer("array_shape[0]", rows), checks.integer("array_shape[1]", columns)


def renumbered(array: np.ndarray, axis: int, settings: ChannelSettings) -> np.ndarray:
    """`array` with the antennas on `axis` brought from `settings.antenna_order` into rows from the bottom."""
    order, shape = checks.choice("antenna_order", settings.antenna_order, _ANTENNA_ORDERS), array_shape(settings)
    # Sizes that disagree are reported where they are compared.
    if order == "rows-up" or shape is None or array.shape[axis] != shape[0] * shape[1]:
        return array
    numbers = np.arange(array.shape[axis]).reshape(shape, order="F" if order.startswith("columns") else "C")
    return array.take((numbers[::-1] if order.endswith("down") else numbers).ravel(), axis)


def _axis_names(axes: str) -> list[str]:
    names = [str(name).strip().lower() for name in (axes.split(",") if isinstance(axes, str) else np.ravel(axes))]
    if len(set(names)) < len(names) or "antenna" not in names or "" in names:
        raise InputError(
            f"channel_axes={axes!r} is not allowed; name each axis once, as slot, user, antenna (which is required), "
            "complex or a name of your own, as in 'user,slot,antenna'"
        )
    return names


def _one_axis_per_name(array: np.ndarray, names: list[str]) -> np.ndarray:
    """Axes of length one need no names, since MATLAB has no vectors."""
    named = array.squeeze() if array.ndim > len(names) else array
    if named.ndim != len(names):
        raise InputError(
            f"the channel has shape {array.shape}, but channel_axes={','.join(names)!r} names {len(names)} axes; "
            "name one per axis, with 'complex' for the real and imaginary parts and any name, such as 'subcarrier', "
            "for an axis to pick from with channel_select"
        )
    return named


def _select(array: np.ndarray, names: list[str], picks: Mapping[str, int] | None) -> tuple[np.ndarray, list[str]]:
    """Take one index on each axis that the environments do not have."""
    if not isinstance(picks, Mapping | None):
        raise InputError(f"channel_select={picks!r} is not allowed; give a dict, such as {{'subcarrier': 0}}")
    chosen = {str(name).strip().lower(): index for name, index in (picks or {}).items()}
    further = [name for name in names if name not in (*_AXES, _PARTS)]
    for name in chosen.keys() - further:
        remedy = checks.suggestion(name, further)
        raise InputError(f"channel_select names {name!r}, which is not a further axis in channel_axes; {remedy}")
    indices: list[int | slice] = []
    for name, length in zip(names, array.shape, strict=True):
        if name not in further:
            indices.append(slice(None))
        elif name in chosen or length == 1:
            indices.append(checks.integer(f"channel_select[{name!r}]", chosen.get(name, 0), 0, length - 1))
        else:
            raise InputError(
                f"the channel's axis {name!r} has length {length}, and is not slot, user, antenna or complex; "
                f"rename it in channel_axes, or pick one index with channel_select={{{name!r}: 0}}"
            )
    return array[tuple(indices)], [name for name in names if name not in further]


def _join_parts(array: np.ndarray, axis: int) -> np.ndarray:
    if array.shape[axis] != 2 or array.dtype.kind == "c":
        raise InputError(
            f"the channel's axis 'complex' has length {array.shape[axis]} and type {array.dtype}; "
            "it must hold two real numbers, the real and the imaginary part, so check channel_axes"
        )
    real, imaginary = np.moveaxis(array, axis, 0)
    return real + 1j * imaginary
