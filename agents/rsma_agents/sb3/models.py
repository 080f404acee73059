"""Trained Stable-Baselines3 models as agents."""

import copy
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import cloudpickle

from rsma_agents.core.player import Player, Policy, Predict
from rsma_agents.sb3.files import find_file, load_model
from rsma_agents.sb3.history import experience_of, training_recipe
from rsma_agents.sb3.normalizing import GivenNormalizer, normalizer_for
from rsma_gym import AnyEnv
from rsma_gym.core import InputError, checks
from rsma_gym.core.transform import Spaces

if TYPE_CHECKING:
    from stable_baselines3.common.base_class import BaseAlgorithm
    from stable_baselines3.common.policies import BasePolicy


def from_sb3(
    model: "BaseAlgorithm | str | os.PathLike[str]", vec_normalize: GivenNormalizer = None, trained_here: bool = False
) -> "TrainedModel":
    """A model, or the path of a saved one, as an agent for `evaluate` and `make`.

    It plays the bare env with deterministic actions, through the wrappers it was trained with, and refuses a scenario
    that it does not fit, such as another codebook, and a test part that it has trained on.

    Args:
        model: A model of Stable-Baselines3 or sb3-contrib. Loading a file unpickles it, so load only those you trust.
        vec_normalize: If the model was trained under `VecNormalize` and has since been saved, that object or its
            file. False says that its observations were not normalised.
        trained_here: Play it though its file names another codebook, as the file of a fine-tuned model may.
    """
    if isinstance(model, str | os.PathLike):
        path = find_file(Path(model))
        return TrainedModel(load_model(path), vec_normalize, trained_here, path)
    if not hasattr(model, "policy"):
        raise InputError(f"{model!r} is not a Stable-Baselines3 model; give one, or the path of a saved one")
    return TrainedModel(model, vec_normalize, trained_here, None)


class TrainedModel(Policy):
    """Call it with `(env, seed)`. It holds the policy as it was when `from_sb3` was called."""

    def __init__(
        self, model: "BaseAlgorithm", vec_normalize: GivenNormalizer, trained_here: bool, path: Path | None
    ) -> None:
        self.__name__, self.path = type(model).__name__, path
        if any(base.__name__ == "MaskableActorCriticPolicy" for base in type(model.policy).__mro__):
            raise InputError(
                "a MaskablePPO model acts on masks from a wrapper that is not saved with it; "
                "write an agent that applies them"
            )
        self.recipe = training_recipe(model)
        self._fits_any_rows = getattr(model.policy, "fits_any_rows", False)
        self.fits_any_scenario = checks.flag("trained_here", trained_here) or self._fits_any_rows
        self.spaces = model.policy.observation_space, model.policy.action_space
        self.experience = experience_of(model)
        self.normalizer = normalizer_for(model, vec_normalize, path)
        # Building it anew would lose some of its arguments, and deepcopy refuses a policy that has just been trained.
        self.policy: BasePolicy = cloudpickle.loads(cloudpickle.dumps(model.policy)).to("cpu")

    def __call__(self, env: AnyEnv, seed: int | None = None, together: bool = False) -> Player:
        self.experience.refuse_test(env)
        return super().__call__(env, seed, together)

    def predictor(self, spaces: Spaces) -> Predict:
        policy: Any = copy.copy(self.policy)
        if self._fits_any_rows:
            policy.use_spaces(*spaces)
        else:
            self.require(spaces)
        normalized = self.normalizer or (lambda obs: obs)
        return lambda obs, memory: policy.predict(normalized(obs), memory, deterministic=True)
