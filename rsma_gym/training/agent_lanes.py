"""Copies of a PettingZoo environment as one vector env, so that a single policy can play every agent."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from gymnasium.vector.utils import batch_space

from rsma_gym.access import Seat, problem, seat
from rsma_gym.core.recipe import Recipe
from rsma_gym.core.seeding import lane_seeds, masked_lanes
from rsma_gym.training.scenarios import ScenarioSeeds


class AgentLanes(gym.vector.VectorEnv):
    """Lane c·n + i is agent i of copy c, and a copy takes the seed of its first lane. Autoreset is disabled.

    `make` builds one copy. `varied` is as in `Recipe`. Unless it is None, `make` is called anew for every episode, with
    a `scenario_seed`.
    """

    def __init__(self, make: Callable[..., Any], n_copies: int, varied: tuple[str, ...] | None = None) -> None:
        self.copies: list[Any] = [make() for _ in range(n_copies)]
        self._make = make
        self._scenarios = None if varied is None else [ScenarioSeeds() for _ in range(n_copies)]
        first = self.copies[0]
        self._names = first.possible_agents
        self.num_envs = n_copies * len(self._names)
        self.max_episode_steps = first.unwrapped.max_cycles
        self.metadata = {**first.metadata, "autoreset_mode": AutoresetMode.DISABLED}
        self.render_mode = first.render_mode

        space = first.observation_space(self._names[0])
        recipe = replace(Recipe.of(space), varied=varied)
        signatures = tuple(problem(first, name).signature() for name in self._names)
        if varied is None and any(each != signatures[0] for each in signatures):
            recipe = replace(recipe, signatures=signatures)
        space = recipe.attached_to(space)
        self.single_observation_space, self.single_action_space = space, first.action_space(self._names[0])
        self.observation_space = batch_space(space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._observations: list[Any] = [None] * self.num_envs

    def seats(self) -> list[Seat]:
        """Each lane's part of its copy."""
        return [seat(env, name) for env in self.copies for name in self._names]

    def get_attr(self, name: str) -> list[Any]:
        """An attribute of each lane's seat, such as its `simulator`."""
        return [getattr(each, name) for each in self.seats()]

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        seeds, n_agents = lane_seeds(seed, self.num_envs), len(self._names)
        infos: dict[str, Any] = {}
        options = dict(options or {})
        for index in np.unique(masked_lanes(options.pop("reset_mask", None), self.num_envs) // n_agents).tolist():
            obs, info = self._reset_copy(index, seeds[index * n_agents], options)
            for lane, name in enumerate(self._names, index * n_agents):
                self._observations[lane], infos = obs[name], self._add_info(infos, info[name], lane)
        return _stack(self._observations), infos

    def step(self, actions: Any) -> tuple[Any, ...]:
        by_copy = np.reshape(actions, (len(self.copies), len(self._names), *np.shape(actions)[1:]))
        results = [
            env.step(dict(zip(self._names, each, strict=True))) for env, each in zip(self.copies, by_copy, strict=True)
        ]
        parts = [[result[n][name] for result in results for name in self._names] for n in range(5)]
        self._observations = parts[0]
        return tuple(_stack(part) for part in parts)

    def render(self) -> Any:
        return tuple(frame for env in self.copies for frame in [env.render()] * len(self._names))

    def _reset_copy(self, index: int, seed: int | None, options: dict[str, Any]) -> tuple[dict[str, Any], ...]:
        if self._scenarios:
            self.copies[index] = self._make(scenario_seed=self._scenarios[index].next(seed))
            seed = self._scenarios[index].episode_seed(seed)
        return self.copies[index].reset(seed=seed, options=options)


def _stack(values: list[Any]) -> Any:
    if isinstance(values[0], dict):
        return {key: np.array([value[key] for value in values]) for key in values[0]}
    return np.array(values)
