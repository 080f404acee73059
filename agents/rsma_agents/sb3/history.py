"""What a model's saved state tells of the env that it was last trained on."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rsma_agents.core.experience import Experience
from rsma_gym.core import InputError
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.simulator import RECIPE_FORMAT

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

# Standardised observations fall on both sides of zero, so of this many, some would leave a space that ends above this.
_ENOUGH_ENTRIES, _ROOMY_BELOW = 24, -1.5


def training_recipe(model: "BaseAlgorithm") -> dict[str, Any]:
    """The scenario and wrappers of the model's last training, which after fine-tuning are not those of its space."""
    from rsma_gym.sb3.stamps import stamped_recipe

    recipe = getattr(model.observation_space, "recipe", None)
    stamped = stamped_recipe(model._last_obs) or stamped_recipe(model._last_original_obs)
    attached = recipe if model.env is None else getattr(model.env.observation_space, "recipe", None)
    if model._last_obs is not None:
        recipe = stamped or attached
    elif recipe and attached and attached["signatures"] != recipe["signatures"]:
        raise InputError(
            "this model was given an env of another scenario than its first, and has not learned on it since, so it "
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
    """What the model met in its first training and in its last."""
    last = training_recipe(model)
    first_seed = last.get("first_seed", 0)  # any env but `SB3VecEnv` plays the model's seed as it is
    seeds = range(0)
    if model.seed is not None and first_seed is not None and model.num_timesteps and "varied" not in last:
        seeds = range(first_seed + model.seed, first_seed + model.seed + model.n_envs)
    return Experience.of(model.num_timesteps, [getattr(model.observation_space, "recipe", last), last], seeds)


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
    return model.env is None and not _is_known_raw(model, n_lanes)


def _is_known_raw(model: "BaseAlgorithm", n_lanes: int) -> bool:
    """For a model whose last observations lie within its space."""
    from rsma_gym.sb3.stamps import stamped_recipe

    flat: Any = gym.spaces.flatten_space(model.observation_space)
    marked = isinstance(model._last_obs, np.ndarray) and stamped_recipe(model._last_obs) is not None
    shown = flat.low.min() > _ROOMY_BELOW and n_lanes * flat.low.size >= _ENOUGH_ENTRIES
    return training_recipe(model).get("raw_observations", False) or marked or bool(shown)
