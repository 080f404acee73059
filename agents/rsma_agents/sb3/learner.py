"""Any algorithm of Stable-Baselines3 as a learner."""

import sys
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from io import BytesIO
from typing import Any

from rsma_gym.sb3 import RowPolicy, SB3VecEnv  # before SB3 itself: it says what to install

# isort: split
import numpy as np
from gymnasium import spaces
from stable_baselines3 import TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import HumanOutputFormat, Logger, configure
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.save_util import load_from_zip_file

import rsma_gym
from rsma_agents.core.course import Course
from rsma_agents.core.experience import Experience
from rsma_agents.core.generators import seeded_generators
from rsma_agents.core.learner import DivergedError, Learner, UnchangeableError
from rsma_agents.core.suite import Training
from rsma_agents.sb3.checkpoints import Checkpoint, checkpoint_of
from rsma_agents.sb3.files import for_playing, restore_settings, with_experience
from rsma_agents.sb3.models import TrainedModel
from rsma_agents.sb3.settings import (
    INCIDENTAL,
    anneal,
    annealed_from,
    merged,
    settings_for,
    settings_of,
    updates_per_step,
)
from rsma_gym.core import InputError, checks
from rsma_gym.core.lazy import load
from rsma_gym.core.recipe import Recipe
from rsma_gym.training.lanes import has_own_spaces, prices_of

_LANES_PER_COPY = 4  # roughly, for a PettingZoo id, whose every seat is a lane
_ACTION_NOISE = 0.1  # TD3 and DDPG explore only by this
_NO_DISTRIBUTION = "to satisfy the constraint"  # what torch says of a mean that is NaN, or a spread that is zero


class SB3Learner(Learner):
    """Runs `algorithm` with the family's settings. Further arguments go to the algorithm or to its network."""

    suffix = ".zip"

    def __init__(
        self,
        algorithm: str | type[BaseAlgorithm],
        /,
        action: str | None = None,
        policy: str | type | None = None,
        n_envs: int | None = None,
        **arguments: Any,
    ) -> None:
        self.algorithm: type[BaseAlgorithm] = load(algorithm)
        self.action, self.policy, self.arguments = action, policy, arguments
        self.n_envs = None if n_envs is None else checks.integer("n_envs", n_envs)
        self.steps = 0  # stands for the family's own number
        self.resume: Checkpoint | None = None
        """Where the training is to go on from, if it is not a new one."""

    def steps_on(self, course: Course) -> int:
        return self.steps or settings_for(self.algorithm, course).steps

    def trial(self, course: Course) -> TrainedModel:
        # The training gives the same warnings again.
        with warnings.catch_warnings(action="ignore"), seeded_generators(0):
            return TrainedModel(self.build(course, None), False, False, None)

    def train(self, course: Course, seed: int) -> BaseAlgorithm:
        model = self.build(course, seed)
        if course.log_folder is not None:
            model.set_logger(configure(str(course.log_folder), ["tensorboard"]))
        elif model.tensorboard_log is None:  # SB3's own logger would leave a folder in the temporary directory
            model.set_logger(Logger(None, [HumanOutputFormat(sys.stdout)] if model.verbose else []))
        try:
            course.report(model.num_timesteps, model)
            model.learn(course.steps, _Reporter(course), reset_num_timesteps=self.resume is None)
        except (ValueError, RuntimeError) as error:
            if _NO_DISTRIBUTION in str(error) or _has_diverged(model):
                raise _divergence(model) from error
            raise
        course.report(model.num_timesteps, model)
        return model

    def hyperparameters(self, saved: bytes) -> dict[str, Any]:
        """The algorithm's arguments as its model holds them, SB3's defaults included, and what follows from them."""
        model = for_playing(self.algorithm, BytesIO(saved))
        restore_settings(model, load_from_zip_file(BytesIO(saved), device="cpu")[0] or {})
        return settings_of(model) | {
            "net_arch": getattr(model.policy, "net_arch", None),
            "anneal": annealed_from(model.learning_rate) is not None,
            "updates_per_step": updates_per_step(model),
        }

    def save(self, agent: BaseAlgorithm) -> bytes:
        if _has_diverged(agent):
            raise _divergence(agent)
        agent.save(buffer := BytesIO())
        return buffer.getvalue()

    def load(self, saved: bytes) -> TrainedModel:
        return TrainedModel(for_playing(self.algorithm, BytesIO(saved)), False, False, None)

    def finished(self, saved: bytes, experience: Experience) -> bytes:
        """Note the whole training in the model's file, since choosing the model took all of its steps and data."""
        return with_experience(saved, experience)

    def checkpoint(self, model: BaseAlgorithm) -> bytes:
        """The file from which this model's training can go on."""
        return checkpoint_of(model, self._given(model.policy_class))

    def changes(self) -> dict[str, Any]:
        """The arguments that differ from those of the training that is resumed."""
        assert self.resume is not None
        return self.resume.changes(self._given(self.resume.model.policy_class))

    def build(self, course: Course, seed: int | None) -> BaseAlgorithm:
        """The model before this sitting's training, on envs of its own."""
        settings = settings_for(self.algorithm, course)
        if self.resume is not None:
            return self._resumed(self.resume, course, settings, seed)
        venv, own_wrappers = self._envs(course, settings)
        policy = self._policy(venv.observation_space, settings.policy if own_wrappers else None)
        arguments = merged({"device": "cpu", **settings.model}, self.arguments, self.algorithm, policy)
        if issubclass(self.algorithm, TD3):
            arguments.setdefault("action_noise", _ACTION_NOISE)
        with self._explained():
            model = self.algorithm(policy, venv, seed=seed, **_with_noise(arguments, venv))
        if settings.anneal and isinstance(model.learning_rate, int | float):
            anneal(model, model.learning_rate, course.steps)
        return model

    def _resumed(self, last: Checkpoint, course: Course, settings: Training, seed: int | None) -> BaseAlgorithm:
        """The checkpoint's model with the settings in its file, apart from those that are given anew."""
        if not issubclass(self.algorithm, type(last.model)):
            raise UnchangeableError(last.file, "algorithm", type(last.model).__name__, self.algorithm.__name__)
        changes = self.changes()
        venv, _ = self._envs(course, settings)
        last.require_fit(venv, self._policy(venv.observation_space, None) if self.policy else None)
        anew = {name: value for name, value in self.arguments.items() if name in changes or name in INCIDENTAL}
        with self._explained():
            model = last.load(self.algorithm, venv, seed=seed, **_with_noise({"device": "cpu"} | anew, venv))
        # The model keeps its training's seed, but must not draw the first sitting's numbers again.
        model.set_random_seed(int(np.random.SeedSequence(course.first_seed).generate_state(1)[0]))
        if first_rate := annealed_from(last.model.learning_rate):
            anneal(model, changes.get("learning_rate", first_rate), course.first_step + course.steps)
        return model

    def _given(self, policy: type) -> dict[str, Any]:
        """The user's arguments, without any of the family's."""
        return merged({}, self.arguments, self.algorithm, policy)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (AssertionError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.algorithm.__name__} cannot train here ({error}); give it other arguments, such as action, or "
                "choose another learner, such as ppo"
            ) from error

    def _envs(self, course: Course, settings: Training) -> tuple[SB3VecEnv, bool]:
        """The envs, and whether their wrappers are those that the settings are for."""
        bare = course.make_envs(1, wrap=False)
        shipped = settings.wrapping.get("action")
        usual = self.resume.action(course.family) if self.resume else shipped
        action = self.action or (usual if has_own_spaces(bare) else None)  # an id's own wrappers take their place
        price = settings.wrapping.get("price", True)
        if price is not False:
            price = {"rate": settings.multiplier_rate} | (dict(price) if isinstance(price, Mapping) else {})
            if self.resume and self.resume.multipliers:
                price["multiplier"] = float(np.mean(self.resume.multipliers))
        n_seats = bare.num_envs // len(course.sources)
        if self.resume:
            n_envs = self.n_envs or max(self.resume.model.n_envs // n_seats, 1)
        else:
            n_envs = self.n_envs or max(settings.n_envs // (_LANES_PER_COPY if n_seats > 1 else 1), 1)
        wrap = settings.wrapping.get("wrap", True)
        venv = SB3VecEnv(course.make_envs(n_envs, action=action, price=price, wrap=wrap))
        recipe = replace(Recipe.of(venv.observation_space), raw_observations=True)
        venv.observation_space = recipe.attached_to(venv.observation_space)
        may_fit_any_scenario = recipe.any_scenario or recipe.own_id is not None or _has_rows(venv.observation_space)
        if recipe.varied and not may_fit_any_scenario:
            raise InputError(
                f"the policy of {self.algorithm.__name__} belongs to one {' and '.join(recipe.varied)}, which "
                "--vary-scenario changes; choose another action or learner"
            )
        return venv, action == shipped

    def _policy(self, space: spaces.Space[Any], shipped: str | None) -> type:
        """The network's class: the user's, or else the family's, or else the one that fits the observations."""
        aliases: dict[str, type] = {**self.algorithm.policy_aliases}
        if aliases.get("MlpPolicy") is ActorCriticPolicy:
            aliases["RowPolicy"] = RowPolicy
        stem = "MultiInput" if isinstance(space, spaces.Dict) else "Mlp"
        stock = next((name for name in aliases if name.startswith(stem)), None)
        policy = self.policy or shipped or ("RowPolicy" if _has_rows(space) and "RowPolicy" in aliases else stock)
        if isinstance(policy, type):
            return policy
        if isinstance(policy, str) and ":" in policy:
            return checks.importable("policy", policy)  # type: ignore[return-value]
        return aliases[checks.choice("policy", policy, aliases)]


class _Reporter(BaseCallback):
    """Reports each step to the course, and logs what the training spends."""

    def __init__(self, course: Course) -> None:
        super().__init__()
        self._course, self._series = course, rsma_gym.FAMILIES[course.family].series

    def _on_step(self) -> bool:
        if self._course.log_folder is not None:
            self._log()
        self._course.report(self.num_timesteps, self.model)
        return True

    def _log(self) -> None:
        infos = self.locals.get("infos", ())
        means = {
            key: np.mean(values) for key in self._series if (values := [each[key] for each in infos if key in each])
        }
        assert isinstance(self.training_env, SB3VecEnv)
        for price in prices_of(self.training_env.vector_env):
            self.logger.record_mean("rollout/price", price.multiplier)
            if price.constraint.key in means:
                self.logger.record_mean("rollout/budget_use", means[price.constraint.key] / price.budget)
        for key, mean in means.items():
            self.logger.record_mean(f"rollout/{key}", mean)


def _with_noise(arguments: dict[str, Any], venv: SB3VecEnv) -> dict[str, Any]:
    """The arguments, with an `action_noise` that is a number turned into normal noise of that spread."""
    noise, shape = arguments.get("action_noise"), venv.action_space.shape
    if isinstance(noise, int | float) and shape:
        return arguments | {"action_noise": NormalActionNoise(np.zeros(shape), np.full(shape, noise))}
    return arguments


def _has_diverged(model: BaseAlgorithm) -> bool:
    """Whether a weight is no finite number, or the weights are so large that the last observation gives no action."""
    if not all(parameter.isfinite().all() for parameter in model.policy.parameters()):
        return True
    if model._last_obs is None:
        return False
    try:
        action, _ = model.policy.predict(model._last_obs, deterministic=True)
    except ValueError as error:
        return _NO_DISTRIBUTION in str(error)
    return not np.isfinite(action).all()


def _divergence(model: BaseAlgorithm) -> DivergedError:
    return DivergedError(f"the training has diverged by step {model.num_timesteps:,}; lower learning_rate")


def _has_rows(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Dict) and "rows" in space.spaces
