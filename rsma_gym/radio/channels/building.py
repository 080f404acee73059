"""From the channel arguments to a channel model."""

import re
from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import numpy as np

from rsma_gym.core import InputError, checks
from rsma_gym.core.settings import Settings
from rsma_gym.numerics.randomness import Purpose, generator
from rsma_gym.radio import files, layout
from rsma_gym.radio.channels import function
from rsma_gym.radio.channels.attenuation import Placed
from rsma_gym.radio.channels.base import Cell, Channel
from rsma_gym.radio.channels.blockage import Blocked
from rsma_gym.radio.channels.fading import Fading
from rsma_gym.radio.channels.moving import Moving
from rsma_gym.radio.channels.recorded import Power, RecordedChannel, Selection, has_path
from rsma_gym.radio.geometry import Shape
from rsma_gym.radio.metrics import CHANNEL_NAMES
from rsma_gym.radio.places.placement import build_placement, fixed_positions
from rsma_gym.radio.places.settings import PLACE_ARGUMENTS, PlaceSettings
from rsma_gym.radio.presets import is_preset
from rsma_gym.radio.settings import ChannelFunction, ChannelSettings

DEFAULT_USERS = 4
_MOST_SNR = 1e25  # gains must fit a float32
# Each is beyond any radio link, and together they keep the Doppler shift finite.
_MOST_SPEED_MPS, _CARRIER_RANGE_GHZ, _SLOT_RANGE_S = 1e4, (1e-6, 1e4), (1e-9, 60)
_FADING = "rician_k slot_correlation"
_MOTION = "speed_mps carrier_ghz slot_s"
_LAYOUT = "channel_axes channel_key channel_select channel_slots channel_loop"


def build_channel(
    settings: ChannelSettings,
    *,
    default_antennas: int,
    power: Power,
    default_users: int = DEFAULT_USERS,
    double: bool = False,
    new_users: bool = False,
    lead_in: int = 0,
    codebook_sizes: tuple[int, int] | None = None,
    places: PlaceSettings | None = None,
) -> Channel:
    """The channel that the arguments describe: generated, recorded or drawn by a function, with any blockage.

    Args:
        settings: The env's arguments.
        default_antennas: L where nothing else sets it.
        power: The noise, against which the played channels are measured, and a typical transmit power.
        default_users: K where nothing else sets it, unless a given channel has fewer.
        double: Whether to play a generated channel as float64. A given one always is, since a precoder designed
            for it may cancel interference to more digits than float32 has.
        new_users: Whether each episode has users of its own, rather than the scenario's.
        lead_in: The slots that an episode uses before its first step.
        codebook_sizes: (L, K) of a given codebook, with which the channel must agree.
        places: The arguments that place a generated channel's users, where `power` has a budget in dBm.
    """
    seed = checks.integer("scenario_seed", settings.scenario_seed, 0)
    drawing = _given_function(settings.channel)
    given = _given_slots(settings, drawing, seed, lead_in)
    if places and given is not None:
        places.refuse(PLACE_ARGUMENTS, "on your own channel, which holds its own losses")
        settings.refuse("normalize", "beside power_dbm, under which your own channel counts as physical amplitudes")
    positions = fixed_positions(places) if places else None
    n_users, n_antennas, shape = _sizes(
        settings, given, drawing, default_antennas, default_users, codebook_sizes, positions
    )
    cell = Cell(n_users, n_antennas, shape, power.noise, seed, new_users, lead_in, double or given is not None)
    if given is not None:
        return _with_blockage(settings, _own(settings, cell, power, given, drawing))

    if codebook_sizes is None:
        settings.refuse("antenna_order", "without a channel or a codebook of your own")
    shape = shape or (1, n_antennas)
    if places is None or power.budget is None:
        checks.number("the transmit power / noise_power", power.transmitted / power.noise, 1 / _MOST_SNR, _MOST_SNR)
        return _with_blockage(settings, _generated(settings, replace(cell, array_shape=shape)))
    placement = build_placement(places, shape)
    placement.require_usable(power.budget)
    unit_gain = _generated(settings, replace(cell, array_shape=shape, noise_power=1.0, placement=placement))
    return Placed(_with_blockage(settings, unit_gain), placement, power.noise)


def _own(
    settings: ChannelSettings, cell: Cell, power: Power, given: np.ndarray, drawing: ChannelFunction | None
) -> Channel:
    """The channel of a user's function, or else of the `given` slots."""
    selection = Selection(cell, checks.choice("normalize", settings.normalize, [None, "all", "user"]), power)
    if drawing is not None:
        renumbered = partial(_draw_renumbered, drawing, ChannelSettings.of(settings))
        return function.FunctionChannel(renumbered, given.shape[1], selection)
    slots = played_slots(settings, settings.channel_slots, len(given))
    loop = checks.flag("channel_loop", settings.channel_loop)
    return RecordedChannel(given, selection, slots, loop, layout.file_of(settings.channel))


def agreed_size(name: str, typed: int | None, default: int, others: Mapping[str, int | None]) -> int:
    """The size that the argument `name` and the `others` that have one agree on. An id's own gives way to those."""
    if is_preset(typed) and any(others.values()):
        typed = None
    claims = {f"{name} is": typed if typed is None else checks.integer(name, typed)}
    claims |= {f"{source} has": size for source, size in others.items()}
    stated = {source: size for source, size in claims.items() if size is not None}
    if len(set(stated.values())) > 1:
        conflict = " but ".join(f"{source} {size}" for source, size in stated.items())
        raise InputError(f"{conflict} {name.removeprefix('n_')}; make them agree, or leave {name} out")
    return next(iter(stated.values()), default)


def _given_function(source: object) -> ChannelFunction | None:
    if isinstance(source, str) and re.fullmatch(r"[\w.]+:[\w.]+", source) and not source.endswith(files.SUFFIXES):
        return checks.importable("channel", source)
    return source if callable(source) else None


def _draw_renumbered(
    drawing: ChannelFunction, settings: ChannelSettings, rng: np.random.Generator, n_slots: int
) -> np.ndarray:
    return layout.renumbered(function.call(drawing, rng, n_slots), -1, settings)


def _given_slots(
    settings: ChannelSettings, drawing: ChannelFunction | None, seed: int, lead_in: int
) -> np.ndarray | None:
    """A user's channel (slot, user, antenna), if there is one. A function is called once to learn its sizes."""
    others = "an array, a file, a function or 'module:name'"
    if drawing is None and layout.is_name("channel", settings.channel, CHANNEL_NAMES, others):
        settings.refuse(f"{_LAYOUT} normalize", "on a generated channel")
        return None
    settings.refuse(f"angular_spread_deg {_FADING} {_MOTION}", "on a given channel")
    if drawing is None:
        return layout.renumbered(layout.read_channel(settings), -1, settings)
    settings.refuse(_LAYOUT, "on a channel function, which returns (slots, users, antennas)")
    return function.call(drawing, generator(seed, Purpose.CHANNEL_SAMPLES), lead_in + 1)


def _default_users(given: np.ndarray | None, drawing: ChannelFunction | None, most: int) -> int:
    """K where nothing sets it: `most`, or a given channel's users with a path if they are fewer.

    All of a function's users count, since its first few slots cannot tell who will have a path in an episode.
    """
    if given is None:
        return most
    usable = given.shape[1] if drawing is not None else int(has_path(given).sum())
    return min(most, max(usable, 1))


def _sizes(
    settings: ChannelSettings,
    given: np.ndarray | None,
    drawing: ChannelFunction | None,
    default_antennas: int,
    default_users: int,
    in_codebook: tuple[int, int] | None,
    positions: np.ndarray | None,
) -> tuple[int, int, Shape | None]:
    """K, L and the array's shape, from all the arguments and data that have a say in them."""
    shape = layout.array_shape(settings)
    _, available, in_channel = (None, None, None) if given is None else given.shape
    antennas, users = in_codebook or (None, None)
    claims = {"array_shape": shape and shape[0] * shape[1], "the codebook": antennas, "the channel": in_channel}
    n_antennas = agreed_size("n_antennas", settings.n_antennas, default_antennas, claims)
    claims = {"the codebook": users, "user_positions": None if positions is None else len(positions)}
    n_users = agreed_size("n_users", settings.n_users, _default_users(given, drawing, default_users), claims)
    if available is not None and n_users > available:
        raise InputError(f"{n_users} users are asked for but the channel has {available}; lower n_users")
    return n_users, n_antennas, shape


def _generated(settings: ChannelSettings, cell: Cell) -> Channel:
    name = settings.channel
    what = f"a {name} channel for {cell.n_antennas} antennas and {cell.n_users} users"
    n_entries = cell.n_users * cell.n_antennas ** (2 if name == "clustered" else 1)
    checks.fits_in_memory(what, 48 * n_entries, "lower n_antennas or n_users")
    spread = checks.number("angular_spread_deg", settings.angular_spread_deg, 0, 90)
    if name == "moving":
        settings.refuse(_FADING, "on channel='moving', whose speed sets its correlation")
        return Moving(
            cell,
            spread_deg=spread,
            speed_mps=checks.number("speed_mps", settings.speed_mps, 0, _MOST_SPEED_MPS),
            carrier_ghz=checks.number("carrier_ghz", settings.carrier_ghz, *_CARRIER_RANGE_GHZ),
            slot_s=checks.number("slot_s", settings.slot_s, *_SLOT_RANGE_S),
        )
    settings.refuse(_MOTION, "unless channel='moving'")
    if name == "rayleigh":
        settings.refuse("angular_spread_deg", "unless channel='clustered' or 'moving'")
    return Fading(
        cell,
        spread_deg=spread if name == "clustered" else None,
        rician_k=checks.number("rician_k", settings.rician_k, 0),
        slot_correlation=checks.number("slot_correlation", settings.slot_correlation, 0, 1),
    )


def played_slots(settings: Settings, channel_slots: object, n_slots: int) -> slice:
    """The part of a recording of `n_slots` that `channel_slots` asks for."""
    if n_slots == 1:
        settings.refuse("channel_slots channel_loop", "on a static channel, which has one slot")
    if channel_slots is None:
        return slice(None)
    start, stop = checks.sequence("channel_slots", channel_slots, 2, "(start, stop)")
    start = checks.integer("channel_slots[0]", start, 0, n_slots - 1)
    return slice(start, checks.integer("channel_slots[1]", n_slots if stop is None else stop, start + 1, n_slots))


def _with_blockage(settings: ChannelSettings, clear: Channel) -> Channel:
    if settings.blockage is None:
        return clear
    chance, slots, loss = checks.sequence("blockage", settings.blockage, 3, "(chance per slot, mean slots, loss in dB)")
    return Blocked(
        clear,
        chance=checks.number("blockage[0]", chance, 0, 1),
        mean_slots=checks.number("blockage[1]", slots, 1),
        loss_db=checks.number("blockage[2]", loss, 0),
    )
