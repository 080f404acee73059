"""A batch of beamforming episodes."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.beamforming import scenario
from rsma_gym.beamforming.privileged import TrueChannels
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.beamforming.settings import BeamformingSettings
from rsma_gym.beamforming.slot import Columns, Rules, Slot, transmit
from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.info import InfoTable
from rsma_gym.core.simulator import LaneFinder, Simulator
from rsma_gym.numerics.binding import Specialised
from rsma_gym.radio.downlink import lane_bytes
from rsma_gym.radio.estimation import Estimator
from rsma_gym.radio.forecast.covariance import Covariance
from rsma_gym.radio.forecast.kalman import Statistics


class BeamformingSimulator(Simulator[BeamformingProblem]):
    """Hidden state: the coming slot's channels, the channel model's memory, and the estimates still on their way."""

    settings_class = BeamformingSettings
    painter_class = "rsma_gym.beamforming.drawing:Painter"

    def __init__(self, n_lanes: int, settings: BeamformingSettings) -> None:
        problem, self._channel = scenario.build(settings)
        per_lane = lane_bytes(self._channel, self._channel.cell.lead_in)
        checks.fits_in_memory(f"{n_lanes} lanes", n_lanes * per_lane, "lower num_envs")
        widths = dict.fromkeys(["power", "cost", "common_rate"])
        widths |= dict.fromkeys(["private_rates", "user_rates", "common_rates"], problem.n_users)
        self._playback = self._channel.play(n_lanes)
        super().__init__(n_lanes, settings, problem, InfoTable(n_lanes, widths), self._playback.recorded)
        self.arguments |= {name: getattr(problem, name) for name in ("n_antennas", "n_users", "csi_error")}

        self._estimator = estimator = Estimator(problem, self._playback)
        self.observation = {"estimates": estimator.shown, "mean_gains": estimator.shown_gains}
        self.actions = np.zeros((n_lanes, *problem.action_space.shape))
        self._slot = Slot(
            self.actions, self._playback.planes, estimator.spreads, self.reward, self.elapsed, self.info.floats
        )
        self._columns, objective = Columns(**self.info.first_columns()), problem.objective
        weights = np.array(objective.user_weights or (), float)
        self._rules = Rules(problem.max_power, objective.decoding, objective.terms, weights)
        self._transmit = Specialised(transmit)

    def reset(
        self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, object]
    ) -> dict[str, np.ndarray]:
        for state in (self.actions, self.reward, self.elapsed, self.info.floats):
            state[lanes] = 0
        self.length[lanes] = self._estimator.lead_in(lanes, seeds, self.time_limit)
        return {}

    def step(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        problem, shape = self.problem, self.actions.shape
        meaning = "the precoder's real and imaginary parts, as problem.action(precoder) does"
        self.actions[...] = as_action(actions, shape if batched else shape[1:], meaning)
        if not self._transmit.call(lanes, self._slot, self._columns, self._rules):
            played = self.actions[lanes].ravel()
            raise InputError(f"the action holds {played[abs(played).argmax()]}; give finite numbers from −1 to 1")
        if problem.objective.function is not None and len(lanes):
            self._value_by_function(lanes)
        self._playback.advance(lanes)
        self._estimator.measure(lanes)

    def _value_by_function(self, lanes: np.ndarray) -> None:
        """A function that raises leaves the slot unplayed."""
        self.elapsed[lanes] -= 1
        self.reward[lanes] = self.problem.objective(self.info["user_rates"][lanes], self.info["power"][lanes])
        self.elapsed[lanes] += 1

    def channels(self) -> np.ndarray:
        """The true channels (lanes, K, L) of the coming slot."""
        return self._estimator.true_channels()

    def statistics(self) -> Statistics | None:
        """Those of each lane's episode, if the channel is Gaussian fading."""
        unspread, spreads = self._playback.statistics(), self._estimator.spreads
        if unspread is None:
            return None
        means, (floor, powers, directions), correlation = unspread
        covariance = Covariance(floor * spreads, powers * spreads[..., None], directions)
        return Statistics(means * np.sqrt(spreads)[..., None], covariance, correlation)

    def describe(self, lane: int) -> dict[str, str]:
        return self._playback.describe(lane)

    def data_files(self) -> list[Path]:
        return list(self._channel.files)

    def privileged(self, find_lanes: LaneFinder) -> TrueChannels:
        return TrueChannels(find_lanes)
