"""The full settings of a run: what was typed, every default, and a digest of each data file."""

import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from gymnasium.envs.registration import EnvSpec

from rsma_agents.catalogue import Factory
from rsma_agents.experiments.storage import file_digest


def env_settings(spec: EnvSpec, env_kwargs: Mapping[str, Any], env: Any) -> dict[str, Any]:
    """`env` was made from `spec` and `env_kwargs`."""
    simulator = env.unwrapped.simulator
    arguments = {"max_episode_steps": env_kwargs.get("max_episode_steps") or spec.max_episode_steps}
    return {
        "id": spec.id,
        "arguments": arguments | simulator.arguments,
        "data_sha256": {str(path): file_digest(path) for path in simulator.data_files()},
    }


def agent_settings(factory: Factory) -> dict[str, Any]:
    target = factory.target
    parameters = list(inspect.signature(target).parameters.values())[2:]
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    named = target if hasattr(target, "__qualname__") else type(target)
    settings = {"class": f"{named.__module__}.{named.__qualname__}", "arguments": defaults | factory.kwargs}
    if hasattr(target, "training_steps"):
        settings["training_steps"] = target.training_steps
    # A model's file, or the module of a user's agent, is as much a setting as its arguments.
    source = getattr(target, "path", None)
    if source is None and not named.__module__.startswith("rsma_agents."):
        source = getattr(inspect.getmodule(named), "__file__", None)
    return settings if source is None else settings | {"sha256": file_digest(Path(source))}
