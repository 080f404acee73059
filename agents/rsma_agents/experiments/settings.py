"""The full settings of a run: what was typed, every default, and a digest of each data file."""

import hashlib
import inspect
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.envs.registration import EnvSpec

from rsma_agents.core.catalogue import Factory
from rsma_agents.experiments.provenance import object_digest
from rsma_agents.experiments.storage import file_digest, plain
from rsma_gym.core import checks

_MOST_SHOWN = 32  # items of a list or an array


def env_settings(spec: EnvSpec, env_kwargs: Mapping[str, Any], env: Any) -> dict[str, Any]:
    """`env` was made from `spec` and `env_kwargs`."""
    simulator = env.unwrapped.simulator
    arguments = {"max_episode_steps": env_kwargs.get("max_episode_steps") or spec.max_episode_steps}
    files = simulator.data_files()
    predictor = simulator.arguments.get("predictor")
    if isinstance(predictor, str) and ":" in predictor:
        files += _source_files(checks.importable("the predictor", predictor))
    return {
        "id": spec.id,
        "arguments": arguments | simulator.arguments,
        "files_sha256": {str(path): file_digest(path) for path in files},
    }


def agent_settings(factory: Factory) -> dict[str, Any]:
    target: Any = factory.target
    parameters = list(inspect.signature(target).parameters.values())[2:]
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    named = target if hasattr(target, "__qualname__") else type(target)
    settings = {"class": f"{named.__module__}.{named.__qualname__}", "arguments": defaults | factory.kwargs}
    if hasattr(target, "training_steps"):
        settings["training_steps"] = target.training_steps
    files = [target.path] if getattr(target, "path", None) else _source_files(named)
    return settings | {"files_sha256": {str(path): file_digest(path) for path in files}}


def fingerprint(settings: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(plain(settings), sort_keys=True).encode()).hexdigest()


def _source_files(code: Any) -> list[Path]:
    """The module of a user's agent or predictor is as much a setting as its arguments."""
    file = getattr(inspect.getmodule(code), "__file__", None)
    return [Path(file)] if file and not code.__module__.startswith("rsma_agents.") else []


def name_of(code: object) -> str:
    """A callable's name, also through `functools.partial`."""
    return getattr(getattr(code, "func", code), "__name__", type(code).__name__)


def recorded(value: Any) -> Any:
    """An argument in JSON's types, such that different values stay different. What is not plain becomes a digest."""
    if isinstance(value, Mapping):
        return {str(key): recorded(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [recorded(item) for item in value]
    return plain(value) if _is_plain(value) else f"{shown(value)}, sha256 {object_digest(value)}"


def shown(value: Any) -> Any:
    """An argument in JSON's types, short enough for a heading."""
    if isinstance(value, Mapping):
        return {str(key): shown(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [shown(item) for item in value] if len(value) <= _MOST_SHOWN else f"{len(value)} items"
    if _is_plain(value):
        return plain(value)
    return f"an array of shape {value.shape}" if isinstance(value, np.ndarray) else name_of(value)


def _is_plain(value: object) -> bool:
    if isinstance(value, np.ndarray):
        return value.size <= _MOST_SHOWN and value.dtype.kind in "biuf"
    return isinstance(value, str | int | float | complex | Path | np.generic | None)
