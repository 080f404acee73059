"""Paths that a user brings: the direct links and the two hops, as arrays or in a file."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.core.recorded import Recorded
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.radio import layout
from rsma_gym.radio.beams import squared
from rsma_gym.radio.channels.building import played_slots
from rsma_gym.radio.channels.recorded import draw_start, slot_marks
from rsma_gym.radio.presets import is_preset
from rsma_gym.surface.paths import cascade, to_planes
from rsma_gym.surface.settings import AXES, SurfaceSettings

_LINKS = {"direct": ("user", "antenna"), "to_surface": ("element", "antenna"), "from_surface": ("user", "element")}
"""Each array's name, with its axes after the slot."""
_ENTRIES_AT_ONCE = 2**20


class Links(NamedTuple):
    """Complex arrays, each with the slot first and then the axes in `_LINKS`."""

    direct: np.ndarray
    to_surface: np.ndarray
    from_surface: np.ndarray

    def paths(self, slots: np.ndarray | slice) -> np.ndarray:
        """The paths (slots, K, 1 + N, L) of some slots."""
        return cascade(*(link[slots] for link in self))


class OwnChannel:
    """The part of a user's arrays that is played, over the noise's amplitude. Its users and elements are the first."""

    def __init__(self, settings: SurfaceSettings, noise_power: float) -> None:
        direct, to_surface, from_surface = _read(settings)
        n_slots, users, _ = direct.shape
        is_asked = settings.n_users is not None and not is_preset(settings.n_users)
        n_users = checks.integer("n_users", settings.n_users, 1, users) if is_asked else users
        n_elements = to_surface.shape[1]
        if settings.n_elements is not None:
            n_elements = checks.integer("n_elements", settings.n_elements, 0, n_elements)
        slots, scale = played_slots(settings, settings.channel_slots, n_slots), 1 / math.sqrt(noise_power)
        self.links = Links(
            direct=scale * direct[slots, :n_users].astype(complex),
            to_surface=to_surface[slots, :n_elements].astype(complex),
            from_surface=scale * from_surface[slots, :n_users, :n_elements].astype(complex),
        )
        self.marks = slot_marks(np.concatenate([direct[slots].mT, from_surface[slots].mT], axis=1))
        is_endless = checks.flag("channel_loop", settings.channel_loop) or n_slots == 1
        self.horizon = None if is_endless else len(self.marks)
        file = layout.file_of(settings.channel)
        self.name = "array" if file is None else file.name
        self.files: tuple[Path, ...] = () if file is None else (file,)
        self.mean_gains, self.steady_shares = _gains_and_shares(self.links)


def _gains_and_shares(links: Links) -> tuple[np.ndarray, np.ndarray]:
    """The mean gains (K, 2) of the direct path and of any other, and the share (2,) of them that the mean path has."""
    n_slots, first = len(links.direct), links.paths(slice(1))
    total, power = np.zeros_like(first[0]), np.zeros(first.shape[1:])
    size = max(_ENTRIES_AT_ONCE // first.size, 1)
    for start in range(0, n_slots, size):
        paths = links.paths(slice(start, start + size))
        total += paths.sum(axis=0)
        power += squared(paths).sum(axis=0)
    gains, steady = _by_kind(power / n_slots), _by_kind(squared(total / n_slots))
    shares = steady.sum(axis=0) / np.maximum(gains.sum(axis=0), np.finfo(float).tiny)
    return gains, shares.clip(max=1)


def _by_kind(powers: np.ndarray) -> np.ndarray:
    """The means (K, 2) of powers (K, 1 + N, L): over the direct path, and over the others."""
    by_path = powers.mean(axis=2)
    return np.column_stack([by_path[:, 0], by_path[:, 1:].sum(axis=1) / max(by_path.shape[1] - 1, 1)])


def _read(settings: SurfaceSettings) -> Links:
    """The three arrays with their axes in our order, and with the same number of slots."""
    order = [name.strip().lower() for name in str(settings.channel_axes).split(",")]
    if sorted(order) != sorted(AXES.split(",")):
        raise InputError(
            f"channel_axes={settings.channel_axes!r} is not allowed; name slot, user, element and antenna once each, "
            f"in the order that your arrays have them, as in {AXES!r}"
        )
    given = _arrays(settings)
    arrays = {name: _in_our_order(name, array, order) for name, array in given.items()}
    sizes: dict[str, set[int]] = {axis: set() for axis in order}
    for name, array in arrays.items():
        for axis, size in zip(("slot", *_LINKS[name]), array.shape, strict=True):
            sizes[axis].add(size)
    n_slots = max(sizes["slot"])
    sizes["slot"] -= {1}
    if differing := [axis for axis, found in sizes.items() if len(found) > 1]:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in given.items())
        raise InputError(
            f"the channel's arrays {shapes} disagree on the number of {differing[0]}s, if their axes are in the order "
            f"{','.join(order)!r}; give their order as channel_axes, or transpose them"
        )
    links = Links(*(np.broadcast_to(array, (n_slots, *array.shape[1:])) for array in arrays.values()))
    checks.fits_in_memory("the channel", sum(16 * array.size for array in links), "give fewer slots")
    return links


def _arrays(settings: SurfaceSettings) -> dict[str, np.ndarray]:
    source = settings.channel
    if isinstance(source, Mapping) and set(source) == set(_LINKS):
        settings.refuse("channel_key", "on a dict of arrays")
        return {name: layout.finite(f"channel[{name!r}]", np.asarray(source[name])) for name in _LINKS}
    if layout.file_of(source) is None:
        arrived = (
            f"a dict with {', '.join(map(repr, source))}" if isinstance(source, Mapping) else type(source).__name__
        )
        arrived = repr(source) if isinstance(source, str) else arrived
        raise InputError(f"channel is {arrived}; give a file, or a dict with the arrays {', '.join(_LINKS)}")
    keys = [key.strip() for key in str(settings.channel_key).split(",")]
    if len(keys) != len(_LINKS):
        raise InputError(
            f"channel_key={settings.channel_key!r} is not allowed; name the three arrays in {source} that are "
            f"{', '.join(_LINKS)}, as in channel_key='Hd,G,Hr'"
        )
    arrays = {name: layout.load("channel", source, key) for name, key in zip(_LINKS, keys, strict=True)}
    for key, array in zip(keys, arrays.values(), strict=True):
        if array.dtype.kind != "c" and array.any():
            raise InputError(
                f"{source}: {key!r} is real-valued, so its imaginary part is probably elsewhere; "
                "save it as complex numbers"
            )
    return arrays


def _in_our_order(name: str, array: np.ndarray, order: Sequence[str]) -> np.ndarray:
    """One array with the slot first, which has the length 1 if the array has no such axis."""
    ours = "slot", *_LINKS[name]
    theirs = [axis for axis in order if axis in ours]
    if array.ndim not in (2, 3):
        raise InputError(
            f"the channel's array {name} has shape {array.shape}; give it the axes ({', '.join(theirs)}), where the "
            "slot may be left out"
        )
    whole = array if array.ndim == 3 else np.expand_dims(array, theirs.index("slot"))
    return whole.transpose([theirs.index(axis) for axis in ours])


class OwnPaths:
    """Plays an `OwnChannel` in a batch of episodes, each from a seeded start."""

    def __init__(self, channel: OwnChannel, n_lanes: int) -> None:
        self._channel, self._streams = channel, Streams(n_lanes, Purpose.CHANNEL)
        self._slot = np.zeros(n_lanes, np.int64)
        self._played = Recorded(channel.marks, n_lanes)
        self.planes = to_planes(channel.links.paths(self._slot))
        """The coming slot's paths, over the noise's amplitude."""
        self.mean_gains = np.tile(channel.mean_gains, (n_lanes, 1, 1))
        self.recorded = {"channel slot": self._played}

    def start(self, lanes: np.ndarray, seeds: Sequence[int | None], n_steps: int | None) -> np.ndarray:
        """Start episodes of at most `n_steps` steps. Returns the steps that each has paths for."""
        n_slots, steps = len(self._channel.marks), np.zeros(len(lanes), np.int64)
        self._streams.seed(lanes, seeds)
        for place, lane in enumerate(lanes):
            first, steps[place] = draw_start(self._streams.generators[lane], n_slots, self._channel.horizon, n_steps)
            self._slot[lane], self._played.first[lane] = first - 1, first
        self._played.count[lanes] = np.minimum(steps, n_steps or n_slots)
        self.advance(lanes)
        return steps

    def advance(self, lanes: np.ndarray) -> None:
        """Move on by one slot."""
        self._slot[lanes] = (self._slot[lanes] + 1) % len(self._channel.marks)
        self.planes[lanes] = to_planes(self._channel.links.paths(self._slot[lanes]))

    def describe(self, lane: int) -> dict[str, str]:
        """The recording that the lane plays."""
        return {"channel": self._channel.name}
