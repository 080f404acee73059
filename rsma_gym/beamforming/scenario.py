"""From the beamforming arguments to a problem and a channel model."""

import numpy as np
from gymnasium import spaces

from rsma_gym.beamforming.family import FAMILY
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.beamforming.settings import BeamformingSettings
from rsma_gym.core import checks
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.channels.building import build_channel
from rsma_gym.radio.objectives import build_objective
from rsma_gym.radio.settings import power_at

_DEFAULT_ANTENNAS = 4
_MOST_SLOTS_BACK = 1000  # every reset plays them
_MOST_SPREAD_DB = 100.0


def build(settings: BeamformingSettings) -> tuple[BeamformingProblem, Channel]:
    """Check the arguments, and return what agents may know with what they may not."""
    max_power = power_at(settings.snr_db)
    csi_error = checks.number("csi_error", settings.csi_error, 0, 1)
    if settings.csi_error_exponent is not None:
        csi_error = max(max_power, 1.0) ** -checks.number("csi_error_exponent", settings.csi_error_exponent, 0)
        # The error that an id sets cannot be left out, and so gives way.
        if settings.csi_error not in [csi_error, *(each.kwargs.get("csi_error") for each in FAMILY.ids.values())]:
            settings.refuse("csi_error", "beside csi_error_exponent, which sets it")
    delay = checks.integer("csi_delay", settings.csi_delay, 0, _MOST_SLOTS_BACK)
    history = checks.integer("history", settings.history, 1, _MOST_SLOTS_BACK)
    spread_db = checks.number("gain_spread_db", settings.gain_spread_db, 0, _MOST_SPREAD_DB)
    objective = build_objective(settings)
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
        csi_error=csi_error,
        csi_delay=delay,
        history=history,
        delay_correlation=channel.correlation(delay) if delay else 1.0,
        objective=objective,
    )
    return problem, channel


def lane_bytes(channel: Channel, lead_in: int) -> int:
    """About what one episode takes: its channel, its estimates with their spaces, and its gains."""
    n_users, n_antennas = channel.n_users, channel.n_antennas
    return channel.lane_bytes() + 64 * (lead_in + 2) * (n_users + 1) * n_antennas + 8 * n_users**2 + 2000
