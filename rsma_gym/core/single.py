"""The Gymnasium shell around a simulator with one lane."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.envs.registration import EnvSpec

from rsma_gym.core import checks
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.screen import METADATA, Screen
from rsma_gym.core.seeding import GivenGenerator
from rsma_gym.core.simulator import ONLY_LANE, Painter, Simulator, start_episodes

_NO_EPISODE = "no episode is running; call reset() before step()"
_GIVE_LENGTH = "give the episode's length as episode_steps=, beside max_episode_steps="


@dataclass(eq=False, repr=False)
class SingleEnv(GivenGenerator, gym.Env[Any, Any]):
    """Inherit this after a family's settings, under `@environment`, and name the `simulator_class`."""

    metadata = METADATA
    simulator_class: ClassVar[Any]
    _spec = None

    render_mode: str | None = None
    """`"rgb_array"` makes `render` return a picture, and `"human"` shows each step in a window."""
    uniform_info: bool = False
    """True gives a reset's info exactly the keys of a step's, all zero, as some libraries require."""
    episode_steps: int | None = None
    """The steps that an episode needs of your own channel. By default the id's registered `max_episode_steps`. It ends
    no episode: give it beside any other `max_episode_steps`, which Gymnasium does not tell the env."""

    def __post_init__(self) -> None:
        self.metadata = dict(self.metadata)  # before Gymnasium 1.4, a SyncVectorEnv writes into its first env's
        self._screen = Screen(self.render_mode)
        checks.flag("uniform_info", self.uniform_info)
        self.simulator: Simulator[Any] = self.simulator_class(1, self.simulator_class.settings_class.of(self))
        vars(self).update(self.simulator.arguments)
        self.observation_space = self.simulator.observation_space
        self.action_space = self.simulator.action_space
        if self.episode_steps is not None:
            self.episode_steps = checks.integer("episode_steps", self.episode_steps)
        self._why_stopped: str | None = _NO_EPISODE
        self._painter: Painter | None = None

    @property
    def spec(self) -> EnvSpec | None:
        """How the env was made. `gym.make` sets it, and thereby the default of `episode_steps`."""
        return self._spec

    @spec.setter
    def spec(self, spec: EnvSpec | None) -> None:
        self._spec = spec
        registered = gym.registry.get(spec.id) if spec else None
        if registered and registered.max_episode_steps:
            self.simulator.time_limit = registered.max_episode_steps

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info."""
        simulator = self.simulator
        checks.options(options, simulator.reset_options)
        seed = None if seed is None else checks.integer("seed", seed, 0)
        self._warn_of_short_episode()
        simulator.time_limit = self.episode_steps or simulator.time_limit
        info = start_episodes(simulator, ONLY_LANE, [self.seed_or_given(seed)], options or {}, self.uniform_info)
        super().reset(seed=seed)
        self._why_stopped = None
        if self.render_mode == "human":
            self.render()
        return copy_lane(simulator.observation, 0), {key: value[0] for key, value in info.items()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Play one action. One that is not allowed raises `ValueError` and changes nothing."""
        if self._why_stopped:
            raise gym.error.ResetNeeded(self._why_stopped)
        simulator = self.simulator
        simulator.step(action, ONLY_LANE, False)
        terminated, truncated = simulator.terminated.item(), False
        if terminated or simulator.elapsed.item() >= simulator.length.item():
            self._why_stopped = _NO_EPISODE
            truncated = not terminated and self._out_of_data()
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

    def _out_of_data(self) -> bool:
        """End the episode at the simulator's `length`, and say whether to report that as a truncation."""
        simulator = self.simulator
        steps, planned, longest = simulator.length.item(), simulator.time_limit, simulator.problem.horizon
        if steps == planned and longest is None:
            # Only so many slots were drawn. A time limit that agrees ends the episode now, and any other is told.
            self._why_stopped = f"the episode's channels were drawn for {steps} steps, and are used up; {_GIVE_LENGTH}"
            return False
        if planned is not None and longest is not None and planned < steps < longest:
            warnings.warn(
                f"the recording ended after {steps} steps, since the episode's start left room only for {planned}; "
                + _GIVE_LENGTH,
                stacklevel=3,
            )
        return True

    def _warn_of_short_episode(self) -> None:
        """An episode that is shorter than planned leaves the end of a recording unplayed, whatever the seed."""
        simulator = self.simulator
        planned, played = simulator.time_limit, simulator.elapsed.item()
        cut_short = not self._why_stopped and 0 < played < (planned or 0)
        if cut_short and self.episode_steps is None and simulator.recorded and simulator.problem.horizon:
            warnings.warn(
                f"episodes start early enough in the recording for {planned} steps, but one was shorter. "
                f"If all are, they miss its later slots; {_GIVE_LENGTH}",
                stacklevel=3,
            )
