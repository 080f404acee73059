"""Whether several saved models may be scored as the runs of one agent."""

from collections.abc import Sequence
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from rsma_agents.sb3.files import load_model
from rsma_agents.sb3.settings import settings_of
from rsma_gym.core import InputError


class _Origin(NamedTuple):
    """What a model's file tells of the training that made it."""

    file: Path
    settings: dict[str, Any]
    seed: int | None
    steps: int
    began: float
    """When its last call of `learn` began."""


def require_runs_of_one_method(pattern: str, files: Sequence[Path]) -> None:
    """Raise an error unless the files come from separate trainings with the same settings.

    An interval over runs says how far trainings differ by luck. Checkpoints of one training would make it too narrow,
    and different methods would make it mean nothing.
    """
    remedy = "narrow the pattern, or name each model as an agent of its own"
    for one, other in combinations(map(_origin, files), 2):
        both = f"{pattern} fits {one.file} and {other.file}"
        for name in one.settings | other.settings:
            if (first := one.settings.get(name)) != (second := other.settings.get(name)):
                raise InputError(f"{both}, which are different methods ({name}={first} and {second}); {remedy}")
        if reason := _why_one_training(one, other):
            raise InputError(f"{both}, which are not separate runs, since {reason}; {remedy}")


def _origin(file: Path) -> _Origin:
    model = load_model(file.resolve())
    settings = settings_of(model) | {"actions": str(model.action_space)}  # which tell its wrappers apart
    return _Origin(file, settings, model.seed, model.num_timesteps, model.start_time)


def _why_one_training(one: _Origin, other: _Origin) -> str | None:
    """The sign that two models come from one training, if there is one."""
    if one.seed != other.seed:
        return None
    if one.seed is not None:
        return f"both were trained with the seed {one.seed}"
    if one.began and one.began == other.began:
        return "both were saved during one training"
    if one.steps != other.steps:
        return f"they have no seeds, and look like checkpoints at steps {one.steps:,} and {other.steps:,}"
    return None
