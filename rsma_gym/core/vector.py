"""The native Gymnasium vector shell around a simulator. It behaves as `SyncVectorEnv` does."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from rsma_gym.core import checks
from rsma_gym.core.arrays import copy_batch, copy_lane
from rsma_gym.core.screen import METADATA, Screen
from rsma_gym.core.seeding import GivenGenerator, lane_seeds, masked_lanes
from rsma_gym.core.simulator import Painter, Simulator, start_episodes


@dataclass(eq=False, repr=False)
class NativeVectorEnv(GivenGenerator, gym.vector.VectorEnv):
    """Inherit this after a family's settings, under `@environment`, and name the `simulator_class`."""

    simulator_class: ClassVar[Any]

    num_envs: int = 1
    """The number of lanes, which are episodes that run side by side."""
    max_episode_steps: int | None = None
    """The most steps in an episode. Each id sets its family's."""
    autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP
    """When a lane that has ended starts again: `"NextStep"`, `"SameStep"` or `"Disabled"`."""
    render_mode: str | None = None
    """`"rgb_array"` makes `render` return a picture, and `"human"` shows each step in a window."""
    uniform_info: bool = False
    """True gives a reset's info exactly the keys of a step's, all zero, as some libraries require."""

    def __post_init__(self) -> None:
        self.num_envs = checks.integer("num_envs", self.num_envs)
        self._screen = Screen(self.render_mode)
        checks.flag("uniform_info", self.uniform_info)
        settings = self.simulator_class.settings_class.of(self)
        self.simulator: Simulator[Any] = self.simulator_class(self.num_envs, settings)
        simulator, max_episode_steps, autoreset_mode = self.simulator, self.max_episode_steps, self.autoreset_mode
        vars(self).update(simulator.arguments)
        unlimited = max_episode_steps is None or max_episode_steps == -1  # -1 as in gym.make
        self.max_episode_steps = None if unlimited else checks.integer("max_episode_steps", max_episode_steps)
        simulator.time_limit = self.max_episode_steps
        if not isinstance(autoreset_mode, AutoresetMode):
            modes = [mode.value for mode in AutoresetMode]
            autoreset_mode = AutoresetMode(checks.choice("autoreset_mode", autoreset_mode, modes))
        self.autoreset_mode = autoreset_mode
        self.metadata = {**METADATA, "autoreset_mode": autoreset_mode}
        self.single_observation_space = simulator.observation_space
        self.single_action_space = simulator.action_space
        self.observation_space = batch_space(simulator.observation_space, self.num_envs)
        self.action_space = batch_space(simulator.action_space, self.num_envs)
        self._all_lanes = np.arange(self.num_envs)
        self._ended = np.ones(self.num_envs, bool)
        self._everywhere = np.ones(self.num_envs, bool)
        self._mask_keys = [f"_{key}" for key in simulator.info.batch()]
        self._started = False
        self._painters: dict[int, Painter] = {}
        self.scenario_seeds: dict[int, int] = {}
        """The `scenario_seed` of each lane that `change_scenario` has given one."""
        self.prepare_episode: Callable[[int, int | None], int] | None = None
        """Called before each episode with its lane and seed. It may change the scenario, and returns the seed."""

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new episodes, in all lanes or in those of `options["reset_mask"]`."""
        options = dict(options or {})
        lanes = masked_lanes(options.pop("reset_mask", None), self.num_envs)
        checks.options(options, self.simulator.reset_options)
        seeds = lane_seeds(self.seed_or_given(seed), self.num_envs)
        if not self._started and len(lanes) < self.num_envs:
            raise gym.error.ResetNeeded("the first reset() must start every lane; leave out reset_mask")
        info = self._restart(lanes, [seeds[lane] for lane in lanes], options)
        super().reset(seed=None if seed is None else seeds[0])
        self._started = True
        if self.render_mode == "human":
            self.render()
        return copy_batch(self.simulator.observation), info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action in each lane."""
        simulator, waiting = self.simulator, self._ended
        any_waiting = np.count_nonzero(waiting) > 0  # several times as quick as any()
        if any_waiting and (self.autoreset_mode is not AutoresetMode.NEXT_STEP or not self._started):
            raise gym.error.ResetNeeded(
                f"no episode is running in lanes {np.flatnonzero(waiting).tolist()}; "
                "call reset(), with options={'reset_mask': mask} to restart only some"
            )
        lanes = np.flatnonzero(~waiting) if any_waiting else self._all_lanes
        simulator.step(actions, lanes, True)
        reward = simulator.reward.copy()
        terminated = simulator.terminated.copy()
        truncated = (simulator.elapsed >= simulator.length) & ~terminated
        if self.max_episode_steps is not None:
            truncated |= simulator.elapsed >= self.max_episode_steps
        if any_waiting:
            reward[waiting], terminated[waiting], truncated[waiting] = 0.0, False, False
        self._ended = terminated | truncated

        if any_waiting:
            info = _merge(_for_lanes(simulator.info.batch(), ~waiting), self._restart(np.flatnonzero(waiting)))
        elif self.autoreset_mode is AutoresetMode.SAME_STEP and self._ended.any():
            info = self._restart_within_step(self._ended.copy())
        else:
            info = simulator.info.batch()
            for key in self._mask_keys:
                info[key] = self._everywhere.copy()
        if self.render_mode == "human":
            self.render()
        return copy_batch(simulator.observation), reward, terminated, truncated, info

    def render(self) -> Any:
        """A picture of each lane. A window shows them one above the other."""
        if self.render_mode is None:
            return (None,) * self.num_envs
        for lane in set(range(self.num_envs)) - self._painters.keys():
            self._painters[lane] = self.simulator.painter(lane)
        pictures = tuple(self._painters[lane]() for lane in range(self.num_envs))
        return self._screen.present(np.concatenate(pictures)) if self.render_mode == "human" else pictures

    def change_scenario(self, lane: int, scenario_seed: int) -> None:
        """End the lane's episode, and give its next ones the scenario of `scenario_seed`. Not every family can."""
        self.simulator.change_scenario(checks.integer("lane", lane, 0, self.num_envs - 1), scenario_seed)
        self.scenario_seeds[lane], self._ended[lane] = scenario_seed, True
        self._painters.pop(lane, None)

    def close_extras(self, **kwargs: Any) -> None:
        """Close the window, if there is one."""
        if hasattr(self, "_screen"):  # Gymnasium also closes an env whose constructor failed
            self._screen.close()

    def _restart(
        self, lanes: np.ndarray, seeds: list[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> dict[str, Any]:
        seeds = seeds or [None] * len(lanes)
        if self.prepare_episode:
            seeds = [self.prepare_episode(lane, seed) for lane, seed in zip(lanes.tolist(), seeds, strict=True)]
        info = start_episodes(self.simulator, lanes, seeds, options or {}, self.uniform_info)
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
