"""The Gymnasium shell around a simulator with one lane."""

import inspect
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.wrappers import TimeLimit

from rsma_gym.core import checks
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.screen import METADATA, Screen
from rsma_gym.core.seeding import GivenGenerator
from rsma_gym.core.simulator import ONLY_LANE, Painter, Simulator, start_episodes


@dataclass(eq=False, repr=False)
class SingleEnv(GivenGenerator, gym.Env[Any, Any]):
    """Inherit this after a family's settings, under `@environment`, and name the `simulator_class`."""

    metadata = METADATA
    simulator_class: ClassVar[Any]

    render_mode: str | None = None
    """`"rgb_array"` makes `render` return a picture, and `"human"` shows each step in a window."""
    uniform_info: bool = False
    """True gives a reset's info exactly the keys of a step's, all zero, as some libraries require."""

    def __post_init__(self) -> None:
        self.metadata = dict(self.metadata)  # before Gymnasium 1.4, a SyncVectorEnv writes into its first env's
        self._screen = Screen(self.render_mode)
        checks.flag("uniform_info", self.uniform_info)
        self.simulator: Simulator[Any] = self.simulator_class(1, self.simulator_class.settings_class.of(self))
        vars(self).update(self.simulator.arguments)
        self.observation_space = self.simulator.observation_space
        self.action_space = self.simulator.action_space
        self._running = False
        self._painter: Painter | None = None

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info."""
        simulator = self.simulator
        checks.options(options, simulator.reset_options)
        seed = None if seed is None else checks.integer("seed", seed, 0)
        simulator.time_limit = self._wrapping_time_limit()
        info = start_episodes(simulator, ONLY_LANE, [self.seed_or_given(seed)], options or {}, self.uniform_info)
        super().reset(seed=seed)
        self._running = True
        if self.render_mode == "human":
            self.render()
        return copy_lane(simulator.observation, 0), {key: value[0] for key, value in info.items()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one action. One that is not allowed raises `ValueError` and changes nothing."""
        if not self._running:
            raise gym.error.ResetNeeded("no episode is running; call reset() before step()")
        simulator = self.simulator
        simulator.step(action, ONLY_LANE, False)
        terminated = simulator.terminated.item()
        truncated = not terminated and simulator.elapsed.item() >= simulator.length.item()
        self._running = not (terminated or truncated)
        if self.render_mode == "human":
            self.render()
        observation = copy_lane(simulator.observation, 0)
        return observation, simulator.reward.item(), terminated, truncated, simulator.info.lane(0)

    def render(self) -> np.ndarray | None:
        """The present state as an RGB array, or in a window."""
        if self._screen.is_off():
            return None
        self._painter = self._painter or self.simulator.painter(0)
        return self._screen.present(self._painter())

    def close(self) -> None:
        """Close the window, if there is one."""
        self._screen.close()

    def _wrapping_time_limit(self) -> int | None:
        """The least limit of the `TimeLimit` wrappers whose `reset` is calling this one.

        An episode must leave room for it in a recording, and `gym.make` tells the env nothing of its wrappers.
        """
        limits = []
        frame = inspect.currentframe()
        while frame is not None:
            if frame.f_code is TimeLimit.reset.__code__ and frame.f_locals["self"].unwrapped is self:
                limits.append(frame.f_locals["self"]._max_episode_steps)
            frame = frame.f_back
        return min(limits, default=None)
