"""A batch of beamforming episodes."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rsma_gym.beamforming import scenario
from rsma_gym.beamforming.estimation import Estimator
from rsma_gym.beamforming.problem import BeamformingProblem
from rsma_gym.core import checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.info import InfoTable
from rsma_gym.core.simulator import LaneFinder, Painter, Simulator
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.channel import from_planes
from rsma_gym.radio.objectives import share_common, slot_value
from rsma_gym.radio.rates import sense, sinrs


class _Columns(NamedTuple):
    """Where each info key starts in the table."""

    power: int
    cost: int
    common_rate: int
    private_rates: int
    user_rates: int
    common_rates: int


class _Slot(NamedTuple):
    """What a step reads and writes, each with the lanes first."""

    actions: np.ndarray
    channels: np.ndarray
    """(K, 2, L), before the spread of the users' gains."""
    spreads: np.ndarray
    reward: np.ndarray
    elapsed: np.ndarray
    info: np.ndarray


class BeamformingSimulator(Simulator[BeamformingProblem]):
    """Hidden state: the coming slot's channels, the channel model's memory, and the estimates still on their way."""

    settings_class = scenario.BeamformingSettings

    def __init__(self, n_lanes: int, settings: scenario.BeamformingSettings) -> None:
        problem, self._channel = scenario.build(settings)
        per_lane = scenario.lane_bytes(self._channel, self._channel.cell.lead_in)
        checks.fits_in_memory(f"{n_lanes} lanes", n_lanes * per_lane, "lower num_envs")
        widths = dict.fromkeys(["power", "cost", "common_rate"])
        widths |= dict.fromkeys(["private_rates", "user_rates", "common_rates"], problem.n_users)
        super().__init__(n_lanes, settings, problem, InfoTable(n_lanes, widths))
        self.arguments |= {name: getattr(problem, name) for name in ("n_antennas", "n_users", "csi_error")}

        self._playback = self._channel.play(n_lanes)
        self._estimator = estimator = Estimator(problem, self._playback)
        self.observation = {"estimates": estimator.shown, "mean_gains": estimator.shown_gains}
        self.actions = np.zeros((n_lanes, *problem.action_space.shape))
        self._slot = _Slot(
            self.actions, self._playback.planes, estimator.spreads, self.reward, self.elapsed, self.info.floats
        )
        self._columns, self._terms = _Columns(**self.info.first_columns()), problem.objective.terms
        self._transmit = Specialised(_transmit)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> dict[str, Any]:
        for state in (self.actions, self.reward, self.elapsed, self.info.floats):
            state[lanes] = 0
        self._playback.start(lanes, seeds, self.time_limit)
        self.length[lanes] = self._playback.steps[lanes]
        self._estimator.start(lanes, seeds)
        for _ in range(self._channel.cell.lead_in):
            self._playback.advance(lanes)
            self._estimator.measure(lanes)
        return {}

    def step(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        problem, shape = self.problem, self.actions.shape
        meaning = "the precoder's real and imaginary parts, as problem.action(precoder) does"
        self.actions[...] = as_action(actions, shape if batched else shape[1:], meaning)
        if not self._transmit.call(lanes, self._slot, self._columns, self._terms, problem.max_power):
            played = self.actions[lanes]
            raise ValueError(f"the action holds {played[~np.isfinite(played)][0]}; give finite numbers from −1 to 1")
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
        return from_planes(self._playback.planes) * np.sqrt(self._estimator.spreads)[..., None]

    def describe(self, lane: int) -> dict[str, str]:
        return self._playback.describe(lane)

    def data_files(self) -> list[Path]:
        return list(self._channel.files)

    def privileged(self, find_lanes: LaneFinder) -> "TrueChannels":
        return TrueChannels(find_lanes)

    def painter(self, lane: int, name: str = "") -> Painter:
        from rsma_gym.beamforming import drawing

        return drawing.Painter(self, lane, name)


class TrueChannels:
    """What a reference policy may know."""

    def __init__(self, find_lanes: LaneFinder) -> None:
        self._find_lanes = find_lanes

    def channels(self) -> np.ndarray:
        """The true channels of the coming slot, as complex (lanes, K, L). A single env has one lane."""
        return np.concatenate([simulator.channels()[lanes] for simulator, lanes in self._find_lanes()])


@kernel
def _transmit(lanes: np.ndarray, slot: _Slot, columns: _Columns, terms: np.ndarray, max_power: float) -> bool:
    """Play one slot in `lanes`. Returns False, having changed nothing, if an action is not finite."""
    actions, info = slot.actions, slot.info
    _, n_antennas, n_streams, _ = actions.shape
    n_users = n_streams - 1
    flat = actions.reshape(len(actions), -1)
    for lane in lanes:
        for i in range(flat.shape[1]):
            if not math.isfinite(flat[lane, i]):
                return False
    precoder, gains = np.empty((1, n_streams, 2, n_antennas)), np.empty((n_users, n_streams))
    ratios, rates = np.empty(n_streams), np.empty(n_users)
    for lane in lanes:
        peak = 1.0  # dividing by it first keeps the squares of huge entries finite
        for i in range(flat.shape[1]):
            peak = max(peak, abs(flat[lane, i]))
        share, shrink = 0.0, 1 / peak
        for i in range(n_antennas):
            for stream in range(n_streams):
                for part in range(2):
                    precoder[0, stream, part, i] = entry = shrink * actions[lane, i, stream, part]
                    share += entry * entry
        sense(slot.channels, lane, precoder, 0, gains)
        for user in range(n_users):
            scale, private = max_power / max(share, 1.0) * slot.spreads[lane, user], 0.0
            for stream in range(n_streams):
                gains[user, stream] *= scale
                private += gains[user, stream] if stream else 0.0
            info[lane, columns.common_rates + user] = math.log2(1 + gains[user, 0] / (1 + private))
        sinrs(gains, True, ratios)

        common = math.inf
        for user in range(n_users):
            common = min(common, info[lane, columns.common_rates + user])
            info[lane, columns.private_rates + user] = rates[user] = math.log2(1 + ratios[user + 1])
        share_common(common, rates, rates)
        for user in range(n_users):
            info[lane, columns.user_rates + user] = rates[user]
        info[lane, columns.common_rate] = common
        info[lane, columns.power] = info[lane, columns.cost] = power = max_power * min(share, 1.0)
        slot.reward[lane] = slot_value(terms, rates, power)
        slot.elapsed[lane] += 1
    return True
