"""Older formats, brought to the present one as they are read. No other code asks which format it has."""

import inspect
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import rsma_gym
from rsma_agents.core.catalogue import suite_named
from rsma_agents.experiments.saved.files import FAILURES, RESULTS
from rsma_agents.experiments.saved.settings import Settings, context_of
from rsma_gym.core.lazy import load


def run_settings(settings: Settings) -> Settings:
    """Format 1 stored no family, reference or budget, and an agent's class in place of its name."""
    if settings["format_version"] > 1:
        return settings
    env, agent, family = settings["env"], settings["agent"], _family(settings["env"])
    suite, ending = suite_named(family.name), ":" + agent["class"].rpartition(".")[2]
    listings = suite.agents if agent["class"].startswith("rsma_agents.") else {}
    name = next((name for name, each in listings.items() if str(each.target).endswith(ending)), agent["class"])
    budgets = [float(env["arguments"][family.constraint.budget])] if family.constraint else []
    env |= {"family": family.name, "reference": {"name": suite.references[0]}, "budgets": budgets, "reward_label": None}
    varied = settings["vary_scenario"] and family.scenario is not None
    return {**settings, "env": env, "agent": agent | {"name": name}, "vary_scenario": varied}


def folder_settings(settings: Settings, folder: Path) -> Settings:
    """Before format 3 a table's lines were not counted, but every run that did not fail has one."""
    if settings["format_version"] > 2:
        return settings
    sweeps, failures = settings.get("sweeps", [settings]), folder / FAILURES
    n_runs = sum(len(each.get("envs", [None])) * len(each["agents"]) * len(each["seeds"]) for each in sweeps)
    return {**settings, "lines": {RESULTS: 1 + n_runs - (len(pd.read_csv(failures)) if failures.is_file() else 0)}}


def context_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 2 did not list the columns that hold text."""
    return {"texts": ["agent", *(name for name in fields["played"] if name not in ("scenario", "length"))]} | fields


def without_context(results: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """Format 1 kept no context, but its settings and the order of its columns tell it."""
    if settings["format_version"] > 1:
        return results
    agents, columns = settings["agents"], list(results)
    first = {**settings, "agent": next(iter(agents.values()))}
    runs = [run_settings(first | {"env": env}) for env in settings.get("envs") or [settings["env"]]]
    context = replace(
        context_of(runs, columns[columns.index("seed") + 1 :], columns[1 : columns.index("agent")]),
        agent_swept=columns[columns.index("agent") + 1 : columns.index("seed")],
        training_steps={name: each["training_steps"] for name, each in agents.items() if "training_steps" in each},
    )
    if constraint := context.family.constraint:  # whose budget was an env argument of the same name
        results["budget"] = pd.Series(results.get(constraint.budget, context.budget), results.index, float)
    return context.attach(results)


def _family(env: Settings) -> rsma_gym.Family:
    """For an id that a user registered, the arguments tell the family."""

    def fit(family: rsma_gym.Family) -> tuple[bool, int]:
        return env["id"] in family.ids, len(env["arguments"].keys() & inspect.signature(load(family.env)).parameters)

    return max(rsma_gym.FAMILIES.values(), key=fit)
