"""A new scenario in every episode, for training a policy that belongs to none."""

import warnings
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from rsma_gym.core.seeding import FIRST_TRAINING_SEED, FIRST_VALIDATION_SEED
from rsma_gym.numerics.randomness import Purpose, generator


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
        """The episode's `seed`, or else one from the sequence, since a new env has no stream to run on with."""
        return self.next(None) if seed is None else seed


class NewScenarios(gym.Wrapper[Any, Any, Any, Any]):
    """Replaces its env at every reset by `make(scenario_seed=…)`."""

    def __init__(self, make: Callable[..., gym.Env[Any, Any]]) -> None:
        super().__init__(make(scenario_seed=FIRST_TRAINING_SEED))
        self._make, self._seeds = make, ScenarioSeeds()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self.env.close()
        # The first env has warned of the arguments. A user can do nothing about one unlucky draw among thousands.
        with warnings.catch_warnings(action="ignore"):
            self.env = self._make(scenario_seed=self._seeds.next(seed))
        return self.env.reset(seed=self._seeds.episode_seed(seed), options=options)
