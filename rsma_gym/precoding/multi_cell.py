"""Several base stations that interfere."""

import math
from dataclasses import replace
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.parallel import MAX_AGENTS, MultiAgentEnv, agent_seed
from rsma_gym.core.settings import environment
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.precoding.scenario import PrecodingSettings
from rsma_gym.precoding.simulator import COMMON_RATE, PrecodingSimulator
from rsma_gym.radio.fading import Fading
from rsma_gym.radio.rates import sense, sinrs, total_rate


@environment
class MultiCellEnv(PrecodingSettings, MultiAgentEnv):
    """`rsma/multi_cell-v0`. Each of `n_cells` base stations, `cell_0`, …, has its own users, codebook and queue,
    and the action, observation and info of `PrecodingEnv`, whose arguments apply.

    A cell senses against the interference of the precoders that the others used in the last slot, which divides
    its gains together with the noise, and picks its best. Its reward, `common_rate` and `private_rates` are
    what it then achieves under the precoders that all use now. Cross channels are Rayleigh, drawn anew in each
    slot, with a mean gain of `cross_gain_db` relative to the direct ones. `state()` holds each cell's gains
    and queue.
    """

    metadata: ClassVar[dict[str, Any]] = {**MultiAgentEnv.metadata, "name": "multi_cell_v0"}

    n_cells: int = 3
    cross_gain_db: float = -10.0

    def make_simulators(self) -> dict[str, PrecodingSimulator]:
        n_cells = checks.integer("n_cells", self.n_cells, 1, MAX_AGENTS)
        cross_gain = 10 ** (checks.number("cross_gain_db", self.cross_gain_db, -300, 60) / 10)
        settings = PrecodingSettings.of(self)
        first = PrecodingSimulator(1, settings)
        known = first.problem
        n_bytes = n_cells * (2 * known.codebook.nbytes + 16 * n_cells * known.n_users * known.n_antennas)
        checks.fits_in_memory(f"{n_cells} cells", n_bytes, "lower n_cells or n_precoders")
        seeds = [agent_seed(settings.scenario_seed, n) or 0 for n in range(1, n_cells)]
        self._cells = [first, *(PrecodingSimulator(1, replace(settings, scenario_seed=seed)) for seed in seeds)]
        # A lane is a transmitter, and its users are those of every cell.
        direct_gain = np.mean([cell.channel.mean_gain for cell in self._cells])
        noise_power = known.noise_power / (cross_gain * direct_gain)
        self._fading = Fading(n_cells * known.n_users, known.n_antennas, noise_power=noise_power)
        self._lanes = np.arange(n_cells)
        self._streams = Streams(n_cells, Purpose.CROSS_CHANNEL)
        self._memory = self._fading.new_state(n_cells)
        self._cross = np.zeros((n_cells, *self._fading.shape), np.float32)
        self._in_use = np.zeros((n_cells, *first.columns.shape[1:]), np.float32)
        return {f"cell_{n}": cell for n, cell in enumerate(self._cells)}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        result = super().reset(seed, options)
        self._streams.seed(self._lanes, [agent_seed(seed, n) for n in range(len(self._cells))])
        self._in_use[:] = 0
        return result

    def advance(self, actions: list[Any]) -> list[float]:
        self._fading.advance(self._streams, self._lanes, self._memory, self._cross)
        sensed = _disturbance(self._cross, self._in_use)
        for n, (cell, action) in enumerate(zip(self._cells, actions, strict=True)):
            cell.disturbance[0] = sensed[n]
            cell.step(action, ONLY_LANE, False)
            self._in_use[n] = cell.columns[cell.info.indices[0, 0]]
        ratios = sensed / _disturbance(self._cross, self._in_use)
        for cell, ratio in zip(self._cells, ratios, strict=True):
            rate = _achieve(
                cell.gains[0], cell.info.indices[0], ratio, cell.problem.rate_splitting, cell.info.floats[0]
            )
            cell.reward[0] = cell.data_share * rate
        return [cell.reward.item() for cell in self._cells]

    def state_part_space(self, simulator: Any) -> gym.Space[Any]:
        return gym.spaces.Box(0, np.inf, (simulator.observation.size + 1,), np.float32)

    def state_part(self, simulator: Any) -> Any:
        return np.append(simulator.observation, simulator.info.lane(0)["queue"])


@kernel
def _disturbance(cross: np.ndarray, in_use: np.ndarray) -> np.ndarray:
    """Noise plus the other cells' interference (cells, K), relative to the noise."""
    n_cells, n_streams = in_use.shape[:2]
    n_users = n_streams - 1
    total = np.ones((n_cells, n_users))
    gains = np.empty((n_cells * n_users, n_streams), np.float32)
    for source in range(n_cells):
        sense(cross, source, in_use, source, gains)
        for victim in range(n_cells * n_users):
            for stream in range(n_streams if victim // n_users != source else 0):
                total[victim // n_users, victim % n_users] += gains[victim, stream]
    return total


@kernel
def _achieve(gains: np.ndarray, indices: np.ndarray, ratio: np.ndarray, splitting: bool, floats: np.ndarray) -> float:
    """The rate of the precoder in use once each user's gains change by `ratio`; the streams' go to `floats`."""
    place = 0
    while indices[1 + place] != indices[0]:
        place += 1
    changed = gains[place].copy()
    for user in range(changed.shape[0]):
        for stream in range(changed.shape[1]):
            changed[user, stream] *= ratio[user]
    ratios = np.empty(changed.shape[1])
    sinrs(changed, splitting, ratios)
    for stream in range(len(ratios)):
        floats[COMMON_RATE + stream] = math.log2(1.0 + ratios[stream])
    return total_rate(ratios)
