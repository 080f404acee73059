"""The base of the precoder-sensing agents."""

from typing import Any

import numpy as np

import rsma_gym
from rsma_agents.core.agent import BatchAgent
from rsma_agents.core.suite import NotApplicableError
from rsma_gym.core import InputError
from rsma_gym.precoding import ChannelAccess, PrecodingProblem


class SensingAgent(BatchAgent):
    """An agent that picks the precoders to sense."""

    kind = "precoding"
    reads_observations = False
    problem: PrecodingProblem

    def sweep(self, info: dict[str, Any], key: str, lane: int) -> np.ndarray | None:
        """A lane's reports of the whole codebook in a reset's `info`, or None if the env has no initial sweep."""
        if not self.problem.initial_sweep:
            return None
        if key not in info:
            raise InputError(f"the info has no {key}; give agent.reset() what env.reset() returned")
        return self.lanes_of(info[key])[lane]


def channel_access(env: rsma_gym.AnyEnv, name: str) -> ChannelAccess:
    """`rsma_gym.privileged(env)` for the reference `name`, unless the channels are not all that sets the rates."""
    if isinstance(env, rsma_gym.Seat) and env.n_players > 1:
        raise NotApplicableError(
            f"{name} cannot know the other cells' interference, which depends on their choices; use prior instead"
        )
    return rsma_gym.privileged(env)
