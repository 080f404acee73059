"""What a saved model tells of the envs that it was trained on."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rsma_agents.core.experience import Experience
from rsma_gym.core import InputError
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.recipe import FORMAT as RECIPE_FORMAT

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

EXPERIENCE = "experience"
"""The attribute in which a model that a learner has trained keeps the fields of its `Experience`."""

# Observations that all lie within their space show that they were raw, if there are at least this many entries and the
# space's lower bound is above this. Standardised ones fall on both sides of zero, so some would have left the space.
_ENOUGH_ENTRIES, _ROOMY_BELOW = 24, -1.5


def training_recipe(model: "BaseAlgorithm") -> dict[str, Any]:
    """The scenario and wrappers of the model's last training, which after fine-tuning are not those of its space."""
    episodes: Any = model.ep_info_buffer or [{}]
    recipe = episodes[-1].get("recipe") or _format_2_mark(model) or getattr(model.observation_space, "recipe", None)
    if model.env is not None:
        attached = getattr(model.env.observation_space, "recipe", None)
        if model._last_obs is not None:
            recipe = attached
        elif recipe and attached and attached["signatures"] != recipe["signatures"]:
            raise InputError(
                "this model was given an env of another scenario than its last, and has not learned on it since, so it "
                "does not say which it belongs to; give from_sb3 the path of its file, or load it without env="
            )
    if recipe is None:
        raise InputError(
            "this model does not say which scenario and wrappers it was trained with, so it cannot be scored "
            "safely; train it on an rsma-gym env that only rsma_gym.wrappers changed the observations of"
        )
    if recipe["format"] > RECIPE_FORMAT:
        raise InputError(f"this model is in format {recipe['format']}, from a newer rsma-gym; upgrade")
    return recipe


def experience_of(model: "BaseAlgorithm") -> Experience:
    """All that the model is known to have trained on.

    A learner notes each sitting in the model. Of training by other scripts, the model tells only the env that it was
    made with, those of its last episodes, and any that it still has.
    """
    last = training_recipe(model)
    first_seed = last.get("first_seed", 0)  # any env but `SB3VecEnv` plays the model's seed as it is
    seeds = range(0)
    if model.seed is not None and first_seed is not None and model.num_timesteps and "varied" not in last:
        seeds = range(first_seed + model.seed, first_seed + model.seed + model.n_envs)
    episodes: Any = model.ep_info_buffer or []
    recent = {id(recipe): recipe for episode in episodes if (recipe := episode.get("recipe"))}
    recipes = [getattr(model.observation_space, "recipe", last), *recent.values(), *last_recipes(model)]
    noted = Experience(**getattr(model, EXPERIENCE, {"steps": 0}))
    return noted.then(Experience.of(model.num_timesteps, recipes, seeds))


def last_recipes(model: "BaseAlgorithm") -> list[dict[str, Any]]:
    """The recipe of each env of the model's last training. There are several if it was a mixture."""
    last = training_recipe(model)
    return [last, *last.get("mixed_with", ())]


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
    return not (model.env is not None or training_recipe(model).get("raw_observations") or shown or still_marked)


def _format_2_mark(model: "BaseAlgorithm") -> dict[str, Any] | None:
    """Release 0.2.0 put the recipe in the metadata of its observations' type."""
    observations = model._last_obs, model._last_original_obs
    parts = [part for obs in observations for part in (obs.values() if isinstance(obs, dict) else [obs])]
    marks: list[Any] = [part.dtype.metadata or {} for part in parts if isinstance(part, np.ndarray)]
    return next(filter(None, (mark.get("rsma_gym_recipe") for mark in marks)), None)
