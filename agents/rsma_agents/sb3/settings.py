"""Which settings an algorithm gets in a family, and where each of a user's arguments goes."""

import inspect
import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import rsma_gym.sb3  # noqa: F401 (before SB3 itself: it says what to install)

# isort: split
from stable_baselines3 import A2C
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.on_policy_algorithm import OnPolicyAlgorithm
from stable_baselines3.common.type_aliases import TrainFreq, TrainFrequencyUnit
from stable_baselines3.common.utils import FloatSchedule, LinearSchedule

from rsma_agents.core.catalogue import suite_named
from rsma_agents.core.course import PRICE_RATE, Course
from rsma_agents.core.suite import Training
from rsma_gym.core import checks
from rsma_gym.core.values import shown
from rsma_gym.registry import family_named

# SB3's own defaults suit one lane and long horizons, and learn slowly on sixteen. The first row that fits holds.
_GENERAL: tuple[tuple[type, dict[str, Any]], ...] = (
    (A2C, {"learning_rate": 1e-3, "n_steps": 8, "normalize_advantage": True}),
    (OnPolicyAlgorithm, {"learning_rate": 1e-3, "n_steps": 128, "batch_size": 256, "n_epochs": 5}),
    (OffPolicyAlgorithm, {"learning_rate": 1e-3, "buffer_size": 100_000, "learning_starts": 1000}),
)
_GENERAL_GAMMA, _GENERAL_STEPS = 0.9, 100_000
_NOT_GIVEN = ("self", "policy", "env", "seed", "observation_space", "action_space", "lr_schedule")
INCIDENTAL = ("device", "verbose", "tensorboard_log")
"""Arguments that say where a training runs and what it logs, and not how it learns."""


def settings_for(algorithm: type[BaseAlgorithm], course: Course) -> Training:
    """What the family ships for the algorithm or for one that it extends, and otherwise general settings."""
    stock_action = family_named(course.family).stock_action
    shipped = {name: each.by_id.get(course.env_id, each) for name, each in suite_named(course.family).training.items()}
    entry = next((shipped[name] for base in algorithm.__mro__ if (name := base.__name__.lower()) in shipped), None)
    if entry and course.vary_scenario:
        # Where scenarios decide what the actions mean, only the stock action is known to mean the same on all.
        entry = entry.varied or (entry if entry.wrapping.get("action", stock_action) == stock_action else None)
    if entry is None:
        general = next((settings for base, settings in _GENERAL if issubclass(algorithm, base)), {})
        gamma = shipped["ppo"].model.get("gamma", _GENERAL_GAMMA) if "ppo" in shipped else _GENERAL_GAMMA
        model = general | {"gamma": gamma}
        entry = Training(
            wrapping={"action": stock_action}, model=model, steps=_GENERAL_STEPS, multiplier_rate=PRICE_RATE
        )
    taken = parameters_of(algorithm)
    return replace(entry, model={name: value for name, value in entry.model.items() if name in taken})


def parameters_of(cls: type) -> list[str]:
    """The arguments that a class takes, also those that it passes on to its bases."""
    names: list[str] = []
    for base in cls.__mro__[:-1]:
        if "__init__" in vars(base):
            parameters = inspect.signature(vars(base)["__init__"]).parameters.values()
            names += [each.name for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
            if not any(each.kind is each.VAR_KEYWORD for each in parameters):
                break
    return [name for name in dict.fromkeys(names) if name not in _NOT_GIVEN and not name.startswith("_")]


def merged(shipped: Mapping[str, Any], given: Mapping[str, Any], algorithm: type, policy: type) -> dict[str, Any]:
    """The algorithm's arguments. What only the policy takes goes into `policy_kwargs`, and `module:name` is loaded."""
    own, of_network = parameters_of(algorithm), parameters_of(policy)
    arguments = dict(shipped)
    network = {name: value for name, value in arguments.pop("policy_kwargs", {}).items() if name in of_network}
    nested = given.get("policy_kwargs") or {}
    for name, value in (*given.items(), *nested.items()):
        if name not in own and name not in of_network:
            known = [*own, *of_network, "steps", "runs", "action", "policy", "train_on", "n_envs", "label"]
            raise checks.UnknownArgumentError(
                f"{algorithm.__name__} and its {policy.__name__} take no {name!r}; {checks.suggestion(name, known)}"
            )
        if isinstance(value, str) and name.endswith(("_fn", "_class")):
            value = checks.importable(name, value)
        (arguments if name in own and name not in nested else network)[name] = value
    return arguments | {"policy_kwargs": network}


def flattened(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of an algorithm and of its network side by side, in JSON's types, so that they can be compared."""
    flat = {**arguments, **(arguments.get("policy_kwargs") or {})}
    return {name: shown(_as_given(value)) for name, value in flat.items() if name not in ("policy_kwargs", *INCIDENTAL)}


def settings_of(model: BaseAlgorithm) -> dict[str, Any]:
    """What decides how a model learns, `flattened`: its algorithm, its policy, its lanes and its arguments."""
    arguments = {name: vars(model)[name] for name in parameters_of(type(model)) if name in vars(model)}
    return flattened({"algorithm": type(model), "policy": model.policy_class, "n_envs": model.n_envs} | arguments)


def updates_per_step(model: BaseAlgorithm) -> float | None:
    """How many gradient steps a model's settings ask for, for each step of one lane. None if they do not tell."""
    if isinstance(model, OnPolicyAlgorithm):
        rollout, settings = model.n_steps * model.n_envs, vars(model)
        n_updates = settings["n_epochs"] * math.ceil(rollout / settings["batch_size"]) if "n_epochs" in settings else 1
        return n_updates / rollout
    if not isinstance(model, OffPolicyAlgorithm):
        return None
    if model.gradient_steps < 0:  # SB3's way to ask for as many updates as steps
        return 1.0
    between = model.train_freq
    if isinstance(between, TrainFreq) and between.unit is TrainFrequencyUnit.STEP:
        return model.gradient_steps / (between.frequency * model.n_envs)
    return None


def _as_given(value: Any) -> Any:
    """The number that a user gave, where SB3 or `anneal` has made an object of it."""
    if isinstance(value, TrainFreq):
        return value.frequency
    if isinstance(value, FloatSchedule):
        return value(1)
    return annealed_from(value) or value


def anneal(model: BaseAlgorithm, first_rate: float, total_steps: int) -> None:
    """Make the model's learning rate fall in a straight line, from `first_rate` at step 0 to zero at `total_steps`.

    Each update gets the rate of the step at which its rollout began. SB3 asks for the rate when the rollout has ended,
    which would give the last update a rate of zero. So the line is moved on by the length of a rollout.
    """
    settings = vars(model)
    steps_per_lane = settings["train_freq"].frequency if "train_freq" in settings else settings["n_steps"]
    zero_at = 1 + steps_per_lane * model.n_envs / total_steps
    model.learning_rate = model.lr_schedule = LinearSchedule(first_rate * zero_at, end=0, end_fraction=zero_at)


def annealed_from(learning_rate: object) -> float | None:
    """The `first_rate` that `anneal` was given, or None for a learning rate that does not fall so."""
    if isinstance(learning_rate, LinearSchedule) and learning_rate.end == 0 and learning_rate.end_fraction >= 1:
        return float(f"{learning_rate.start / learning_rate.end_fraction:.12g}")  # without the division's rounding
    return None
