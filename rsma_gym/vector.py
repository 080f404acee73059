"""The native Gymnasium vector shell around a simulator. It behaves as `SyncVectorEnv` does."""

from collections.abc import Sequence
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from rsma_gym import checks
from rsma_gym.arrays import copy_batch, copy_lane
from rsma_gym.simulator import Simulator
from rsma_gym.single import METADATA


def lane_seeds(seed: int | Sequence[int | None] | None, n_lanes: int) -> list[int | None]:
    """One seed per lane: an integer s gives s, s + 1, …"""
    if seed is None:
        return [None] * n_lanes
    if np.ndim(seed) == 0:  # type: ignore[arg-type]
        first = checks.integer("seed", seed, 0)
        return list(range(first, first + n_lanes))
    seeds = checks.sequence("seed", list(seed), n_lanes, "one per lane")  # type: ignore[arg-type]
    return [None if each is None else checks.integer("seed", each, 0) for each in seeds]


def masked_lanes(mask: Any, n_lanes: int) -> np.ndarray:
    """The indices that a boolean mask picks; all of them for None."""
    if mask is None:
        return np.arange(n_lanes)
    array = np.asarray(mask)
    if array.dtype != bool or array.shape != (n_lanes,) or not array.any():
        raise ValueError(f"the reset mask {mask!r} is not allowed; give {n_lanes} booleans, at least one True")
    return np.flatnonzero(array)


class NativeVectorEnv(gym.vector.VectorEnv[Any, Any, Any]):
    simulator_class: ClassVar[Any]

    def __init__(
        self,
        num_envs: int = 1,
        max_episode_steps: int | None = None,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        render_mode: str | None = None,
        **kwargs: Any,
    ) -> None:
        self.num_envs = checks.integer("num_envs", num_envs)
        self.simulator: Simulator = self.simulator_class(self.num_envs, **kwargs)
        simulator = self.simulator
        unlimited = max_episode_steps is None or max_episode_steps == -1  # -1 as in gym.make
        self.max_episode_steps = None if unlimited else checks.integer("max_episode_steps", max_episode_steps)
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(checks.choice("autoreset_mode", autoreset_mode, modes))
        self.autoreset_mode = autoreset_mode
        self.metadata = {**METADATA, "autoreset_mode": autoreset_mode}
        self.render_mode = checks.choice("render_mode", render_mode, [None, "rgb_array"])
        self.single_observation_space = simulator.observation_space
        self.single_action_space = simulator.action_space
        self.observation_space = batch_space(simulator.observation_space, self.num_envs)
        self.action_space = batch_space(simulator.action_space, self.num_envs)
        self._all_lanes = np.arange(self.num_envs)
        self._ended = np.ones(self.num_envs, bool)
        self._started = False
        self._painters: list[Any] = []

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        options = options or {}
        seeds = lane_seeds(seed, self.num_envs)
        lanes = masked_lanes(options.get("reset_mask"), self.num_envs)
        if not self._started and len(lanes) < self.num_envs:
            raise gym.error.ResetNeeded("the first reset() must start every lane; leave out reset_mask")
        info = self._restart(lanes, [seeds[lane] for lane in lanes], options)
        super().reset(seed=seeds[0])
        self._started = True
        return copy_batch(self.simulator.observation), info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        simulator, waiting = self.simulator, self._ended
        any_waiting = waiting.any()
        if any_waiting and (self.autoreset_mode is not AutoresetMode.NEXT_STEP or not self._started):
            raise gym.error.ResetNeeded(
                f"no episode is running in lanes {np.flatnonzero(waiting).tolist()}; "
                "call reset(), with options={'reset_mask': mask} to restart only some"
            )
        lanes = np.flatnonzero(~waiting) if any_waiting else self._all_lanes
        simulator.step(actions, lanes, True)
        reward = simulator.reward.copy()
        truncated = simulator.elapsed >= simulator.length
        if self.max_episode_steps is not None:
            truncated |= simulator.elapsed >= self.max_episode_steps
        if any_waiting:
            reward[waiting], truncated[waiting] = 0.0, False
        self._ended = truncated.copy()

        info = _for_lanes(simulator.info.batch(), ~waiting)
        if any_waiting:
            info = _merge(info, self._restart(np.flatnonzero(waiting)))
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and truncated.any():
            info = self._restart_within_step(truncated)
        return copy_batch(simulator.observation), reward, np.zeros(self.num_envs, bool), truncated, info

    def render(self) -> Any:
        if self.render_mode is None:
            return (None,) * self.num_envs
        self._painters = self._painters or [self.simulator.painter(lane) for lane in range(self.num_envs)]
        return tuple(painter() for painter in self._painters)

    def _restart(
        self, lanes: np.ndarray, seeds: list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        info = self.simulator.reset(lanes, seeds or [None] * len(lanes), options or {})
        self._ended[lanes] = False
        mask = np.zeros(self.num_envs, bool)
        mask[lanes] = True
        return _with_masks(info, mask)

    def _restart_within_step(self, ended: np.ndarray) -> dict[str, Any]:
        lanes = np.flatnonzero(ended)
        last = np.full(self.num_envs, None, object)
        for lane in lanes.tolist():
            last[lane] = copy_lane(self.simulator.observation, lane)
        table = self.simulator.info
        final = _with_masks({"final_obs": last, "final_info": _for_lanes(table.batch(), ended)}, ended)
        return _merge(_for_lanes(table.batch(), ~ended), self._restart(lanes)) | final


def _with_masks(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    return info | {"_" + key: mask.copy() for key in info}


def _for_lanes(info: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """Gymnasium's form for info that only some lanes have: zero elsewhere, and absent if none has it."""
    if not mask.all():
        if not mask.any():
            return {}
        for value in info.values():
            value[~mask] = 0
    return _with_masks(info, mask)


def _merge(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """Join the infos of disjoint lanes. Adding serves values and masks alike, as each is zero elsewhere."""
    return first | {key: value + first[key] if key in first else value for key, value in second.items()}
