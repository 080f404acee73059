"""Any algorithm of Stable-Baselines3 as a learner."""

import warnings
from collections.abc import Mapping
from io import BytesIO
from typing import Any

from rsma_gym.sb3 import RowPolicy, SB3VecEnv  # before SB3 itself: it says what to install

# isort: split
import numpy as np
from gymnasium import spaces
from stable_baselines3 import TD3
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.noise import NormalActionNoise
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import LinearSchedule

import rsma_gym
from rsma_agents.core.course import Course
from rsma_agents.core.experience import Experience
from rsma_agents.core.learner import Learner
from rsma_agents.core.suite import Training
from rsma_agents.sb3.files import Checkpoint, for_playing, with_steps
from rsma_agents.sb3.models import TrainedModel
from rsma_agents.sb3.settings import merged, settings_for
from rsma_gym.core import InputError, checks
from rsma_gym.core.lazy import load
from rsma_gym.training.lanes import has_own_spaces, prices_of

_LANES_PER_COPY = 4  # roughly, for a PettingZoo id, whose every seat is a lane
_ACTION_NOISE = 0.1  # TD3 and DDPG explore only by this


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

    def steps_on(self, course: Course) -> int:
        return self.steps or settings_for(self.algorithm, course).steps

    def trial(self, course: Course) -> TrainedModel:
        with warnings.catch_warnings(action="ignore"):  # the training gives them
            return TrainedModel(self.build(course, None), False, False, None)

    def train(self, course: Course, seed: int) -> BaseAlgorithm:
        model = self.build(course, seed)
        if course.log_folder is not None:
            model.set_logger(configure(str(course.log_folder), ["tensorboard"]))
        course.report(model.num_timesteps, model)
        model.learn(course.steps, _Reporter(course), reset_num_timesteps=self.resume is None)
        course.report(model.num_timesteps, model)
        return model

    def save(self, agent: BaseAlgorithm, include: tuple[str, ...] = ()) -> bytes:
        if not all(parameter.isfinite().all() for parameter in agent.policy.parameters()):
            raise FloatingPointError(f"the training has diverged by step {agent.num_timesteps:,}; lower learning_rate")
        agent.save(buffer := BytesIO(), include=include)
        return buffer.getvalue()

    def load(self, saved: bytes) -> TrainedModel:
        return TrainedModel(for_playing(self.algorithm, BytesIO(saved)), False, False, None)

    def finished(self, saved: bytes, experience: Experience) -> bytes:
        """Choosing the model took the whole training, so its file counts all the steps."""
        return with_steps(saved, experience.steps)

    def checkpoint(self, model: BaseAlgorithm, notes: Mapping[str, Any]) -> bytes:
        """The file of a `Checkpoint`, with the price and any replay buffer."""
        assert isinstance(model.env, SB3VecEnv)
        multipliers = [price.multiplier for price in prices_of(model.env.vector_env)]
        vars(model)["checkpoint"] = {"multipliers": multipliers, "notes": dict(notes)}
        return self.save(model, include=("replay_buffer",))

    def build(self, course: Course, seed: int | None) -> BaseAlgorithm:
        """The model before this sitting's training, on envs of its own."""
        settings = settings_for(self.algorithm, course)
        venv, own_wrappers = self._envs(course, settings)
        policy = self._policy(venv.observation_space, settings.policy if own_wrappers else None)
        arguments = merged({"device": "cpu", **settings.model}, self.arguments, self.algorithm, policy)
        if settings.anneal and isinstance(arguments["learning_rate"], int | float):
            arguments["learning_rate"] = LinearSchedule(arguments["learning_rate"], end=0, end_fraction=1)
        noise = arguments.get("action_noise", _ACTION_NOISE if issubclass(self.algorithm, TD3) else None)
        if isinstance(noise, int | float) and (shape := venv.action_space.shape):
            arguments["action_noise"] = NormalActionNoise(np.zeros(shape), np.full(shape, noise))
        try:
            if self.resume is None:
                return self.algorithm(policy, venv, seed=seed, **arguments)
            return self._resumed(self.resume, venv, seed, arguments)
        except (AssertionError, TypeError, ValueError) as error:
            raise InputError(
                f"{self.algorithm.__name__} cannot train here ({error}); give it other arguments, such as action, or "
                "choose another learner, such as ppo"
            ) from error

    def _envs(self, course: Course, settings: Training) -> tuple[SB3VecEnv, bool]:
        """The envs, and whether their wrappers are those that the settings are for."""
        bare = course.make_envs(1, wrap=False)
        shipped = settings.wrapping.get("action")
        action = self.action or (shipped if has_own_spaces(bare) else None)  # an id's own wrappers take their place
        price = settings.wrapping.get("price", True)
        if price is not False:
            price = {"rate": settings.multiplier_rate} | (dict(price) if isinstance(price, Mapping) else {})
            if self.resume and self.resume.multipliers:
                price["multiplier"] = float(np.mean(self.resume.multipliers))
        seated = bare.num_envs > len(course.sources)
        n_envs = self.n_envs or max(settings.n_envs // (_LANES_PER_COPY if seated else 1), 1)
        wrap = settings.wrapping.get("wrap", True)
        venv = SB3VecEnv(course.make_envs(n_envs, action=action, price=price, wrap=wrap))
        recipe = vars(venv.observation_space)["recipe"]
        recipe["raw_observations"] = True
        if (
            recipe.get("varied")
            and "own_id" not in recipe
            and not recipe.get("any_scenario")
            and not _has_rows(venv.observation_space)
        ):
            raise InputError(
                f"the policy of {self.algorithm.__name__} belongs to one {' and '.join(recipe['varied'])}, which "
                "--vary-scenario changes; choose another action or learner"
            )
        return venv, action == shipped

    def _policy(self, space: spaces.Space[Any], shipped: str | None) -> type:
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

    def _resumed(self, last: Checkpoint, venv: SB3VecEnv, seed: int | None, arguments: dict[str, Any]) -> BaseAlgorithm:
        del arguments["policy_kwargs"]  # the network is the file's
        model = self.algorithm.load(last.file, venv, seed=seed, **arguments)
        was, now = (vars(space)["recipe"] for space in (model.observation_space, venv.observation_space))
        if [name for name, _ in was["wrappers"]] != [name for name, _ in now["wrappers"]]:
            raise InputError(f"{last.file} was trained under other wrappers")
        vars(model).pop("checkpoint", None)
        return model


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


def _has_rows(space: spaces.Space[Any]) -> bool:
    return isinstance(space, spaces.Dict) and "rows" in space.spaces
