"""A batch of episodes with a reflecting surface."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from rsma_gym.core.arrays import as_action
from rsma_gym.core.simulator import LaneFinder, Simulator
from rsma_gym.numerics.binding import Specialised
from rsma_gym.numerics.kernels import kernel
from rsma_gym.radio.precoders import refuse_actions
from rsma_gym.radio.transmission import Transmitter, rate_info
from rsma_gym.surface import scenario
from rsma_gym.surface.elements import fill_coefficients
from rsma_gym.surface.generated import GeneratedPaths
from rsma_gym.surface.measuring import Estimates, Soundings
from rsma_gym.surface.own import OwnPaths
from rsma_gym.surface.paths import combine
from rsma_gym.surface.privileged import TruePaths
from rsma_gym.surface.problem import SurfaceProblem
from rsma_gym.surface.settings import SurfaceSettings

_LARGEST_ENTRY = 1e100  # far beyond any float32 action


class SurfaceSimulator(Simulator[SurfaceProblem]):
    """Hidden state: the users' places, their lines of sight, and the coming slot's paths."""

    settings_class = SurfaceSettings
    painter_class = "rsma_gym.surface.drawing:Painter"

    def __init__(self, n_lanes: int, settings: SurfaceSettings) -> None:
        problem, own = scenario.build(settings, n_lanes)
        self.source: GeneratedPaths | OwnPaths
        if own is not None:
            self.source, self._files = OwnPaths(own, n_lanes), list(own.files)
        elif problem.site is not None:
            self.source, self._files = GeneratedPaths(problem.site, problem.behind, n_lanes), []
        super().__init__(n_lanes, settings, problem, rate_info(n_lanes, problem.n_users), self.source.recorded)
        self.arguments |= {name: getattr(problem, name) for name in ("n_antennas", "n_users", "n_elements")}

        self._measuring = (Soundings if problem.n_soundings else Estimates)(problem, self.source.planes)
        self.observation = dict(self._measuring.shown)
        if problem.elements.transmits:
            self.observation["behind"] = np.tile(problem.behind.astype(np.float32), (n_lanes, 1))
        self.actions = np.zeros((n_lanes, *problem.action_space.shape))
        self._channels = np.zeros((n_lanes, problem.n_users, 2, problem.n_antennas))
        self._transmitter = Transmitter(self, problem.objective, problem.max_power, self.actions, self._channels)
        elements = problem.elements
        self._hardware = problem.sides, elements.n_rows, elements.n_levels, elements.min_amplitude
        self._set_surface = Specialised(_set_surface)

    def reset(
        self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, object]
    ) -> dict[str, np.ndarray]:
        self._transmitter.clear(lanes)
        self.length[lanes] = self.source.start(lanes, seeds, self.time_limit)
        self._measuring.start(lanes, seeds, self.source.mean_gains[lanes])
        return {}

    def step(self, actions: ArrayLike, lanes: np.ndarray, batched: bool) -> None:
        shape = self.actions.shape
        meaning = "the precoder's parts and then the phases over π, as problem.action(precoder, phases) does"
        self.actions[...] = as_action(actions, shape if batched else shape[1:], meaning)
        if not self._set_surface.call(lanes, self.actions, self.source.planes, *self._hardware, self._channels):
            refuse_actions(self.actions[lanes])
        self._transmitter.send(lanes)
        self.source.advance(lanes)
        self._measuring.measure(lanes)

    def describe(self, lane: int) -> dict[str, str]:
        return self.source.describe(lane)

    def data_files(self) -> list[Path]:
        return self._files

    def privileged(self, find_lanes: LaneFinder) -> TruePaths:
        return TruePaths(find_lanes)


@kernel
def _set_surface(
    lanes: np.ndarray,
    actions: np.ndarray,
    paths: np.ndarray,
    sides: np.ndarray,
    n_rows: int,
    n_levels: int,
    min_amplitude: float,
    channels: np.ndarray,
) -> bool:
    """Write the channels under the setting at the end of each lane's action. Returns False if one is not finite."""
    n_elements = paths.shape[-1] - 1
    coefficients = np.empty((min(n_rows, 2), 2, 1 + n_elements))
    for lane in lanes:
        setting, n_finite = actions[lane, actions.shape[1] - n_rows * n_elements :], 0
        for i in range(len(setting)):
            n_finite += abs(setting[i]) < _LARGEST_ENTRY
        if n_finite < len(setting):
            return False
        fill_coefficients(setting.reshape(n_rows, n_elements), n_levels, min_amplitude, coefficients)
        combine(paths[lane], sides, coefficients, channels[lane])
    return True
