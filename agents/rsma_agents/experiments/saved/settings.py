"""What stored settings of any format say about their runs."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import gymnasium as gym

import rsma_gym
from rsma_agents.core.catalogue import suite_named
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
    family = family_name(envs[0])
    references = {_reference(env) for env in envs} - {None}
    defaults = _defaults(envs[0]["id"], family)
    return Context(
        env_id=envs[0]["id"],
        family_name=family,
        arguments={k: v for k, v in envs[0]["arguments"].items() if k not in swept and defaults.get(k, v) != v},
        vary_scenario=all(each["vary_scenario"] for each in settings) and _has_scenarios(family),
        reward_label=shared_label(env.get("reward_label") for env in envs),
        budget=only(budget for env in envs for budget in budgets_of(env)),
        reference=only(references) if "regret" in metrics else None,
        metrics=metrics,
        swept=swept,
    )


def _has_scenarios(family: str) -> bool:
    return family not in rsma_gym.FAMILIES or rsma_gym.FAMILIES[family].scenario is not None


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


def family_name(env: Settings) -> str:
    """Format 1 did not store it. For an id that a user registered, the arguments tell the family."""
    if "family" in env:
        return str(env["family"])
    families = rsma_gym.FAMILIES.values()
    owner = next((family for family in families if env["id"] in family.ids), None)
    return (owner or max(families, key=lambda family: _shared_arguments(family, env))).name


def _shared_arguments(family: rsma_gym.Family, env: Settings) -> int:
    return len(env["arguments"].keys() & inspect.signature(load(family.env)).parameters.keys())


def _reference(env: Settings) -> str | None:
    if "reference" in env:
        return env["reference"] and env["reference"]["name"]
    return suite_named(family_name(env)).references[0]


def budgets_of(env: Settings) -> list[float]:
    """Each seat's budget, or none for a family without a constraint."""
    if "budgets" in env:
        return list(env["budgets"])
    constraint = rsma_gym.FAMILIES[family_name(env)].constraint
    return [float(env["arguments"][constraint.budget])] if constraint else []


def agent_labels(settings: Sequence[Settings]) -> Iterator[str]:
    """Each agent's name, with those of its arguments that differ among the runs of that name."""
    names = [_agent_name(each) for each in settings]
    arguments: dict[str, list[Settings]] = {}
    for name, each in zip(names, settings, strict=True):
        arguments.setdefault(name, []).append(each["agent"]["arguments"])
    differing = {name: differing_arguments(each) for name, each in arguments.items()}
    for name, each in zip(names, settings, strict=True):
        yield ",".join([name, *(f"{key}={as_typed(each['agent']['arguments'].get(key))}" for key in differing[name])])


def _agent_name(settings: Settings) -> str:
    """Format 1 stored the class, whose module may have moved since."""
    agent = settings["agent"]
    if "name" in agent:
        return str(agent["name"])
    listings = suite_named(family_name(settings["env"])).agents if agent["class"].startswith("rsma_agents.") else {}
    ending = ":" + agent["class"].rpartition(".")[2]
    return next((name for name, each in listings.items() if str(each.target).endswith(ending)), agent["class"])


def differing_arguments(arguments: Sequence[Settings]) -> list[str]:
    """The names whose values differ. That only some runs have one, since a later release added it, is no difference."""
    first: dict[str, Any] = {}
    return list(
        dict.fromkeys(k for each in arguments for k, value in each.items() if first.setdefault(k, value) != value)
    )
