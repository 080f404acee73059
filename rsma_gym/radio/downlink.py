"""From the arguments to a channel of which the base station sees estimates, and to what it knows of those."""

from typing import NamedTuple

import numpy as np
from gymnasium import spaces

from rsma_gym.core import checks
from rsma_gym.radio.belief import EstimateModel, ShrinkingError
from rsma_gym.radio.channels.attenuation import GainSpread
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.channels.building import DEFAULT_USERS, build_channel
from rsma_gym.radio.channels.recorded import Power
from rsma_gym.radio.places.budget import checked_budget
from rsma_gym.radio.places.settings import PLACE_ARGUMENTS
from rsma_gym.radio.presets import displace
from rsma_gym.radio.settings import EstimateSettings, one_or_each, power_at

_DEFAULT_ANTENNAS = 4
_MOST_SLOTS_BACK = 1000  # every reset plays them
_MOST_SPREAD_DB = 100.0


class Downlink(NamedTuple):
    """A channel with the model of its estimates. Agents may know all of it but the channel."""

    channel: Channel
    model: EstimateModel
    max_power: float
    observed: dict[str, spaces.Space[np.ndarray]]
    """The spaces of `estimates` and `mean_gains`."""


def build_downlink(settings: EstimateSettings, default_users: int = DEFAULT_USERS) -> Downlink:
    """The downlink that the arguments describe."""
    power = _power(settings)
    delay = checks.integer("csi_delay", settings.csi_delay, 0, _MOST_SLOTS_BACK)
    history = checks.integer("history", settings.history, 1, _MOST_SLOTS_BACK)
    spread_db = 0.0 if power.budget else checks.number("gain_spread_db", settings.gain_spread_db, 0, _MOST_SPREAD_DB)
    lead_in = delay + history - 1
    channel = build_channel(
        settings,
        default_antennas=_DEFAULT_ANTENNAS,
        default_users=default_users,
        power=power,
        double=True,
        new_users=True,
        lead_in=lead_in,
        places=settings if power.budget else None,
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
    error = _csi_error(settings, power, n_users)
    model = EstimateModel(
        n_antennas=n_antennas,
        n_users=n_users,
        array_shape=channel.array_shape,
        gain_spread_db=spread_db,
        csi_error=None if isinstance(error, ShrinkingError) else error,
        csi_delay=delay,
        history=history,
        delay_correlation=channel.correlation(delay) if delay else 1.0,
        budget=power.budget,
        placement=channel.cell.placement,
        shrinking_error=error if isinstance(error, ShrinkingError) else None,
    )
    return Downlink(channel, model, power.transmitted, observed)


def _power(settings: EstimateSettings) -> Power:
    """The most transmit power and the noise: in W under `power_dbm`, and otherwise over a noise power of 1."""
    if settings.power_dbm is None:
        settings.refuse(
            f"noise_dbm {PLACE_ARGUMENTS}", "without power_dbm, which switches on places and physical units"
        )
        return Power(power_at(settings.snr_db), 1.0, "snr_db, or power_dbm and noise_dbm,")
    displace(settings, "snr_db gain_spread_db", "power_dbm")
    budget = checked_budget(settings)
    return Power(budget.max_power, budget.noise_power, "power_dbm and noise_dbm", budget)


def _csi_error(settings: EstimateSettings, power: Power, n_users: int) -> float | tuple[float, ...] | ShrinkingError:
    """σ² for all users or for each, or the rule by which it follows from each episode's gains."""
    given = settings.csi_error
    if settings.csi_error_exponent is None:
        return one_or_each("csi_error", given, n_users, 1)
    rule = ShrinkingError(checks.number("csi_error_exponent", settings.csi_error_exponent, 0), power.transmitted)
    error = float(rule.at(1.0))
    # An env reports the error that the exponent has set, and takes back what it reports.
    if power.budget or not np.array_equal(given, error):
        displace(settings, "csi_error", "csi_error_exponent")
    return rule if power.budget else error


def settled_arguments(settings: EstimateSettings, model: EstimateModel) -> dict[str, object]:
    """The arguments that others may set or displace, as an env reports them. A displaced one is None."""
    settled = {name: getattr(model, name) for name in ("n_antennas", "n_users", "csi_error")}
    if model.budget:
        return settled | {"snr_db": None, "gain_spread_db": None}
    return settled | {"snr_db": float(settings.snr_db), "gain_spread_db": model.gain_spread_db}


def lane_bytes(channel: Channel, lead_in: int) -> int:
    """About what one episode takes: its channel, its estimates with their spaces, and its gains."""
    n_users, n_antennas = channel.n_users, channel.n_antennas
    return channel.lane_bytes() + 64 * (lead_in + 2) * (n_users + 1) * n_antennas + 8 * n_users**2 + 2000
