"""The base of RL wrappers that may learn to forecast the channel."""

from collections.abc import Mapping
from typing import cast

import numpy as np

from rsma_gym.core.transform import Info, P, Spaces, Transform
from rsma_gym.radio.belief import Belief, EstimateModel
from rsma_gym.radio.forecast.forecaster import wanted_forecaster


class ForecastingTransform(Transform[P]):
    """Shows every estimate to its `forecaster`, which is None unless `problem.wants_forecast(forecast)`."""

    def __init__(self, problem: P, spaces: Spaces, n_lanes: int, forecast: bool | None = None) -> None:
        super().__init__(problem, spaces, n_lanes)
        self._model = cast(EstimateModel, problem)
        self.forecaster = wanted_forecaster(self._model, n_lanes, forecast)

    def start(self, lanes: np.ndarray, obs: Mapping[str, np.ndarray], info: Info) -> None:
        if self.forecaster:
            self.forecaster.start(lanes, obs)

    def update(self, lanes: np.ndarray, obs: Mapping[str, np.ndarray], info: Info) -> None:
        if self.forecaster:
            self.forecaster.update(lanes, obs)

    def belief(self, obs: Mapping[str, np.ndarray]) -> Belief:
        """The forecast, or without one the newest estimate's rule."""
        return (self.forecaster or self._model).belief(obs)
