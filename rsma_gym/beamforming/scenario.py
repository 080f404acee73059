"""From the beamforming arguments to a problem and a channel model."""

from dataclasses import replace

import numpy as np
from gymnasium import spaces

from rsma_gym.beamforming.family import FAMILY
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.beamforming.settings import BeamformingSettings
from rsma_gym.core import InputError, checks
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.channels.building import build_channel
from rsma_gym.radio.decoding import build_decoding
from rsma_gym.radio.objectives import Objective, build_objective
from rsma_gym.radio.settings import power_at

_DEFAULT_ANTENNAS = 4
_MOST_SLOTS_BACK = 1000  # every reset plays them
_MOST_SPREAD_DB = 100.0
_MOST_WEIGHT = 1e12


def build(settings: BeamformingSettings) -> tuple[BeamformingProblem, Channel]:
    """Check the arguments, and return what agents may know with what they may not."""
    max_power = power_at(settings.snr_db)
    delay = checks.integer("csi_delay", settings.csi_delay, 0, _MOST_SLOTS_BACK)
    history = checks.integer("history", settings.history, 1, _MOST_SLOTS_BACK)
    spread_db = checks.number("gain_spread_db", settings.gain_spread_db, 0, _MOST_SPREAD_DB)
    lead_in = delay + history - 1
    channel = build_channel(
        settings, default_antennas=_DEFAULT_ANTENNAS, power=max_power, double=True, new_users=True, lead_in=lead_in
    )
    n_users, n_antennas = channel.n_users, channel.n_antennas
    checks.fits_in_memory(
        f"an episode with {n_antennas} antennas and {n_users} users",
        lane_bytes(channel, lead_in),
        "lower n_antennas, n_users, csi_delay or history",
    )
    observed = spaces.Dict(
        estimates=spaces.Box(-np.inf, np.inf, (history, n_users, n_antennas, 2), np.float32),
        mean_gains=spaces.Box(0, np.inf, (n_users,), np.float32),
    )
    problem = BeamformingProblem(
        observation_space=observed,
        action_space=spaces.Box(-1, 1, (n_antennas, n_users + 1, 2), np.float32),
        horizon=channel.horizon,
        n_antennas=n_antennas,
        n_users=n_users,
        array_shape=channel.array_shape,
        max_power=max_power,
        gain_spread_db=spread_db,
        csi_error=_csi_error(settings, max_power, n_users),
        csi_delay=delay,
        history=history,
        delay_correlation=channel.correlation(delay) if delay else 1.0,
        objective=_objective(settings, n_users),
    )
    return problem, channel


def _csi_error(settings: BeamformingSettings, max_power: float, n_users: int) -> float | tuple[float, ...]:
    given: float | tuple[float, ...]
    if isinstance(settings.csi_error, list | tuple) or np.ndim(settings.csi_error):
        given = _for_each_user("csi_error", settings.csi_error, n_users, 1)
    else:
        given = checks.number("csi_error", settings.csi_error, 0, 1)
    if settings.csi_error_exponent is None:
        return given
    error = max(max_power, 1.0) ** -checks.number("csi_error_exponent", settings.csi_error_exponent, 0)
    # The error that an id sets cannot be left out, and so gives way.
    if given not in [error, *(each.kwargs.get("csi_error") for each in FAMILY.ids.values())]:
        settings.refuse("csi_error", "beside csi_error_exponent, which sets it")
    return error


def _objective(settings: BeamformingSettings, n_users: int) -> Objective:
    objective = replace(build_objective(settings), decoding=build_decoding(settings))
    if not objective.is_sum_rate:
        settings.refuse("user_weights", f"on the {objective.label}, since weights belong to the plain sum-rate")
    if settings.user_weights is None:
        return objective
    weights = _for_each_user("user_weights", settings.user_weights, n_users, _MOST_WEIGHT)
    if not any(weights):
        raise InputError("user_weights are all 0, which leaves nothing to maximise; give some user a weight")
    return replace(objective, user_weights=weights)


def _for_each_user(name: str, values: object, n_users: int, most: float) -> tuple[float, ...]:
    given = checks.sequence(name, values, n_users, f"one number for each of the {n_users} users")
    return tuple(checks.number(f"{name}[{user}]", value, 0, most) for user, value in enumerate(given))


def lane_bytes(channel: Channel, lead_in: int) -> int:
    """About what one episode takes: its channel, its estimates with their spaces, and its gains."""
    n_users, n_antennas = channel.n_users, channel.n_antennas
    return channel.lane_bytes() + 64 * (lead_in + 2) * (n_users + 1) * n_antennas + 8 * n_users**2 + 2000
