"""What a saved model tells of the envs that it was trained on."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rsma_agents.core.experience import Experience
from rsma_gym.core import InputError
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.recipe import Recipe

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

EXPERIENCE = "experience"
"""The attribute in which a model that a learner has trained keeps the fields of its `Experience`."""

# Observations that all lie within their space show that they were raw, if there are at least this many entries and the
# space's lower bound is above this. Standardised ones fall on both sides of zero, so some would have left the space.
_ENOUGH_ENTRIES, _ROOMY_BELOW = 24, -1.5


def training_recipe(model: "BaseAlgorithm") -> Recipe:
    """The scenario and wrappers of the model's last training, which after fine-tuning are not those of its space."""
    newest_first = [
        *Recipe.find_in_episodes(list(model.ep_info_buffer or [])[-1:]),
        Recipe.find_in_observation(model._last_obs),
        Recipe.find_in_observation(model._last_original_obs),
        Recipe.find(model.observation_space),
    ]
    recipe = next(filter(None, newest_first), None)
    if model.env is not None:
        attached = Recipe.find(model.env.observation_space)
        if model._last_obs is not None:
            recipe = attached
        elif recipe and attached and attached.signatures != recipe.signatures:
            raise InputError(
                "this model was given an env of another scenario than its last, and has not learned on it since, so it "
                "does not say which it belongs to; give from_sb3 the path of its file, or load it without env="
            )
    if recipe is None:
        raise InputError(
            "this model does not say which scenario and wrappers it was trained with, so it cannot be scored "
            "safely; train it on an rsma-gym env that only rsma_gym.wrappers changed the observations of"
        )
    return recipe


def experience_of(model: "BaseAlgorithm") -> Experience:
    """All that the model is known to have trained on.

    A learner notes each sitting in the model. Of training by other scripts, the model tells only the env that it was
    made with, those of its last episodes, and any that it still has.
    """
    last = training_recipe(model)
    seeds = range(0)
    if model.seed is not None and last.first_seed is not None and model.num_timesteps and last.varied is None:
        first_seed = last.first_seed + model.seed
        seeds = range(first_seed, first_seed + model.n_envs)
    recent = Recipe.find_in_episodes(model.ep_info_buffer or [])
    recipes = [Recipe.find(model.observation_space) or last, *recent, *last_recipes(model)]
    noted = Experience(**getattr(model, EXPERIENCE, {"steps": 0}))
    return noted.then(Experience.of(model.num_timesteps, recipes, seeds))


def last_recipes(model: "BaseAlgorithm") -> list[Recipe]:
    """The recipe of each env of the model's last training. There are several if it was a mixture."""
    last = training_recipe(model)
    return [last, *last.mixed_with]


def may_need_normalising(model: "BaseAlgorithm") -> bool:
    """Whether the model may have been trained on observations that `VecNormalize` standardised.

    SB3 saves raw observations beside the last that the model saw. On-policy algorithms do so only under
    `VecNormalize`. Off-policy ones always do, so there it takes other evidence that the observations were raw.
    """
    from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

    seen: Any = model._last_obs
    if model._last_original_obs is None:
        return False
    if seen is None or not isinstance(model, OffPolicyAlgorithm):
        return True
    n_lanes = len(next(iter(seen.values())) if isinstance(seen, dict) else seen)
    if any(copy_lane(seen, lane) not in model.observation_space for lane in range(n_lanes)):
        return True
    flat: Any = gym.spaces.flatten_space(model.observation_space)
    shown = flat.low.min() > _ROOMY_BELOW and n_lanes * flat.low.size >= _ENOUGH_ENTRIES
    still_marked = isinstance(seen, np.ndarray) and seen.dtype.metadata  # which standardising would have removed
    return not (model.env is not None or training_recipe(model).raw_observations or shown or still_marked)
