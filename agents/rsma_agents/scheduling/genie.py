"""The reference: one of our agents on the true channel. It is no proven bound."""

import numpy as np

import rsma_gym
from rsma_agents.scheduling.base import Info, Observation, SchedulingAgent
from rsma_agents.scheduling.goodput import Direct, without_modes
from rsma_agents.scheduling.rules import Index
from rsma_gym import AnyEnv
from rsma_gym.radio.belief import Belief, Forecast
from rsma_gym.scheduling.privileged import TrueChannels
from rsma_gym.scheduling.problem import SchedulingProblem


def genie(env: AnyEnv, seed: int | None = None, rate_splitting: bool = True) -> SchedulingAgent:
    """`index` where there are frames, and otherwise `direct`."""
    problem = rsma_gym.problem(env)
    has_frames = isinstance(problem, SchedulingProblem) and problem.has_frames
    return (ToldIndex if has_frames else ToldDirect)(env, seed, rate_splitting)


def _certain(truth: TrueChannels) -> Belief:
    channels = truth.channels()
    return Belief(channels, np.zeros(channels.shape[:2]))


class ToldIndex(Index):
    """`index` on the true channel. It sees no later frame."""

    name = "genie"

    def __init__(self, env: AnyEnv, seed: int | None = None, rate_splitting: bool = True, **constants: float) -> None:
        super().__init__(env, seed, rate_splitting, forecast=False, aim="frames", **constants)
        self._truth = rsma_gym.privileged(env)

    def update(self, obs: Observation, info: Info) -> None:
        """Do nothing, since the true channel needs no filter."""

    def belief(self, obs: Observation) -> Belief:
        return _certain(self._truth)


class ToldDirect(Direct):
    """`direct` on the true channel, which sends at the capacities."""

    def __init__(self, env: AnyEnv, seed: int | None = None, rate_splitting: bool = True) -> None:
        super().__init__(env, seed, rate_splitting, forecast=False)
        self._truth = rsma_gym.privileged(env)

    def knowledge(self, obs: Observation) -> Forecast:
        return without_modes(_certain(self._truth))
