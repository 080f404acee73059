"""The base of agents that may learn to forecast the channel."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from rsma_agents.core.agent import BatchAgent
from rsma_agents.core.suite import NotApplicableError
from rsma_gym import AnyEnv
from rsma_gym.core import InputError
from rsma_gym.radio.forecast.forecaster import wanted_forecaster

Observation = dict[str, np.ndarray]
Info = dict[str, np.ndarray]


class Forecasting(BatchAgent):
    """Shows every estimate to its `forecaster`, which is None unless `problem.wants_forecast(forecast)`."""

    def __init__(self, env: AnyEnv, seed: int | None = None, forecast: bool | None = None) -> None:
        super().__init__(env, seed)
        with refusing():
            self.forecaster = wanted_forecaster(self.problem, self.n_lanes, forecast)

    def start(self, lanes: np.ndarray, obs: Observation, info: Info) -> None:
        if self.forecaster:
            self.forecaster.start(lanes, self.lanes_of(obs))

    def update(self, obs: Observation, info: Info) -> None:
        if self.forecaster:
            self.forecaster.update(np.arange(self.n_lanes), self.lanes_of(obs))


@contextmanager
def refusing() -> Iterator[None]:
    """Turn an `InputError` into "does not apply", so that default lists leave out an agent that would not fit."""
    try:
        yield
    except InputError as error:
        raise NotApplicableError(str(error)) from None
