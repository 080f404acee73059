"""From the beamforming arguments to a problem and a channel model."""

import numpy as np
from gymnasium import spaces

from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.beamforming.settings import BeamformingSettings
from rsma_gym.radio.channels.base import Channel
from rsma_gym.radio.downlink import build_downlink
from rsma_gym.radio.objectives import build_reward


def build(settings: BeamformingSettings) -> tuple[BeamformingProblem, Channel]:
    """Check the arguments, and return what agents may know with what they may not."""
    downlink = build_downlink(settings)
    channel = downlink.channel
    problem = BeamformingProblem(
        observation_space=spaces.Dict(downlink.observed),
        action_space=spaces.Box(-1, 1, (channel.n_antennas, channel.n_users + 1, 2), np.float32),
        horizon=channel.horizon,
        max_power=downlink.max_power,
        objective=build_reward(settings, channel.n_users),
        **vars(downlink.model),
    )
    return problem, channel
