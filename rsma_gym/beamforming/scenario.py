"""From the beamforming arguments to a problem and a channel model."""

from dataclasses import replace

import numpy as np
from gymnasium import spaces

from rsma_gym.beamforming.family import FAMILY
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.beamforming.settings import BeamformingSettings
from rsma_gym.core import InputError
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.decoding import build_decoding
from rsma_gym.radio.downlink import build_downlink, for_each_user
from rsma_gym.radio.objectives import Objective, build_objective

_MOST_WEIGHT = 1e12


def build(settings: BeamformingSettings) -> tuple[BeamformingProblem, Channel]:
    """Check the arguments, and return what agents may know with what they may not."""
    downlink = build_downlink(settings, [each.kwargs.get("csi_error") for each in FAMILY.ids.values()])
    channel = downlink.channel
    problem = BeamformingProblem(
        observation_space=spaces.Dict(downlink.observed),
        action_space=spaces.Box(-1, 1, (channel.n_antennas, channel.n_users + 1, 2), np.float32),
        horizon=channel.horizon,
        max_power=downlink.max_power,
        objective=_objective(settings, channel.n_users),
        **vars(downlink.model),
    )
    return problem, channel


def _objective(settings: BeamformingSettings, n_users: int) -> Objective:
    objective = replace(build_objective(settings), decoding=build_decoding(settings))
    if not objective.is_sum_rate:
        settings.refuse("user_weights", f"on the {objective.label}, since weights belong to the plain sum-rate")
    if settings.user_weights is None:
        return objective
    weights = for_each_user("user_weights", settings.user_weights, n_users, _MOST_WEIGHT)
    if not any(weights):
        raise InputError("user_weights are all 0, which leaves nothing to maximise; give some user a weight")
    return replace(objective, user_weights=weights)
