"""From the arguments to a channel of which the base station sees estimates, and to what it knows of those."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rsma_gym.core import checks
from rsma_gym.radio.belief import EstimateModel
from rsma_gym.radio.channels.attenuation import GainSpread
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.channels.building import DEFAULT_USERS, build_channel
from rsma_gym.radio.settings import EstimateSettings, for_each_user, power_at

_DEFAULT_ANTENNAS = 4
_MOST_SLOTS_BACK = 1000  # every reset plays them
_MOST_SPREAD_DB = 100.0


class Downlink(NamedTuple):
    """Agents may know all of it but the channel."""

    channel: Channel
    model: EstimateModel
    max_power: float
    observed: dict[str, spaces.Space[np.ndarray]]
    """The spaces of `estimates` and `mean_gains`."""


def build_downlink(
    settings: EstimateSettings, preset_errors: Collection[object], default_users: int = DEFAULT_USERS
) -> Downlink:
    """Check the arguments. `preset_errors` are the values of `csi_error` that the family's ids set."""
    max_power = power_at(settings.snr_db)
    delay = checks.integer("csi_delay", settings.csi_delay, 0, _MOST_SLOTS_BACK)
    history = checks.integer("history", settings.history, 1, _MOST_SLOTS_BACK)
    spread_db = checks.number("gain_spread_db", settings.gain_spread_db, 0, _MOST_SPREAD_DB)
    lead_in = delay + history - 1
    channel = build_channel(
        settings,
        default_antennas=_DEFAULT_ANTENNAS,
        default_users=default_users,
        power=max_power,
        double=True,
        new_users=True,
        lead_in=lead_in,
    )
    if spread_db:
        channel = GainSpread(channel, spread_db)
    n_users, n_antennas = channel.n_users, channel.n_antennas
    checks.fits_in_memory(
        f"an episode with {n_antennas} antennas and {n_users} users",
        lane_bytes(channel, lead_in),
        "lower n_antennas, n_users, csi_delay or history",
    )
    observed: dict[str, spaces.Space[np.ndarray]] = {
        "estimates": spaces.Box(-np.inf, np.inf, (history, n_users, n_antennas, 2), np.float32),
        "mean_gains": spaces.Box(0, np.inf, (n_users,), np.float32),
    }
    model = EstimateModel(
        n_antennas=n_antennas,
        n_users=n_users,
        array_shape=channel.array_shape,
        gain_spread_db=spread_db,
        csi_error=_csi_error(settings, max_power, n_users, preset_errors),
        csi_delay=delay,
        history=history,
        delay_correlation=channel.correlation(delay) if delay else 1.0,
    )
    return Downlink(channel, model, max_power, observed)


def _csi_error(
    settings: EstimateSettings, max_power: float, n_users: int, presets: Collection[object]
) -> float | tuple[float, ...]:
    given: float | tuple[float, ...]
    if isinstance(settings.csi_error, list | tuple) or np.ndim(settings.csi_error):
        given = for_each_user("csi_error", settings.csi_error, n_users, 1)
    else:
        given = checks.number("csi_error", settings.csi_error, 0, 1)
    if settings.csi_error_exponent is None:
        return given
    error = max(max_power, 1.0) ** -checks.number("csi_error_exponent", settings.csi_error_exponent, 0)
    # The error that an id sets cannot be left out, and so gives way.
    if given not in [error, *presets]:
        settings.refuse("csi_error", "beside csi_error_exponent, which sets it")
    return error


def lane_bytes(channel: Channel, lead_in: int) -> int:
    """About what one episode takes: its channel, its estimates with their spaces, and its gains."""
    n_users, n_antennas = channel.n_users, channel.n_antennas
    return channel.lane_bytes() + 64 * (lead_in + 2) * (n_users + 1) * n_antennas + 8 * n_users**2 + 2000
