"""A sweep's description, checked in full and expanded into a plan."""

import itertools
import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from rsma_agents.core.catalogue import model_file
from rsma_agents.core.learner import Learner
from rsma_agents.core.parsing import parse_agent
from rsma_agents.experiments.planning.entrants import Entrant, with_point
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.planning.setups import Setup
from rsma_agents.experiments.provenance.code import is_named_code
from rsma_agents.experiments.provenance.files import relocated
from rsma_gym import Family
from rsma_gym.core import InputError, checks
from rsma_gym.core.values import name_of

MAX_CONFIGURATIONS = 100_000
_FLAGS = ("vary_scenario", "curves", "regret")
_KEYS = ("env", "agents", "seeds", *_FLAGS, "fixed", "grid")


def read_sweep(path: Path, overrides: Mapping[str, Any] | None = None) -> Plan:
    """The plan of a TOML file. Its relative paths start from the file's folder."""
    try:
        description = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}") from None
    return plan_sweep(description | dict(overrides or {}), path.parent)


def plan_sweep(description: Mapping[str, Any], folder: Path = Path()) -> Plan:
    """The plan of a description with a sweep file's keys, in which an agent may also be a callable.

    Relative paths start from `folder`.
    """
    for key in description:
        checks.choice("the sweep's key", key, _KEYS)
    if "env" not in description:
        raise InputError('the sweep names no environment; add a line such as env = "ID", with an id from rsma-gym list')
    fixed, grid = (_table(name, description.get(name, {})) for name in ("fixed", "grid"))
    if twice := fixed.keys() & grid.keys():
        raise InputError(f"{min(twice)} is set by both [fixed] and [grid]; keep one")
    points = list(_points("[grid]", grid))
    entrants = _entrants(description["agents"], folder) if "agents" in description else None
    _limit(len(points) * (len(entrants) if entrants else 1))

    setup = Setup.find(description["env"], fixed)
    families = setup.possible_families()
    scenarios = ((point, {k: _located(families, k, v, folder) for k, v in (fixed | point).items()}) for point in points)
    flags = {name: description[name] for name in _FLAGS if name in description}
    return Plan(setup, entrants, description.get("seeds", 30), points=scenarios, **flags)


def _entrants(entries: object, folder: Path) -> list[Entrant]:
    entrants = []
    for entry in entries if isinstance(entries, list) else [entries]:
        grid = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
        agent = grid.pop("name", None)
        if not isinstance(agent, str | Learner) and not callable(agent):
            raise InputError(f'the agent {entry!r} has no name; write "NAME" or {{ name = "NAME", key = [1, 2] }}')
        title = grid.pop("label", agent if isinstance(agent, str) else name_of(agent))
        if not isinstance(title, str):
            raise InputError(f"label={title!r} is not allowed; give one text")
        name, typed = parse_agent(agent) if isinstance(agent, str) else (agent, {})
        if saved := model_file(name):
            name = f"{saved[0]}:{folder.resolve() / Path(saved[1]).expanduser()}"
        if twice := typed.keys() & grid.keys():
            raise InputError(f"{min(twice)} is set twice for the agent {title}; keep one")
        listed = {key: values if isinstance(values, list) else [values] for key, values in grid.items()}
        for point in _points(f"the agent {title}", listed):
            entrants.append(Entrant(with_point(title, point), name, point, relocated(typed | point, folder)))
    return entrants


def _located(families: list[Family], name: str, value: object, folder: Path) -> object:
    """Paths become absolute, since a cluster's workers run elsewhere."""
    family = next((each for each in families if name in each.file_arguments), None)
    if family is None:
        return value
    if isinstance(value, list):
        return [_located(families, name, each, folder) for each in value]
    if not isinstance(value, str | Path) or value in family.file_arguments[name]:
        return value
    path = folder / Path(value).expanduser()
    # A bare word where names are allowed too is more likely a misspelt name, which the env can correct.
    is_word = bool(family.file_arguments[name]) and str(value).isidentifier() and not path.exists()
    return value if is_word or (name in family.code_arguments and is_named_code(value)) else str(path.resolve())


def _table(name: str, value: object) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"{name}={value!r} is not allowed; write it as a table, under the line [{name}]")
    if misplaced := [key for key in value if key in _KEYS]:
        raise InputError(f"{misplaced[0]} stands under [{name}]; move it above the first table")
    return dict(value)


def _points(owner: str, grid: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for name, values in grid.items():
        if not isinstance(values, list) or not values or len(set(map(_identity, values))) < len(values):
            raise InputError(f"{name}={values!r} in {owner} is not allowed; give a list of distinct values")
    _limit(math.prod(map(len, grid.values())))
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def _identity(value: object) -> object:
    """20 and 20.0 are one value, and would be one group of a table."""
    return value if isinstance(value, int | float) else repr(value)


def _limit(n_configurations: int) -> None:
    if n_configurations > MAX_CONFIGURATIONS:
        raise InputError(
            f"the grid has {n_configurations:,} points, over the limit of {MAX_CONFIGURATIONS:,}; split it"
        )
