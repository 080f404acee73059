"""The `-RL-` twins of the ids, on which any RL library learns as it is.

A twin is the bare env under one Gymnasium wrapper, which runs the transforms of the family's `stock_action` and then
`stock`. Its price adapts by itself, and its seeds are those of training.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from rsma_gym.access import AnyEnv, family, limited, problem
from rsma_gym.core import checks
from rsma_gym.core.lazy import load
from rsma_gym.core.problem import Problem
from rsma_gym.core.recipe import NamedWrapper, Recipe
from rsma_gym.core.screen import METADATA
from rsma_gym.core.seeding import FIRST_TRAINING_SEED, LARGEST_RUN_SEED, lane_seeds, training_seed
from rsma_gym.training.lanes import training_envs
from rsma_gym.training.scenarios import lane_env, varied_entries
from rsma_gym.wrappers import Transformed, VectorTransformed, rl_wrappers

PRICE = {"rate": 0.1}

# The numbered trainings use only the lower half of the training seeds. Larger numbers are folded into the upper half,
# and stay far enough from its end for any number of lanes.
_FIRST_SPARE_SEED = training_seed(LARGEST_RUN_SEED) + (training_seed(1) - training_seed(0))
_N_SPARE_SEEDS = 2**59


def make(twin_of: str, vary_scenario: bool = False, **kwargs: Any) -> "Twin":
    """The entry point of an id's twin. It takes that id's arguments, and `vary_scenario` as `make_vec_env` does."""
    spec = gym.spec(twin_of)
    make_bare = partial(load(spec.entry_point), **kwargs)
    if checks.flag("vary_scenario", vary_scenario):
        return Twin(lane_env(make_bare, twin_of, varied_entries(make_bare, kwargs)), spec.max_episode_steps)
    return Twin(make_bare(), spec.max_episode_steps)


make.metadata = METADATA  # type: ignore[attr-defined]  # where `gym.make` looks for the render modes


def make_vector(twin_of: str, vary_scenario: bool = False, **kwargs: Any) -> "VectorTwin":
    """The twin's vector entry point."""
    spec = gym.spec(twin_of)
    if checks.flag("vary_scenario", vary_scenario):
        n_envs, mode = kwargs.pop("num_envs", 1), kwargs.pop("autoreset_mode", AutoresetMode.NEXT_STEP)
        return VectorTwin(training_envs([(spec, kwargs)], n_envs, wrap=False, vary_scenario=True, autoreset_mode=mode))
    return VectorTwin(load(spec.vector_entry_point)(**kwargs))


class Twin(Transformed):
    """A single env as its twin. `reset(seed=s)` plays the first episode of the training seeded s, never a scored one.

    `gym.make` adds the time limit only afterwards, so the transforms take an episode's length from `usual_steps`, which
    is the limit that the id was registered with.
    """

    def __init__(self, env: gym.Env[Any, Any], usual_steps: int | None) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, usual_steps=usual_steps)
        self._usual_steps = usual_steps
        super().__init__(env, twin_wrappers(env))
        self.observation_space = _marked(self.observation_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info."""
        return super().reset(seed=_for_training(seed), options=options)

    def _problems(self) -> list[Problem]:
        return [limited(problem(self.env), self._usual_steps)]


class VectorTwin(VectorTransformed):
    """A vector env as its twin.

    `reset(seed=s)` plays the lanes of the training seeded s. Each seed of a list is taken as a single env's.
    """

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env, twin_wrappers(env))
        self.single_observation_space = _marked(self.single_observation_space)

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new episodes, in all lanes or in those of `options["reset_mask"]`."""
        seeds: Any = seed
        if np.ndim(seeds) == 0:
            return super().reset(seed=_for_training(seeds), options=options)
        return super().reset(seed=[_for_training(each) for each in lane_seeds(seeds, self.num_envs)], options=options)


def twin_wrappers(env: AnyEnv) -> list[NamedWrapper]:
    """The wrappers that make a bare env its twin, innermost first."""
    owner = family(env)
    return [*rl_wrappers(owner, owner.stock_action, PRICE), NamedWrapper("stock", {})]


def _for_training(seed: int | None) -> int | None:
    """The seed that a twin plays when it is given `seed`. Gymnasium allows any whole number from 0."""
    if seed is None:
        return None
    seed = checks.integer("seed", seed, 0)
    if seed <= LARGEST_RUN_SEED:
        return training_seed(seed)
    if seed < FIRST_TRAINING_SEED:
        return _FIRST_SPARE_SEED + seed % _N_SPARE_SEEDS
    return seed


def _marked(space: gym.Space[Any]) -> gym.Space[Any]:
    """The space, with a recipe that says that no scored episode is played, and that nothing was normalised.

    If something is normalised later, the constant entry of the `stock` wrapper gives that away.
    """
    return replace(Recipe.of(space), first_seed=None, raw_observations=True).attached_to(space)
