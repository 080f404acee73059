"""What a model's saved state tells of the env that it was last trained on."""

from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np

from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.simulator import RECIPE_FORMAT

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm

# Standardised observations fall on both sides of zero, so some leave any space whose entries cannot go below this.
_ROOMY_BELOW = -1.5
_LANES_TO_SEE_A_LINE = 3


def training_recipe(model: "BaseAlgorithm") -> dict[str, Any]:
    """The scenario and wrappers of the model's last training, which after fine-tuning are not those of its space."""
    from rsma_gym.sb3.stamps import stamped_recipe

    recipe = getattr(model.observation_space, "recipe", None)
    stamped = stamped_recipe(model._last_obs) or stamped_recipe(model._last_original_obs)
    attached = recipe if model.env is None else getattr(model.env.observation_space, "recipe", None)
    if model._last_obs is not None:
        recipe = stamped or attached
    elif recipe and attached and attached["signatures"] != recipe["signatures"]:
        raise ValueError(
            "this model was given an env of another scenario than its first, and has not learned on it since, so it "
            "does not say which it belongs to; give from_sb3 the path of its file, or load it without env="
        )
    if recipe is None:
        raise ValueError(
            "this model does not say which scenario and wrappers it was trained with, so it cannot be scored "
            "safely; train it on an rsma-gym env that only rsma_gym.wrappers changed the observations of"
        )
    if recipe["format"] > RECIPE_FORMAT:
        raise ValueError(f"this model is in format {recipe['format']}, from a newer rsma-gym; upgrade")
    return recipe


def may_need_normalising(model: "BaseAlgorithm") -> bool:
    """Whether the model may have been trained on observations that `VecNormalize` standardised.

    SB3 saves the last observations that the model saw. Off-policy algorithms always save raw ones beside them, and the
    others only under `VecNormalize`.
    """
    seen: Any = model._last_obs
    raw: Any = model._last_original_obs
    space = model.observation_space
    if seen is None:  # untrained, or `load(file, env=…)` has dropped them
        return raw is not None
    if any(copy_lane(seen, lane) not in space for lane in range(_n_lanes(seen))):
        return True
    flat: Any = gym.spaces.flatten_space(space)
    if raw is None or flat.low.min() > _ROOMY_BELOW:
        return False
    off_policy = hasattr(model, "replay_buffer")
    return not off_policy or _n_lanes(seen) < _LANES_TO_SEE_A_LINE or _rescaled(_table(raw), _table(seen))


def _rescaled(raw: np.ndarray, seen: np.ndarray) -> bool:
    """Whether most columns of `seen` that differ from `raw` are a linear function of it.

    Without `VecNormalize`, `raw` is a step older than `seen`.
    """
    telling = (np.ptp(raw, axis=0) > 0) & (np.ptp(seen, axis=0) > 0) & (raw != seen).any(axis=0)
    x, y = ((part - part.mean(axis=0)) / part.std(axis=0) for part in (raw[:, telling], seen[:, telling]))
    return 2 * np.isclose(x, y, atol=1e-3).all(axis=0).sum() > telling.sum()


def _table(obs: Any) -> np.ndarray:
    parts = [obs[key] for key in sorted(obs)] if isinstance(obs, dict) else [obs]
    return np.hstack([part.reshape(len(part), -1) for part in parts], dtype=float)


def _n_lanes(obs: Any) -> int:
    return len(_table(obs))
