"""Users' own channels and codebooks, from arrays or files."""

import math
import os
from typing import Any

import numpy as np

from rsma_gym.core import checks
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams, generator
from rsma_gym.radio.fading import ENDLESS
from rsma_gym.radio.files import read_array
from rsma_gym.radio.rates import planes

_AXES = ("slot", "user", "antenna")
_MIN_SNR_DB = -30.0
_MAX_SNR_DB = 250.0  # gains must fit the float32 observation


def is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def load(argument: str, source: Any, key: str | None) -> np.ndarray:
    """The finite numeric array that `source`, an array or a file, holds."""
    if key is not None and not is_path(source):
        raise ValueError(f"{argument}_key={key!r} picks a variable in a file, but {argument} is an array; drop it")
    array = read_array(source, key, argument=argument) if is_path(source) else np.asarray(source)
    name = f"{argument} {os.fspath(source)}" if is_path(source) else argument
    if array.dtype.kind not in "iufc" or array.size == 0 or array.ndim == 0:
        raise ValueError(f"{name} has type {array.dtype} and shape {array.shape}; give a name, a file or numbers")
    checks.fits_in_memory(f"{name} of shape {array.shape}", 16 * array.size, "use a part of it")
    if not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0].tolist())
        raise ValueError(f"{name} holds {array[place]} at index {place}; every entry must be finite")
    return array


def arrange(array: np.ndarray, axes: Any) -> tuple[np.ndarray, bool]:
    """`array` as (slot, user, antenna), and whether it had a slot axis."""
    names = [str(name).strip().lower() for name in (axes.split(",") if isinstance(axes, str) else np.ravel(axes))]
    if not set(names) <= set(_AXES) or len(set(names)) < len(names) or "antenna" not in names:
        raise ValueError(
            f"channel_axes={axes!r} is not allowed; name each axis once, from slot, user and antenna "
            "(which is required), as in 'user,slot,antenna'"
        )
    # MATLAB has no vectors, and drops trailing axes of length one.
    shape = array.shape
    if array.ndim > len(names):
        array = array.squeeze()
    if array.ndim != len(names):
        raise ValueError(
            f"the channel has shape {shape}, but channel_axes={axes!r} names {len(names)} axes; name one per axis"
        )
    missing = [name for name in _AXES if name not in names]
    full = array.reshape(array.shape + (1,) * len(missing))
    return full.transpose([(names + missing).index(name) for name in _AXES]), "slot" in names


class Recording:
    """Recorded slots, played in order from a seeded start and wrapping round at the end.

    `channels` is (slot, user, antenna). Gains are computed in double precision, since a codebook designed
    for a recording may cancel interference to more digits than float32 has.
    """

    dtype = np.float64

    def __init__(
        self,
        channels: np.ndarray,
        *,
        n_users: int,
        slots: tuple[int, int],
        loop: bool,
        normalize: str | None,
        noise_power: float,
        mean_power: float,
        seed: int,
    ) -> None:
        users = np.sort(generator(seed, Purpose.USERS).permutation(channels.shape[1])[:n_users])
        chosen = channels[:, users].astype(np.complex128)
        # Measured over the whole file, so that its parts are scaled alike.
        gain = (abs(chosen) ** 2).mean(axis=(0, 2))
        if not gain.all():
            raise ValueError(
                f"user {users[gain.argmin()]} of the channel is zero throughout; remove it or change scenario_seed"
            )
        unit = {None: 1.0, "all": gain.mean(), "user": gain[:, None]}[normalize]
        self._channels = chosen[slice(*slots)] / np.sqrt(unit)
        by_user = (abs(self._channels) ** 2).mean(axis=(0, 2))
        self.mean_gain = by_user.mean()
        _check_snr(by_user * mean_power / noise_power, users)
        self._planes = planes(self._channels / math.sqrt(noise_power), np.float64)
        self.shape = self._planes.shape[1:]
        self.length = ENDLESS if loop else len(self._planes)

    def new_state(self, n_lanes: int) -> np.ndarray:
        return np.zeros(n_lanes, np.int64)

    def start(self, streams: Streams, lanes: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
        state[lanes] = [streams.generators[lane].integers(len(self._planes)) for lane in lanes]
        self.advance(streams, lanes, state, out)

    def advance(self, streams: Streams, lanes: np.ndarray, state: np.ndarray, out: np.ndarray) -> None:
        _play(self._planes, lanes, state, out)

    def sample(self, n: int, seed: int) -> np.ndarray:
        """Distinct slots (n, K, L), or all of them if there are fewer."""
        return self._channels[generator(seed, Purpose.CHANNEL_SAMPLES).permutation(len(self._channels))[:n]]


@kernel
def _play(recording: np.ndarray, lanes: np.ndarray, position: np.ndarray, out: np.ndarray) -> None:
    slots, flat_out = recording.reshape(len(recording), -1), out.reshape(len(out), -1)
    for lane in lanes:
        position[lane] = slot = (position[lane] + 1) % len(slots)
        for i in range(slots.shape[1]):
            flat_out[lane, i] = slots[slot, i]


def _check_snr(snr: np.ndarray, users: np.ndarray) -> None:
    snr_db = 10 * np.log10(np.maximum(snr, 1e-300))
    for user, level in zip(users, snr_db, strict=True):
        if not _MIN_SNR_DB <= level <= _MAX_SNR_DB:
            raise ValueError(
                f"user {user} of the channel has a mean SNR of {level:.0f} dB, outside {_MIN_SNR_DB:.0f} to "
                f"{_MAX_SNR_DB:.0f} dB; set noise_power to the file's units, or normalize='all' or 'user'"
            )
