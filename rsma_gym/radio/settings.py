"""The arguments that the radio families share."""

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.settings import Settings
from rsma_gym.radio.places.settings import PlaceSettings
from rsma_gym.radio.presets import preset

NameOrData = str | os.PathLike[str] | np.ndarray
"""A name, a file or an array."""
ChannelFunction = Callable[[np.random.Generator, int], np.ndarray]
"""`function(rng, n_slots)`, which returns one episode's complex channels (slots, users, antennas)."""
ObjectiveFunction = Callable[[np.ndarray, np.ndarray], np.ndarray]
"""`function(user_rates, power)`, which turns rates (..., K) and powers (...) into values (...)."""
_MOST_SNR_DB = 250.0  # leaves room for the path loss of a channel file that is not normalised


@dataclass(kw_only=True, eq=False)
class ChannelSettings(Settings):
    """The antennas, the users and the channel between them."""

    n_antennas: int | None = None
    """L, the base station's antennas. By default as many as `array_shape` or your own data has, and otherwise 64 for
    precoder sensing and 4 elsewhere."""
    n_users: int | None = None
    """K, the users. By default 4, or all that your own channel has if they are fewer."""
    array_shape: tuple[int, int] | None = None
    """`(rows, columns)` of a half-wavelength planar array, with the antennas numbered row by row. By default a
    generated channel has one row, and nothing is assumed of your own."""
    antenna_order: str = "rows-up"
    """How your own channel and codebook number the antennas of `array_shape`: `"rows-up"` is row by row from the
    bottom, and `"columns-down"`, as in Sionna, column by column from the top. Or `"rows-down"` or `"columns-up"`."""
    scenario_seed: int = 0
    """Fixes what stays the same in all episodes, such as a generated codebook or the places of users who stay."""
    channel: NameOrData | ChannelFunction = "rayleigh"
    """`"rayleigh"`, `"clustered"` or `"moving"`; or your own, as an array, a file, a function or `"module:name"`."""
    angular_spread_deg: float = 5.0
    """For `"clustered"` and `"moving"`: the standard deviation of the paths' angles around each user's own."""
    rician_k: float = 0.0
    """For `"rayleigh"` and `"clustered"`: the power of the line of sight over the scattered power, as a ratio."""
    slot_correlation: float = 0.0
    """For `"rayleigh"` and `"clustered"`: the correlation of the scattered part from one slot to the next."""
    speed_mps: float = 15.0
    """For `"moving"`: the users' speed."""
    carrier_ghz: float = 3.5
    """For `"moving"`: the carrier frequency, which sets the Doppler shift."""
    slot_s: float = 0.01
    """For `"moving"`: the length of a slot."""
    blockage: tuple[float, float, float] | None = None
    """`(chance, slots, loss_db)`: in each slot a clear user becomes blocked with this chance, for this many slots on
    average, and loses this many dB meanwhile. It works with any channel."""
    channel_axes: str | None = None
    """The axes of your own channel, such as `"user,slot,antenna"`. A file needs it; an array defaults to
    `"slot,user,antenna"`."""
    channel_key: str | None = None
    """The variable to read, where a file holds several. `"H_real,H_imag"` joins two."""
    channel_select: Mapping[str, int] | None = None
    """The index to take on each further axis of your own channel, such as `{"subcarrier": 0}`."""
    channel_slots: tuple[int, int | None] | None = None
    """`(start, stop)`: play only these slots of your own channel, so as to train on one part and test on another."""
    channel_loop: bool = False
    """Whether to replay your own channel when it ends. By default a short file gives a short episode."""
    normalize: str | None = None
    """`"all"` or `"user"` scales your own channel to a mean gain of 1 per antenna, over all users or for each."""


@dataclass(kw_only=True, eq=False)
class EstimateSettings(PlaceSettings, ChannelSettings):
    """The power, and the base station's estimates of the channel."""

    snr_db: float = preset(30.0)
    """P, the most power that a slot may spend, in dB over a noise power of 1."""
    gain_spread_db: float = preset(0.0)
    """In each episode, each user's mean gain is lowered by a number of dB that is uniform between 0 and this."""
    csi_error: float | Sequence[float] = preset(0.1)
    """σ², the share of the channel's variance that an estimate misses, from 0 to 1, or a list with each user's."""
    csi_error_exponent: float | None = None
    """α, for an error that shrinks as the power grows: σ² = min(1, P^−α). Give it in place of `csi_error`. With
    `power_dbm`, this P is each user's mean SNR."""
    csi_delay: int = 0
    """How many slots old the newest estimate is."""
    history: int = 1
    """How many estimates, of consecutive slots, the observation shows."""


@dataclass(kw_only=True, eq=False)
class ObjectiveSettings(Settings):
    """What a slot is worth."""

    objective: str | ObjectiveFunction = "sum-rate"
    """`"sum-rate"`, `"max-min"`, `"proportional"` or `"energy-efficiency"`; or your own, as a function or
    `"module:name"`."""
    min_rate: float | Sequence[float] = 0.0
    """The rate in bit/s/Hz that each user should get in each slot, or a list with each user's. Precoder sensing
    takes no list."""
    shortfall_penalty: float = 1.0
    """What the reward loses for each bit/s/Hz by which a user falls short of `min_rate`."""
    circuit_power: float = 1.0
    """For `"energy-efficiency"`: the power that is spent beside the transmitted power, in the same unit."""


@dataclass(kw_only=True, eq=False)
class DecodingSettings(Settings):
    """How well the users decode."""

    sic_error: float = 0.0
    """The share of the common stream's power that is left after a user removes it, from 0 to 1."""
    blocklength: int | None = None
    """n, the symbols in a codeword. By default codes are endless, and reach Shannon's rates."""
    error_probability: float = 1e-5
    """With a `blocklength`: ε, the chance that a codeword is lost, at most 0.5."""


@dataclass(kw_only=True, eq=False)
class RewardSettings(DecodingSettings, ObjectiveSettings):
    """All that turns a precoder's gains into a reward, where each stream is sent at the rate that can be decoded."""

    user_weights: Sequence[float] | None = None
    """For the sum-rate: what each user's rate counts for."""


def for_each_user(name: str, values: object, n_users: int, most: float, least: float = 0) -> tuple[float, ...]:
    """An argument that holds a number from `least` to `most` for each user."""
    given = checks.sequence(name, values, n_users, f"one number for each of the {n_users} users")
    return tuple(checks.number(f"{name}[{user}]", value, least, most) for user, value in enumerate(given))


def one_or_each(name: str, value: object, n_users: int, most: float, least: float = 0) -> float | tuple[float, ...]:
    """An argument that holds one number from `least` to `most` for all users, or a list with each user's."""
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim):
        return for_each_user(name, value, n_users, most, least)
    return checks.number(name, value, least, most)


def power_at(snr_db: float) -> float:
    """The power that is `snr_db` over a noise power of 1."""
    return 10 ** (checks.number("snr_db", snr_db, -100, _MOST_SNR_DB) / 10)
