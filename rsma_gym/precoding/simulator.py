"""A batch of precoder-sensing episodes on one scenario."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from rsma_gym.core import checks
from rsma_gym.core.arrays import as_action
from rsma_gym.core.info import InfoTable
from rsma_gym.core.simulator import LaneFinder, Painter, Simulator
from rsma_gym.numerics.kernels import kernel
from rsma_gym.numerics.randomness import Purpose, Streams
from rsma_gym.precoding import scenario
from rsma_gym.precoding.problem import ChannelAccess, PrecodingProblem
from rsma_gym.radio.rates import planes, sense, sinrs, sweep, total_rate
from rsma_gym.radio.recorded import is_path

# Columns of the info table. The private rates follow the common rate, and the sensed rates follow those.
POWER, QUEUE, COST, COMMON_RATE = range(4)


class PrecodingSimulator(Simulator[PrecodingProblem]):
    """Hidden state: `channels` (lanes, K, 2, L), those of the coming slot, and the channel model's memory.

    `disturbance` (lanes, K) is noise plus outside interference, relative to the noise; gains are divided by it.
    """

    settings_class = scenario.PrecodingSettings

    def __init__(self, n_lanes: int, settings: scenario.PrecodingSettings) -> None:
        problem, channel = scenario.build(settings)
        self.channel = channel
        n_users, n_sensed = problem.n_users, problem.n_sensed
        n_gains = (problem.initial_sweep * problem.n_precoders + n_sensed) * (n_users + 1) ** 2
        per_lane = 4 * n_gains + 24 * math.prod(channel.shape) + 2000
        checks.fits_in_memory(f"{n_lanes} lanes", n_lanes * per_lane, "lower num_envs")
        super().__init__(n_lanes, settings, problem)
        self.arguments |= {name: getattr(problem, name) for name in ("n_antennas", "n_users", "n_precoders")}

        self.columns = planes(problem.codebook.swapaxes(1, 2), channel.dtype)
        self._powers = problem.powers.copy()
        self.data_share = 1 - n_sensed * problem.pilot_overhead
        self._streams = Streams(n_lanes, Purpose.CHANNEL)
        self._memory = channel.new_state(n_lanes)
        self.channels = np.zeros((n_lanes, *channel.shape), channel.dtype)
        self.disturbance = np.ones((n_lanes, n_users))
        self._actions = np.zeros((n_lanes, n_sensed), np.int64)
        self.observation = np.zeros((n_lanes, n_sensed * n_users * (n_users + 1)), np.float32)
        self.energy = np.zeros(n_lanes)
        widths = dict.fromkeys(["power", "queue", "cost", "common_rate", "precoder"])
        widths |= {"private_rates": n_users, "sensed_rates": n_sensed, "sensed": n_sensed}
        self.info = InfoTable(n_lanes, widths, index_keys=["precoder", "sensed"])

    @property
    def gains(self) -> np.ndarray:
        """The observation as (lanes, N, K, K+1)."""
        return self.observation.reshape(*self._actions.shape, self.problem.n_users, -1)

    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> dict[str, Any]:
        self._streams.seed(lanes, seeds)
        for state in (self.observation, self.energy, self.elapsed, self.info.floats, self.info.indices):
            state[lanes] = 0
        self.disturbance[lanes] = 1
        # The sweep's slot is drawn even when nothing senses it, so that the steps meet the same channels.
        self.channel.start(self._streams, lanes, self._memory, self.channels)
        n_lanes, problem = len(self.reward), self.problem
        info: dict[str, Any] = {"queue": np.zeros(n_lanes)}
        if problem.initial_sweep:
            rates = np.zeros((n_lanes, problem.n_precoders))
            gains = np.zeros(rates.shape + self.gains.shape[2:], np.float32)
            sweep(self.channels, lanes, self.columns, problem.rate_splitting, gains, rates)
            info |= {"sweep_gains": gains, "sweep_rates": rates}
        self.channel.advance(self._streams, lanes, self._memory, self.channels)
        return info

    def accept(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        """Take the next actions in, checking all but their range."""
        shape = self._actions.shape
        array = as_action(actions, shape if batched else shape[1:], "n_sensed precoder indices")
        if array.dtype.kind != "i":
            # Checked before the cast to int64, which would hide a fraction or wrap a huge value.
            rows = array.reshape(shape)
            self._refuse(rows[lanes], rows[lanes] != np.round(rows[lanes]))
            array = np.where(np.isfinite(rows), rows, 0)
        self._actions[...] = array

    def check(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        """Raise the error that `step` would."""
        self.accept(actions, lanes, batched)
        self._refuse(self._actions[lanes])

    def step(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        self.accept(actions, lanes, batched)
        problem, info = self.problem, self.info
        if not _transmit(
            lanes, self._actions, self.channels, self.columns, self._powers, self.disturbance,
            problem.rate_splitting, problem.power_budget, self.data_share,
            self.observation, self.reward, self.energy, self.elapsed, info.floats, info.indices,
        ):  # fmt: skip
            self._refuse(self._actions[lanes])
        self.channel.advance(self._streams, lanes, self._memory, self.channels)

    def _refuse(self, actions: np.ndarray, fractions: Any = False) -> None:
        bad = fractions | (actions < 0) | (actions >= self.problem.n_precoders)
        if bad.any():
            raise ValueError(
                f"the action holds {actions[bad][0]}, which is not a precoder index; "
                f"give whole numbers from 0 to {self.problem.n_precoders - 1}"
            )

    def data_files(self) -> list[Path]:
        sources = self.arguments["channel"], self.arguments["codebook"]
        return [Path(source).expanduser() for source in sources if is_path(source) and Path(source).suffix]

    def privileged(self, find_lanes: LaneFinder) -> ChannelAccess:
        return ChannelAccess(self.channel)

    def painter(self, lane: int, name: str = "") -> Painter:
        from rsma_gym.precoding import drawing

        return drawing.Painter(self, lane, name)


@kernel
def _transmit(
    lanes: np.ndarray,
    actions: np.ndarray,
    channels: np.ndarray,
    columns: np.ndarray,
    powers: np.ndarray,
    disturbance: np.ndarray,
    rate_splitting: bool,
    budget: float,
    data_share: float,
    observation: np.ndarray,
    reward: np.ndarray,
    energy: np.ndarray,
    elapsed: np.ndarray,
    floats: np.ndarray,
    indices: np.ndarray,
) -> bool:
    """One slot, equations (4)–(13) and (22). Returns False, having changed nothing, on an index out of range."""
    n_sensed, n_users, n_streams = actions.shape[1], channels.shape[1], columns.shape[1]
    gains = observation.reshape(len(observation), n_sensed, n_users, n_streams)
    for lane in lanes:
        for place in range(n_sensed):
            if not 0 <= actions[lane, place] < len(powers):
                return False
    ratios = np.empty((n_sensed, n_streams))
    for lane in lanes:
        best_rate, best_place, best = -1.0, 0, 0
        for place in range(n_sensed):
            index, sensed = actions[lane, place], gains[lane, place]
            sense(channels, lane, columns, index, sensed)
            for user in range(n_users):
                if disturbance[lane, user] != 1:
                    for stream in range(n_streams):
                        sensed[user, stream] /= disturbance[lane, user]
            sinrs(sensed, rate_splitting, ratios[place])
            rate = total_rate(ratios[place])
            floats[lane, COMMON_RATE + n_streams + place] = rate
            indices[lane, 1 + place] = index
            # The action is a set, so its order must not decide a tie: the cheaper precoder wins.
            if rate > best_rate or (rate == best_rate and (powers[index], index) < (powers[best], best)):
                best_rate, best_place, best = rate, place, index
        for stream in range(n_streams):
            floats[lane, COMMON_RATE + stream] = math.log2(1.0 + ratios[best_place, stream])
        indices[lane, 0] = best
        floats[lane, POWER] = floats[lane, COST] = powers[best]
        floats[lane, QUEUE] = max(floats[lane, QUEUE] - budget + powers[best], 0.0)
        reward[lane] = data_share * best_rate
        energy[lane] += powers[best]
        elapsed[lane] += 1
    return True
