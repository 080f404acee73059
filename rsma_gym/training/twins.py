"""The `-RL-` twins of the ids, on which any RL library learns as it is.

A twin is the bare env under its family's `stock_action` and the `stock` wrapper. Its price adapts by itself, and its
seeds are those of training.
"""

import copy
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper

from rsma_gym.access import family
from rsma_gym.core import checks
from rsma_gym.core.lazy import load
from rsma_gym.core.screen import METADATA
from rsma_gym.core.seeding import FIRST_TRAINING_SEED, lane_seeds, training_seed
from rsma_gym.wrappers import for_rl, wrap

PRICE = {"rate": 0.1}


def make(twin_of: str, **kwargs: Any) -> "TrainingSeeds":
    """The entry point of the twin of an id. It takes that id's arguments."""
    spec = gym.spec(twin_of)
    bare = load(spec.entry_point)(**kwargs)
    # `gym.make` adds the time limit only afterwards, and it may be another than the id's. The wrappers must know an
    # episode's length now, so they are built on the id's limit, which is then taken out again.
    limited = gym.wrappers.TimeLimit(bare, spec.max_episode_steps) if spec.max_episode_steps else bare
    episode_steps = bare.episode_steps
    env = innermost = wrapped(limited)
    while innermost.env is not limited:
        innermost = innermost.env
    innermost.env, bare.episode_steps = bare, episode_steps
    return TrainingSeeds(env)


make.metadata = METADATA  # type: ignore[attr-defined]  # where `gym.make` looks for the render modes


def make_vector(twin_of: str, **kwargs: Any) -> "VectorTrainingSeeds":
    """The twin's vector entry point."""
    return VectorTrainingSeeds(wrapped(load(gym.spec(twin_of).vector_entry_point)(**kwargs)))


class TrainingSeeds(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """`reset(seed=s)` plays the first episode of the training seeded s, and so never one that is scored."""

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        gym.utils.RecordConstructorArgs.__init__(self)
        gym.Wrapper.__init__(self, env)
        self.observation_space = _marked(env.observation_space)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        """Start an episode, and return its first observation and info."""
        return self.env.reset(seed=_for_training(seed), options=options)


class VectorTrainingSeeds(VectorWrapper):
    """`reset(seed=s)` plays the lanes of the training seeded s. Each seed of a list is taken as a single env's."""

    def __init__(self, env: VectorEnv) -> None:
        super().__init__(env)
        self.single_observation_space = _marked(env.single_observation_space)
        self.autoreset_mode = env.metadata.get("autoreset_mode")  # TorchRL reads it from the outermost env

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new episodes, in all lanes or in those of `options["reset_mask"]`."""
        seeds: Any = seed
        is_list = np.ndim(seeds) > 0
        seeds = [_for_training(each) for each in lane_seeds(seed, self.num_envs)] if is_list else _for_training(seeds)
        return self.env.reset(seed=seeds, options=options)


def wrapped(env: Any) -> Any:
    """A bare env, single or vector, under the wrappers of its twin."""
    return wrap(for_rl(env, family(env).stock_action, PRICE), "stock")


def _for_training(seed: int | None) -> int | None:
    if seed is None or checks.integer("seed", seed, 0) >= FIRST_TRAINING_SEED:
        return seed
    return training_seed(seed)


def _marked(space: Any) -> Any:
    """The space, with a recipe that says that a model's own seed was no scored one, and that nothing was normalised.

    If something is normalised later, the constant entry of the `stock` wrapper gives that away.
    """
    space = copy.copy(space)
    space.recipe = space.recipe | {"first_seed": None, "raw_observations": True}
    return space
