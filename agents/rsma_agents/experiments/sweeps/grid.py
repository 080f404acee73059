"""A sweep's description, checked in full and expanded into cases and players."""

import itertools
import math
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import rsma_gym
from rsma_agents.core.catalogue import AGENTS, Factory
from rsma_agents.experiments import storage
from rsma_agents.experiments.evaluation import check_agents, label_agents, list_seeds
from rsma_agents.experiments.scoring import METRICS, find_spec, make_env
from rsma_agents.experiments.settings import agent_settings, env_settings, fingerprint
from rsma_gym.core import checks

MAX_CONFIGURATIONS = 100_000
_KEYS = ("env", "agents", "seeds", "vary_scenario", "curves", "regret", "fixed", "grid")
_FILE_ARGUMENTS = ("channel", "codebook", "head_traces", "link_traces")


class Case(NamedTuple):
    """One point of the env's grid. `point` holds the swept values as typed."""

    point: dict[str, Any]
    env_kwargs: dict[str, Any]
    settings: dict[str, Any]


class Player(NamedTuple):
    """One point of an agent's grid."""

    label: str
    name: str
    point: dict[str, Any]
    factory: Factory
    settings: dict[str, Any]


class Sweep:
    """Builds every env and built-in agent once, so that a mistake shows before any work. Relative paths in the
    description start from `folder`.
    """

    def __init__(self, description: Mapping[str, Any], folder: Path) -> None:
        for key in description:
            checks.choice("the key", key, _KEYS)
        if "env" not in description:
            raise ValueError('the sweep names no environment; add a line such as env = "RSMA-PBR-v0"')
        self.spec = find_spec(description["env"])
        self.seeds = list_seeds(description.get("seeds", 30))
        self.vary_scenario = checks.flag("vary_scenario", description.get("vary_scenario", False))
        self.curves = checks.flag("curves", description.get("curves", False))
        self.regret = checks.flag("regret", description.get("regret", True))
        self._folder = folder.resolve()
        fixed, grid = (_table(name, description.get(name, {})) for name in ("fixed", "grid"))
        taken = [*fixed, *grid] + ["scenario_seed"] * self.vary_scenario
        if twice := [name for name in taken if taken.count(name) > 1]:
            raise ValueError(f"{twice[0]} is set by two of [fixed], [grid] and vary_scenario; keep one")

        self.cases: list[Case] = []
        self.players: list[Player] = []
        for point in _points("[grid]", grid):
            env_kwargs = {name: self._located(name, value) for name, value in (fixed | point).items()}
            env = make_env(self.spec, env_kwargs)
            if not self.cases:
                self.kind = rsma_gym.problem(env).kind
                self._add_players(description.get("agents", list(AGENTS[self.kind])), env)
                _limit(len(self.players) * math.prod(map(len, grid.values())))
            else:
                trained = {
                    each.label: each.factory.target for each in self.players if "training_steps" in each.settings
                }
                check_agents(trained, env, self.vary_scenario)
            self.cases.append(Case(point, env_kwargs, env_settings(self.spec, env_kwargs, env)))
        self.metrics = [name for name in METRICS[self.kind] if self.regret or name != "regret"]
        self.n_runs = len(self.cases) * len(self.players) * len(self.seeds)

    @classmethod
    def read(cls, path: Path) -> "Sweep":
        try:
            return cls(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
        except UnicodeDecodeError:
            raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error

    def run_settings(self, case: Case, player: Player) -> dict[str, Any]:
        """All that decides a run's result, but for its seed."""
        options = {"vary_scenario": self.vary_scenario, "regret": self.regret}
        return storage.header() | {"env": case.settings, "agent": player.settings} | options

    def key(self, case: Case, player: Player) -> str:
        return fingerprint(self.run_settings(case, player))

    def settings(self) -> dict[str, Any]:
        return storage.header() | {
            "envs": [case.settings for case in self.cases],
            "agents": {player.label: player.settings for player in self.players},
            "seeds": self.seeds,
            "vary_scenario": self.vary_scenario,
            "curves": self.curves,
            "regret": self.regret,
        }

    def _add_players(self, entries: Any, env: Any) -> None:
        expanded = []
        for entry in entries if isinstance(entries, list) else [entries]:
            grid = dict(entry) if isinstance(entry, Mapping) else {"name": entry}
            name = grid.pop("name", None)
            if not isinstance(name, str):
                raise ValueError(f'the agent {entry!r} has no name; write "pbr" or {{ name = "pbr", v = [20, 60] }}')
            listed = {key: values if isinstance(values, list) else [values] for key, values in grid.items()}
            expanded += [(name, point) for point in _points(f"the agent {name}", listed)]
        labels = [",".join([name, *(f"{key}={value}" for key, value in point.items())]) for name, point in expanded]
        located = {
            label: f"sb3:{self._folder / Path(label[4:]).expanduser()}" if label.startswith("sb3:") else label
            for label in label_agents(labels, self.kind)
        }
        factories = check_agents(located, env, self.vary_scenario)
        for (name, point), (label, factory) in zip(expanded, factories.items(), strict=True):
            self.players.append(Player(label, name, point, factory, agent_settings(factory)))

    def _located(self, name: str, value: Any) -> Any:
        """Paths become absolute, since a cluster's workers run elsewhere."""
        if name not in _FILE_ARGUMENTS:
            return value
        if isinstance(value, list):
            return [self._located(name, each) for each in value]
        is_path = isinstance(value, str) and (name.endswith("_traces") or Path(value).suffix)
        return str((self._folder / Path(value).expanduser()).resolve()) if is_path else value


def _table(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise ValueError(f"{name}={value!r} is not allowed; write it as a table, under the line [{name}]")
    if misplaced := [key for key in value if key in _KEYS]:
        raise ValueError(f"{misplaced[0]} stands under [{name}]; move it above the first table")
    return dict(value)


def _points(owner: str, grid: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    for name, values in grid.items():
        if not isinstance(values, list) or not values or len(set(map(repr, values))) < len(values):
            raise ValueError(f"{name}={values!r} in {owner} is not allowed; give a list of distinct values")
    _limit(math.prod(map(len, grid.values())))
    return (dict(zip(grid, values, strict=True)) for values in itertools.product(*grid.values()))


def _limit(n_configurations: int) -> None:
    if n_configurations > MAX_CONFIGURATIONS:
        raise ValueError(
            f"the grid has {n_configurations:,} points, over the limit of {MAX_CONFIGURATIONS:,}; split it"
        )
