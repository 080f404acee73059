"""A batch of beamforming episodes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.beamforming import scenario
from rsma_gym.beamforming.privileged import TrueChannels
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.beamforming.settings import BeamformingSettings
from rsma_gym.core import checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.simulator import LaneFinder, Simulator
from rsma_gym.radio.downlink import lane_bytes, settled_arguments
from rsma_gym.radio.estimation import Estimator
from rsma_gym.radio.forecast.kalman import FadingLaw
from rsma_gym.radio.transmission import Transmitter, rate_info


class BeamformingSimulator(Simulator[BeamformingProblem]):
    """Hidden state: the coming slot's channels, the channel model's memory, and the estimates still on their way."""

    settings_class = BeamformingSettings
    painter_class = "rsma_gym.beamforming.drawing:Painter"

    def __init__(self, n_lanes: int, settings: BeamformingSettings) -> None:
        problem, self._channel = scenario.build(settings)
        per_lane = lane_bytes(self._channel, self._channel.cell.lead_in)
        checks.fits_in_memory(f"{n_lanes} lanes", n_lanes * per_lane, "lower num_envs")
        self._playback = self._channel.play(n_lanes)
        super().__init__(n_lanes, settings, problem, rate_info(n_lanes, problem.n_users), self._playback.recorded)
        self.arguments |= settled_arguments(settings, problem)

        self._estimator = estimator = Estimator(problem, self._playback)
        self.observation = {"estimates": estimator.shown, "mean_gains": estimator.shown_gains}
        self.actions = np.zeros((n_lanes, *problem.action_space.shape))
        self._transmitter = Transmitter(self, problem.objective, problem.max_power, self.actions, self._playback.planes)

    def reset(
        self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, object]
    ) -> dict[str, np.ndarray]:
        self._transmitter.clear(lanes)
        self.length[lanes] = self._estimator.lead_in(lanes, seeds, self.time_limit)
        return {}

    def step(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        shape = self.actions.shape
        meaning = "the precoder's real and imaginary parts, as problem.action(precoder) does"
        self.actions[...] = as_action(actions, shape if batched else shape[1:], meaning)
        self._transmitter.send(lanes)
        self._playback.advance(lanes)
        self._estimator.measure(lanes)

    def channels(self) -> np.ndarray:
        """The true channels (lanes, K, L) of the coming slot."""
        return self._estimator.true_channels()

    def places(self) -> np.ndarray | None:
        """Where the users are (lanes, K, 3), if the problem has a placement."""
        return self._playback.places()

    def statistics(self) -> FadingLaw | None:
        """The law of each lane's episode, if the channel is Gaussian fading."""
        return self._playback.statistics()

    def describe(self, lane: int) -> dict[str, str]:
        return self._playback.describe(lane)

    def data_files(self) -> list[Path]:
        return list(self._channel.files)

    def privileged(self, find_lanes: LaneFinder) -> TrueChannels:
        return TrueChannels(find_lanes)
