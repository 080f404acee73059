"""Older formats, brought to the present one as they are read. No other code asks which format it has."""

import inspect
import re
import warnings
import zipfile
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

import rsma_gym
from rsma_agents.core.catalogue import suite_named
from rsma_agents.experiments.planning.setups import Setup
from rsma_agents.experiments.saved.settings import Settings, context_of
from rsma_agents.experiments.saved.states import NOT_RESUMABLE, Request, State
from rsma_gym.core import InputError
from rsma_gym.core.lazy import load

# The names that the older formats gave their files, whatever the present one does.
_RESULTS, _FAILURES = "results.csv", "failures.csv"
_FORMAT_1_FILES = re.compile(
    r"(results|summary|curves|failures|claims)\.csv|report\.html|(reward|power|waste|regret)(-\d)?\.png"
    r"|figure-[\w-]+\.(png|pdf|csv)"
)
# Step n turns format n into format n + 1, and an empty file is format 0. No step removes or rewrites anything.
_MIGRATIONS = (
    """
    CREATE TABLE settings (key TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE runs (
        key TEXT NOT NULL, seed INTEGER NOT NULL, metrics TEXT NOT NULL, curves BLOB, PRIMARY KEY (key, seed)
    );
    """,
    """
    ALTER TABLE runs ADD COLUMN played TEXT;
    ALTER TABLE runs ADD COLUMN decision_seconds REAL;
    """,
    """
    CREATE TABLE trainings (
        key TEXT PRIMARY KEY, settings TEXT NOT NULL, curve TEXT NOT NULL, model BLOB, untrained BLOB, steps INTEGER,
        seconds REAL
    );
    """,
)


def store_migration(version: int) -> str:
    """The SQL that brings a run store of this format to the present one."""
    return "".join(_MIGRATIONS[version:])


def run_details(version: int) -> str:
    """The SQL that selects what a run played and its decision time. Format 1 has neither column."""
    return "NULL, NULL" if version == 1 else "played, decision_seconds"


def written_files(settings: Settings, present: Sequence[str]) -> list[str]:
    """Those of a folder's files that its command wrote. Format 1 did not list them, but their names tell."""
    if "files" in settings:
        return [name for name in present if name in settings["files"]]
    return [name for name in present if _FORMAT_1_FILES.fullmatch(name)]


def run_settings(settings: Settings) -> Settings:
    """A run's settings. Format 1 stored no family, reference or budget, and an agent's class in place of its name."""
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
    """A folder's settings. Before format 3 they counted no lines, but each run that did not fail has one."""
    if settings["format_version"] > 2:
        return settings
    sweeps, failures = settings.get("sweeps", [settings]), folder / _FAILURES
    n_runs = sum(len(each.get("envs", [None])) * len(each["agents"]) * len(each["seeds"]) for each in sweeps)
    return {**settings, "lines": {_RESULTS: 1 + n_runs - (len(pd.read_csv(failures)) if failures.is_file() else 0)}}


def context_fields(fields: dict[str, Any]) -> dict[str, Any]:
    """The fields of a `context.json`. Format 2 did not list the columns that hold text."""
    return {"texts": ["agent", *(name for name in fields["played"] if name not in ("scenario", "length"))]} | fields


def without_context(results: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """A table of format 1, with the context that its settings and the order of its columns tell."""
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


def training_state(model_file: Path, asked: Request) -> State:
    """The state of a training of which there is only the model, and perhaps the state that format 3 kept beside it.

    Those files hold the algorithm's settings and the env's arguments. What they lack is taken from the command.
    """
    if not zipfile.is_zipfile(model_file):
        raise InputError(NOT_RESUMABLE)
    from rsma_agents.sb3.checkpoints import Checkpoint  # here, since it needs torch
    from rsma_agents.sb3.settings import settings_of

    checkpoint = Checkpoint(model_file)
    if (beside := model_file.with_suffix(".resume")).is_file() and (older := Checkpoint(beside)).extras.get("notes"):
        # Format 3 cut a name at its last dot, so the state beside `lr0.001` may be that of `lr0.003`.
        alike = settings_of(older.model) == settings_of(checkpoint.model) and older.steps == checkpoint.steps
        if model_file.suffix in ("", ".zip") or (alike and older.last_envs.arguments == checkpoint.last_envs.arguments):
            checkpoint = older
    given, steps = asked.arguments, checkpoint.steps
    seed = given.get("seed", checkpoint.model.seed or 0)
    notes = {"sittings": 1, "curve": [], "kept": steps, "seed": seed, "end": steps}
    notes |= checkpoint.extras.get("notes", {})

    had = checkpoint.last_envs.other_arguments(Setup.find(asked.env_id).make())
    mixed = {name: values for name, values in had.items() if len(values) > 1}
    arguments = {
        "steps": given.get("steps", max(notes["end"] // notes["sittings"], 1)),
        "runs": given.get("runs", 1),
        "seed": notes["seed"],
    }
    request = Request(
        env_id=asked.env_id,
        env_kwargs={name: values[0] for name, values in had.items() if name not in mixed},
        algo=asked.algo or checkpoint.learner_name,
        arguments=arguments | ({"train_on": mixed} if mixed else {}),
        vary_scenario=checkpoint.varied,
    )
    if "max_episode_steps" not in asked.env_kwargs:
        warnings.warn(
            f"{checkpoint.file} does not say whether its training had max_episode_steps; give that again if it did",
            stacklevel=2,
        )
    return State(
        request=request,
        command="",
        seed=notes["seed"],
        sittings=notes["sittings"],
        steps=steps,
        end=notes["end"],
        ended=steps >= notes["end"],
        curve=notes["curve"],
        kept_step=notes["kept"],
        kept_model=model_file.read_bytes(),
        file=checkpoint.file,
    )


def _family(env: Settings) -> rsma_gym.Family:
    """The family of a stored env. For an id that a user registered, the arguments tell it."""

    def fit(family: rsma_gym.Family) -> tuple[bool, int]:
        return env["id"] in family.ids, len(env["arguments"].keys() & inspect.signature(load(family.env)).parameters)

    return max(rsma_gym.FAMILIES.values(), key=fit)
