"""A new scenario in every episode, for training a policy that belongs to none.

A native vector env changes the scenario of a lane in its simulator, if that can do so. Any other env is made anew for
each episode, with its wrappers, since a user's code may have read the scenario when it was built. Both ways play the
same episodes.
"""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeGuard

import gymnasium as gym
import numpy as np

from rsma_gym.access import family, simulators
from rsma_gym.core import InputError
from rsma_gym.core.lazy import load
from rsma_gym.core.recipe import Recipe
from rsma_gym.core.seeding import FIRST_TRAINING_SEED, FIRST_VALIDATION_SEED
from rsma_gym.core.vector import NativeVectorEnv
from rsma_gym.numerics.randomness import Purpose, generator


def varied_entries(make: Callable[..., Any], kwargs: Mapping[str, Any]) -> tuple[str, ...] | None:
    """The entries of the problem's signature that change with the scenario, or None if the family has no scenario.

    `make` builds an env with the arguments `kwargs`, and with any others that it is given.
    """
    if "scenario_seed" in kwargs:
        raise InputError("vary_scenario draws a scenario_seed for each episode; leave one of the two out")
    if family(make()).scenario is None:
        return None
    envs = [make(scenario_seed=FIRST_TRAINING_SEED + n) for n in range(2)]
    first, second = (simulators(env)[0].problem.signature() for env in envs)
    return tuple(name for name in first if first[name] != second[name])


def can_change_scenarios(envs: gym.vector.VectorEnv) -> TypeGuard[NativeVectorEnv]:
    """Whether `envs` is its family's own vector env, with a simulator whose class defines `change_scenario`.

    To inherit that is not enough, since a subclass may keep more of the scenario than the inherited method replaces.
    """
    own_class = family(envs).vector_env
    is_own = own_class is not None and type(envs) is load(own_class)
    return is_own and "change_scenario" in vars(type(simulators(envs)[0]))


def lane_env(make: Callable[..., gym.Env[Any, Any]], env_id: str, varied: tuple[str, ...] | None) -> gym.Env[Any, Any]:
    """A single env whose recipe says what is `varied`. Unless that is None, every episode has a new scenario."""
    env = make() if varied is None else RemadeEnv(make)
    recipe = Recipe.find(env.observation_space)
    if recipe is None:  # one of the id's own wrappers has replaced the observation space
        recipe = replace(simulators(env)[0].recipe, own_id=env_id)
    env.observation_space = replace(recipe, varied=varied).attached_to(env.observation_space)
    return env


class ScenarioSeeds:
    """Draws the `scenario_seed` of one lane's episodes. All lie above the seeds that models are scored on."""

    def __init__(self) -> None:
        self._rng: np.random.Generator | None = None

    def next(self, seed: int | None) -> int:
        """The `scenario_seed` of the next episode. If that episode has a `seed`, the sequence restarts from it."""
        if seed is not None or self._rng is None:
            self._rng = generator(seed, Purpose.WRAPPER)
        return int(self._rng.integers(FIRST_TRAINING_SEED, FIRST_VALIDATION_SEED))

    def episode_seed(self, seed: int | None) -> int:
        """The episode's `seed`, or else one from the sequence, since a new scenario has no stream to run on with."""
        return self.next(None) if seed is None else seed


class LaneScenarios:
    """The `prepare_episode` of a native vector env whose every episode has a new scenario."""

    def __init__(self, envs: NativeVectorEnv) -> None:
        self._envs = envs
        self._seeds = [ScenarioSeeds() for _ in range(envs.num_envs)]

    def __call__(self, lane: int, seed: int | None) -> int:
        """Change the lane's scenario, and return the seed of its episode."""
        with _no_warnings():
            self._envs.change_scenario(lane, self._seeds[lane].next(seed))
        return self._seeds[lane].episode_seed(seed)


class RemadeEnv(gym.Wrapper[Any, Any, Any, Any]):
    """Replaces its env at every reset by `make(scenario_seed=…)`."""

    def __init__(self, make: Callable[..., gym.Env[Any, Any]]) -> None:
        super().__init__(make(scenario_seed=FIRST_TRAINING_SEED))
        self._make, self._seeds = make, ScenarioSeeds()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode in a new env, and return its first observation and info."""
        old = self.env
        with _no_warnings():
            self.env = self._make(scenario_seed=self._seeds.next(seed))
        self.env.unwrapped.spec = old.unwrapped.spec  # `gym.make` gives a twin's spec only to its first env
        old.close()
        return self.env.reset(seed=self._seeds.episode_seed(seed), options=options)


def _no_warnings() -> warnings.catch_warnings:
    """Silences a new scenario. The first has warned of the arguments, and a user cannot help one unlucky draw."""
    return warnings.catch_warnings(action="ignore")
