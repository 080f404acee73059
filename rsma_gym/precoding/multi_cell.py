"""Several base stations that interfere."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.parallel import MAX_AGENTS, MultiAgentEnv, agent_seed
from rsma_gym.core.settings import Settings, environment
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose
from rsma_gym.precoding.settings import PrecodingSettings
from rsma_gym.precoding.simulator import PrecodingSimulator
from rsma_gym.precoding.slot import MET, SENSED
from rsma_gym.radio.channels.base import Cell
from rsma_gym.radio.channels.fading import Fading
from rsma_gym.radio.rates import sense


@dataclass(kw_only=True, eq=False)
class MultiCellSettings(Settings):
    """The arguments that `MultiCellEnv` takes beside those of one cell."""

    n_cells: int = 3
    """The number of base stations."""
    cross_gain_db: float = -10.0
    """The mean gain from a base station to another cell's users, relative to the mean gain to its own."""


@environment
class MultiCellEnv(MultiCellSettings, PrecodingSettings, MultiAgentEnv):
    """`rsma/multi_cell-v0`. Each base station, `cell_0`, …, has its own users, codebook and queue, and the action,
    observation and info of `PrecodingEnv`, whose arguments apply.

    A cell senses against the interference of the precoders that the others used in the last slot, which divides
    its gains together with the noise, and picks its best. Its reward and its users' rates are what it then achieves
    under the precoders that all use now. Cross channels are Rayleigh, drawn anew in each slot. `state()` holds each
    cell's observation and queue.
    """

    metadata: ClassVar[dict[str, Any]] = {**MultiAgentEnv.metadata, "name": "multi_cell_v0"}

    def make_simulators(self) -> dict[str, PrecodingSimulator]:
        n_cells = checks.integer("n_cells", self.n_cells, 1, MAX_AGENTS)
        if n_cells == 1:
            MultiCellSettings.of(self).refuse("cross_gain_db", "on a single cell")
        self._cross_gain = 10 ** (checks.number("cross_gain_db", self.cross_gain_db, -300, 60) / 10)
        settings = PrecodingSettings.of(self)
        first = PrecodingSimulator(1, settings)
        known = first.problem
        n_bytes = n_cells * (2 * known.codebook.nbytes + 16 * n_cells * known.n_users * known.n_antennas)
        checks.fits_in_memory(f"{n_cells} cells", n_bytes, "lower n_cells or n_precoders")
        seeds = [agent_seed(settings.scenario_seed, n) or 0 for n in range(1, n_cells)]
        self._cells = [first, *(PrecodingSimulator(1, replace(settings, scenario_seed=seed)) for seed in seeds)]
        # A lane is a transmitter, and its users are those of every cell.
        self._lanes = np.arange(n_cells)
        self._cross = Fading(Cell(n_cells * known.n_users, known.n_antennas)).play(n_cells, Purpose.CROSS_CHANNEL)
        self._in_use = np.zeros((n_cells, *first.batch.columns.shape[1:]), np.float32)
        return {f"cell_{n}": cell for n, cell in enumerate(self._cells)}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        result = super().reset(seed, options)
        # Set for each episode, since a channel function's gains are known only now.
        gain = self._cross_gain * np.mean([cell.playback.mean_gains for cell in self._cells])
        self._cross.channel = Fading(replace(self._cross.cell, noise_power=1 / gain))
        self._cross.streams.seed(self._lanes, [agent_seed(seed, n) for n in range(len(self._cells))])
        self._in_use[:] = 0
        return result

    def advance(self, actions: list[object]) -> list[float]:
        """Each cell took its action in when it was checked."""
        self._cross.advance(self._lanes)
        sensed = _disturbance(self._cross.planes, self._in_use)
        for n, cell in enumerate(self._cells):
            cell.batch.disturbance[0, SENSED] = sensed[n]
            cell.decide(ONLY_LANE)
            self._in_use[n] = cell.batch.columns[cell.info["precoder"][0]]
        met = _disturbance(self._cross.planes, self._in_use)
        for n, cell in enumerate(self._cells):
            cell.batch.disturbance[0, MET] = met[n]
            cell.transmit(ONLY_LANE)
        return [cell.reward.item() for cell in self._cells]

    def state_part_space(self, simulator: PrecodingSimulator) -> gym.spaces.Box:
        return gym.spaces.Box(0, np.inf, (simulator.observation.size + 1,), np.float32)

    def state_part(self, simulator: PrecodingSimulator) -> np.ndarray:
        return np.append(simulator.observation, simulator.info["queue"])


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
