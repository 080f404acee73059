"""What stored settings say about their runs."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym

import rsma_gym
from rsma_agents.core.parsing import as_typed
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.results.rows import only, shared_label
from rsma_gym.core.lazy import load
from rsma_gym.core.values import shown

Settings = Mapping[str, Any]
"""A run's stored settings: its `env` and its `agent`, with the format and the options."""


def context_of(settings: Sequence[Settings], metrics: list[str], swept: list[str]) -> Context:
    """The context of runs of one id. What the user gave is not stored, so `arguments` has all that is no default."""
    envs = [each["env"] for each in settings]
    family = envs[0]["family"]
    references = {env["reference"]["name"] for env in envs if env["reference"]}
    defaults = _defaults(envs[0]["id"], family)
    return Context(
        env_id=envs[0]["id"],
        family_name=family,
        arguments={k: v for k, v in envs[0]["arguments"].items() if k not in swept and defaults.get(k, v) != v},
        vary_scenario=all(each["vary_scenario"] for each in settings),
        reward_label=shared_label(env["reward_label"] for env in envs),
        budget=only(budget for env in envs for budget in env["budgets"]),
        reference=only(references) if "regret" in metrics else None,
        metrics=metrics,
        swept=swept,
    )


def _defaults(env_id: str, name: str) -> dict[str, Any]:
    """The id's arguments when none is given, as far as what is registered now tells."""
    if (family := rsma_gym.FAMILIES.get(name)) is None:
        return {}
    env = family.parallel_ids[env_id].env if env_id in family.parallel_ids else family.env
    parameters = inspect.signature(load(env)).parameters.values()
    defaults = {each.name: each.default for each in parameters if each.default is not each.empty}
    spec = gym.registry.get(env_id)
    limit = spec.max_episode_steps if spec else family.horizon
    return shown(defaults | (spec.kwargs if spec else {}) | {"max_episode_steps": limit, "max_cycles": limit})


def agent_labels(settings: Sequence[Settings]) -> Iterator[str]:
    """Each agent's name, with those of its arguments that differ among the runs of that name."""
    names = [each["agent"]["name"] for each in settings]
    arguments: dict[str, list[Settings]] = {}
    for name, each in zip(names, settings, strict=True):
        arguments.setdefault(name, []).append(each["agent"]["arguments"])
    differing = {name: differing_arguments(each) for name, each in arguments.items()}
    for name, each in zip(names, settings, strict=True):
        yield ",".join([name, *(f"{key}={as_typed(each['agent']['arguments'].get(key))}" for key in differing[name])])


def differing_arguments(arguments: Sequence[Settings]) -> list[str]:
    """The names whose values differ. That only some runs have one, since a later release added it, is no difference."""
    first: dict[str, Any] = {}
    return list(
        dict.fromkeys(k for each in arguments for k, value in each.items() if first.setdefault(k, value) != value)
    )
