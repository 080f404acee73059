"""The references' access to the channels."""

from typing import Any

import rsma_gym
from rsma_agents.core.suite import NotApplicableError
from rsma_gym.precoding import ChannelAccess


def channel_access(env: Any, name: str) -> ChannelAccess:
    """`rsma_gym.privileged(env)` for the reference `name`, unless the channels are not all that sets the rates."""
    if isinstance(env, rsma_gym.Seat) and env.n_players > 1:
        raise NotApplicableError(
            f"{name} cannot know the other cells' interference, which depends on their choices; use prior instead"
        )
    return rsma_gym.privileged(env)
