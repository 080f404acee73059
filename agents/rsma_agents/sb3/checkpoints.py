"""A model's file with all that its training needs to go on, and what may change when it does."""

from collections.abc import Mapping
from io import BytesIO
from pathlib import Path
from typing import Any

from rsma_gym.sb3 import SB3VecEnv  # before SB3 itself: it says what to install

# isort: split
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm

from rsma_agents.core.actions import action_named
from rsma_agents.core.catalogue import SB3_ALGORITHMS
from rsma_agents.core.experience import Experience
from rsma_agents.core.learner import UnchangeableError
from rsma_agents.sb3.files import load_model
from rsma_agents.sb3.history import experience_of, last_recipes
from rsma_agents.sb3.settings import flattened, settings_of
from rsma_gym.core import InputError
from rsma_gym.core.recipe import Recipe
from rsma_gym.core.values import shown
from rsma_gym.training.lanes import prices_of

_EXTRAS = "checkpoint"
"""The model's attribute that holds what SB3 itself does not save."""
_CHANGEABLE = (
    *("learning_rate", "gamma", "batch_size", "max_grad_norm"),
    *("gae_lambda", "n_epochs", "clip_range", "vf_coef", "target_kl"),
    *("tau", "train_freq", "gradient_steps", "learning_starts", "action_noise"),
)
"""The arguments that take effect on a loaded model. Others are built into its networks or its replay buffer."""
_CHANGEABLE_ON_POLICY = ("ent_coef", "n_steps")


def checkpoint_of(model: BaseAlgorithm, given: Mapping[str, Any]) -> bytes:
    """The file of a `Checkpoint`: the model with any replay buffer, its price, and the arguments that it was given."""
    assert isinstance(model.env, SB3VecEnv)
    multipliers = [price.multiplier for price in prices_of(model.env.vector_env)]
    vars(model)[_EXTRAS] = {"multipliers": multipliers, "given": flattened(given)}
    model.save(buffer := BytesIO(), include=["replay_buffer"])
    del vars(model)[_EXTRAS]
    return buffer.getvalue()


class Checkpoint:
    """A training's latest model, from which it can go on. Any saved model will do, with the price at its start."""

    def __init__(self, file: Path) -> None:
        self.file, self.model = file, load_model(file.resolve())
        self.steps = self.model.num_timesteps
        self.extras: dict[str, Any] = getattr(self.model, _EXTRAS, {})
        self.multipliers: list[float] = self.extras.get("multipliers", [])
        self.experience = experience_of(self.model)
        recipes = last_recipes(self.model)
        self.last_envs = Experience.of(self.steps, recipes)
        """What its last sitting trained on."""
        self.varied = recipes[0].varied is not None
        """Whether each episode had a scenario of its own."""
        self._wrappers = _wrapper_names(recipes[0])

    @property
    def learner_name(self) -> str:
        """Its algorithm, as `--algo` names it."""
        algorithm = type(self.model)
        name = algorithm.__name__
        return name.lower() if name.lower() in SB3_ALGORITHMS else f"{algorithm.__module__}:{name}"

    def action(self, family: str) -> str | None:
        """The name of the family's wrappers that it learns through, if it has one."""
        return action_named(last_recipes(self.model)[0], family)

    def changes(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Those of the algorithm's arguments that it had otherwise. One that would have no effect is refused."""
        had = settings_of(self.model) | self.extras.get("given", {})
        changeable = _CHANGEABLE + (_CHANGEABLE_ON_POLICY if isinstance(self.model, OnPolicyAlgorithm) else ())
        changed = {}
        for name, value in flattened(given).items():
            before = had.get(name, shown(getattr(self.model.policy, name, None)))
            if value != before:
                if name not in changeable:
                    raise UnchangeableError(self.file, name, before, value)
                changed[name] = value
        return changed

    def load(self, algorithm: type[BaseAlgorithm], venv: SB3VecEnv, **arguments: Any) -> BaseAlgorithm:
        """A model to train on `venv`, with these arguments in place of those in the file."""
        model = algorithm.load(self.file, venv, **arguments)
        vars(model).pop(_EXTRAS, None)
        # It belongs to the new envs from now on, even before an episode has ended there.
        model.observation_space, model.ep_info_buffer = venv.observation_space, None
        return model

    def require_fit(self, venv: SB3VecEnv, policy: type | None) -> None:
        """Raise an error unless the training can go on with these envs, and with this policy if one was named."""
        wrappers = _wrapper_names(Recipe.of(venv.observation_space))
        if wrappers != self._wrappers:
            raise InputError(
                f"{self.file} was trained under other wrappers ({', '.join(self._wrappers)}) than these "
                f"({', '.join(wrappers)}); leave action out, or start a new training"
            )
        if (venv.observation_space, venv.action_space) != (self.model.observation_space, self.model.action_space):
            raise InputError(
                f"{self.file} was trained on other observations or actions than this env has; give the id and the "
                "sizes that it had, or start a new training"
            )
        if venv.num_envs != self.model.n_envs:
            raise UnchangeableError(self.file, "n_envs", self.model.n_envs, venv.num_envs)
        if policy not in (None, self.model.policy_class):
            raise UnchangeableError(self.file, "policy", shown(self.model.policy_class), shown(policy))


def _wrapper_names(recipe: Recipe) -> list[str]:
    return [wrapper.name for wrapper in recipe.wrappers]
