"""The PettingZoo shell around one simulator per agent."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.screen import METADATA, Screen
from rsma_gym.core.simulator import ONLY_LANE, Painter, Simulator, start_episodes

# Agent i of an env seeded s gets s + i times this prime: the first plays the single env's episode, and no two
# seeds share an agent's.
_SEED_STRIDE = 1_000_000_000_039
MAX_AGENTS = 256


def agent_seed(seed: int | None, index: int) -> int | None:
    return None if seed is None else seed + index * _SEED_STRIDE


@dataclass(eq=False, repr=False, kw_only=True)
class MultiAgentEnv(ParallelEnv):
    """Inherit this after a family's settings, under `@environment`, and write `make_simulators` and `advance`."""

    metadata: ClassVar[dict[str, Any]] = {**METADATA, "is_parallelizable": True}

    max_cycles: int | None = None
    """The most steps in an episode. Each id sets its family's."""
    render_mode: str | None = None
    """`"rgb_array"` makes `render` return a picture, and `"human"` shows each step in a window."""
    uniform_info: bool = False
    """True gives a reset's info exactly the keys of a step's, all zero, as some libraries require."""

    def __post_init__(self) -> None:
        self.metadata = dict(self.metadata)  # type: ignore[misc]  # its own, since wrappers write into it
        self._screen = Screen(self.render_mode)
        checks.flag("uniform_info", self.uniform_info)
        self.max_cycles = None if self.max_cycles is None else checks.integer("max_cycles", self.max_cycles)
        self.simulators = simulators = self.make_simulators()
        for simulator in simulators.values():
            simulator.time_limit = self.max_cycles
        self.possible_agents = list(simulators)
        self.agents: list[str] = []
        self.observation_spaces = {name: each.observation_space for name, each in simulators.items()}
        self.action_spaces = {name: each.action_space for name, each in simulators.items()}
        self._state_parts = gym.spaces.Tuple([self.state_part_space(each) for each in simulators.values()])
        flat: Any = gym.spaces.flatten_space(self._state_parts)
        self.state_space = gym.spaces.Box(flat.low.astype(np.float32), flat.high.astype(np.float32))
        self._painters: list[Painter] = []

    def make_simulators(self) -> Mapping[str, Simulator[Any]]:
        """A simulator with one lane for each agent, by name."""
        raise NotImplementedError

    def observation_space(self, agent: str) -> gym.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gym.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[dict[str, Any], ...]:
        seed = None if seed is None else checks.integer("seed", seed, 0)
        try:
            checks.options(options, self.simulators[self.possible_agents[0]].reset_options)
        except ValueError as error:  # PettingZoo's own API test sends an unknown one
            warnings.warn(str(error), stacklevel=2)
        by_seat = self.seat_options(seed, options or {})
        infos = {}
        for index, (name, simulator) in enumerate(self.simulators.items()):
            info = start_episodes(simulator, ONLY_LANE, [agent_seed(seed, index)], by_seat[index], self.uniform_info)
            infos[name] = {key: value[0] for key, value in info.items()}
        self.agents = self.possible_agents.copy()
        if self.render_mode == "human":
            self.render()
        return self._observations(), infos

    def step(self, actions: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise gym.error.ResetNeeded("no episode is running; call reset() before step()")
        if not isinstance(actions, Mapping) or actions.keys() != self.simulators.keys():
            raise InputError(f"the actions {actions!r:.80} are not allowed; give a dict with the keys {self.agents}")
        for name, simulator in self.simulators.items():
            try:
                simulator.check(actions[name], ONLY_LANE, False)
            except ValueError as error:
                raise InputError(f"{name}: {error}") from None
        rewards = self.advance([actions[name] for name in self.agents])
        terminated = any(each.terminated.item() for each in self.simulators.values())
        truncated = not terminated and any(
            each.elapsed.item() >= min(each.length.item(), self.max_cycles or np.inf)
            for each in self.simulators.values()
        )
        names, self.agents = self.agents, [] if terminated or truncated else self.agents
        if self.render_mode == "human":
            self.render()
        return (
            self._observations(),
            dict(zip(names, rewards, strict=True)),
            dict.fromkeys(names, terminated),
            dict.fromkeys(names, truncated),
            {name: simulator.info.lane(0) for name, simulator in self.simulators.items()},
        )

    def seat_options(self, seed: int | None, options: Mapping[str, Any]) -> list[Mapping[str, Any]]:
        """Each simulator's options for a reset."""
        return [options] * len(self.simulators)

    def advance(self, actions: list[Any]) -> list[float]:
        """Step every simulator on actions that have been checked, and return the rewards."""
        raise NotImplementedError

    def state_part_space(self, simulator: Any) -> gym.Space[Any]:
        return simulator.problem.observation_space

    def state_part(self, simulator: Any) -> Any:
        return copy_lane(simulator.observation, 0)

    def state(self) -> np.ndarray:
        """Every agent's part of the state in turn, as one float32 vector."""
        parts = tuple(self.state_part(simulator) for simulator in self.simulators.values())
        return np.asarray(gym.spaces.flatten(self._state_parts, parts), np.float32)

    def render(self) -> np.ndarray | None:
        """The agents' pictures, one above the other."""
        if self._screen.is_off():
            return None
        self._painters = self._painters or [each.painter(0, name) for name, each in self.simulators.items()]
        return self._screen.present(np.concatenate([painter() for painter in self._painters]))

    def close(self) -> None:
        """Close the window, if there is one."""
        self._screen.close()

    def _observations(self) -> dict[str, Any]:
        return {name: copy_lane(simulator.observation, 0) for name, simulator in self.simulators.items()}
