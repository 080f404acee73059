"""A precoder as an action holds it, and the gains that it gives on a lane's channels.

An action starts with the precoder as real (L, K+1, 2), in which a norm of 1 stands for the whole power. Whatever else
a family's action holds comes after that.
"""

import math
from typing import NoReturn

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core import InputError
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.rates import sense
from rsma_gym.radio.tensors import as_array

_LARGEST_NORM = 1e200  # squared; far beyond any float32 action, and far from where a gain overflows


def check_precoder(shape: tuple[int, ...], n_antennas: int, n_users: int) -> None:
    """Refuse a precoder whose last two axes are not (L, K+1)."""
    if shape[-2:] != (n_antennas, n_users + 1):
        raise InputError(
            f"a precoder of shape {shape} is not allowed; give ({n_antennas}, {n_users + 1}), "
            "with a row for each antenna, the common stream's column first (zeros for none) and one for each user"
        )


def precoder_parts(precoder: ArrayLike, n_antennas: int, n_users: int, max_power: float) -> np.ndarray:
    """A complex precoder as an action holds it: real (..., L, K+1, 2), with a norm of 1 at `max_power` or above."""
    columns = np.ascontiguousarray(as_array("the precoder", precoder, complex))
    check_precoder(columns.shape, n_antennas, n_users)
    parts = np.empty((*columns.shape, 2), np.float32)
    precoders = columns.reshape(-1, n_antennas, n_users + 1)
    store_precoders(precoders, max_power, parts.reshape(-1, 2 * n_antennas * (n_users + 1)))
    return parts


def refuse_actions(actions: np.ndarray) -> NoReturn:
    """Raise the error for actions that a kernel would not play, and name their worst entry."""
    entries = actions.ravel()
    raise InputError(f"the action holds {entries[abs(entries).argmax()]}; give finite numbers from −1 to 1")


@kernel
def store_precoders(precoders: np.ndarray, max_power: float, actions: np.ndarray) -> None:
    """Write complex precoders (lanes, L, K+1) to the start of flat actions. One above `max_power` is scaled down."""
    n_lanes, n_antennas, n_streams = precoders.shape
    for lane in range(n_lanes):
        power = 0.0
        for i in range(n_antennas):
            for stream in range(n_streams):
                power += precoders[lane, i, stream].real ** 2 + precoders[lane, i, stream].imag ** 2
        unit = math.sqrt(max(power, max_power))
        for i in range(n_antennas):
            for stream in range(n_streams):
                place, entry = 2 * (i * n_streams + stream), precoders[lane, i, stream]
                actions[lane, place], actions[lane, place + 1] = entry.real / unit, entry.imag / unit


@kernel
def load_precoders(lanes: np.ndarray, actions: np.ndarray, precoders: np.ndarray, norms: np.ndarray) -> bool:
    """Write the precoder of each lane's flat action as planes (lanes, K+1, 2, L), with its squared norm.

    Returns False if a precoder holds NaN, or is too large to be scaled down.
    """
    _, n_streams, _, n_antennas = precoders.shape
    for lane in lanes:
        norm = 0.0
        for i in range(n_antennas):
            row = 0.0
            for stream in range(n_streams):
                place = np.uint64(2 * (i * n_streams + stream))
                real, imag = actions[lane, place], actions[lane, place + np.uint64(1)]
                precoders[lane, stream, 0, i], precoders[lane, stream, 1, i] = real, imag
                row += real * real + imag * imag
            norm += row
        if not norm < _LARGEST_NORM:  # which also refuses NaN
            return False
        norms[lane] = norm
    return True


@kernel
def radiate(
    channels: np.ndarray, lane: int, precoders: np.ndarray, norm: float, max_power: float, gains: np.ndarray
) -> float:
    """Write the gains (K, K+1) of a lane's loaded precoder on its channels (K, 2, L), and return the power spent.

    A precoder whose squared `norm` is above 1 is scaled down to `max_power`.
    """
    sense(channels, lane, precoders, lane, gains)
    unit_power = max_power / max(norm, 1.0)
    for user in range(gains.shape[0]):
        for stream in range(gains.shape[1]):
            gains[user, stream] *= unit_power
    return max_power * min(norm, 1.0)
