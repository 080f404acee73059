"""Estimates, forecasts and the optimiser, put together as a new family would, with no environment."""

import numpy as np
import pytest

from rsma_gym.radio.belief import EstimateModel
from rsma_gym.radio.channels.base import Cell, from_planes
from rsma_gym.radio.channels.fading import Fading
from rsma_gym.radio.estimation import Estimator
from rsma_gym.radio.forecast.forecaster import Forecaster
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer.search import Optimizer


def test_a_lone_user_who_is_known_exactly_gets_the_matched_beam():
    model = EstimateModel(
        n_antennas=3,
        n_users=1,
        array_shape=None,
        gain_spread_db=0,
        csi_error=0,
        csi_delay=0,
        history=1,
        delay_correlation=1,
    )
    lanes, playback = np.arange(1), Fading(Cell(1, 3, double=True)).play(1)
    estimator, forecaster = Estimator(model, playback), Forecaster(model, 1)
    playback.start(lanes, [0], None)
    estimator.start(lanes, [0])
    obs = {"estimates": estimator.shown, "mean_gains": estimator.shown_gains}
    forecaster.start(lanes, obs)
    precoder = Optimizer(Objective(), 100.0, "sdma", "direct", 1, 30).solve(forecaster.belief(obs), None)[0]
    channel = from_planes(playback.planes)[0, 0]
    assert abs(channel @ precoder[:, 1]) == pytest.approx(10 * np.linalg.norm(channel))
