"""From runs to the tables of results and curves, whose columns `context.py` describes."""

import statistics
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.planning.scenarios import Scenario
from rsma_agents.experiments.results.context import RECORDED, Context, is_listed_reference, told_more
from rsma_agents.experiments.results.hyperparameters import hyperparameter_rows
from rsma_agents.experiments.results.learning import learning_rows
from rsma_agents.experiments.running.arena import PRIVILEGED
from rsma_agents.experiments.running.training import Learned
from rsma_agents.experiments.running.watching import ACTIONS_CHANGED, REWARD_CHANGED
from rsma_agents.experiments.running.work import SEEN, UNTRAINED, Run
from rsma_gym import Family
from rsma_gym.core.values import shown

Fetch = Callable[[Scenario, Entrant, bool], Sequence[Run]]
"""Gives the finished runs in the order of the plan's seeds, with their curves if the last argument is true."""

_Value = TypeVar("_Value")

_NO_REGRET = {REWARD_CHANGED: "a wrapper changes the reward", ACTIONS_CHANGED: "a wrapper changes the actions"}
WRAPPED_REWARD = ("wrapped reward", "")
"""The label and unit of a reward that a wrapper changed, which is no longer what the family calls it."""
_OWN_COLUMNS = (
    "env",
    "agent",
    "seed",
    "run",
    "seat",
    "slot",
    UNTRAINED,
    "regret",
    "scenario",
    "length",
    "budget",
    "reference",
)


class Rows:
    """A plan's `results`, and its `curves` on demand."""

    def __init__(self, plan: Plan, fetch: Fetch, learned: Mapping[str, Learned]) -> None:
        self._plan, self._fetch, self._learned = plan, fetch, learned
        self._has_runs = any(entrant.run is not None for entrant in plan.entrants)
        family = plan.family
        taken = {*_OWN_COLUMNS, *family.series, *(m.key for m in (family.reward, *family.metrics))}
        self._swept = {name: f"env_{name}" if name in taken else name for name in plan.scenarios[0].point}
        self._agent_swept = {name: f"agent_{name}" for entrant in plan.entrants for name in entrant.point}
        self._gathered = Gathered()
        self._no_regret = {scenario: scenario.no_regret for scenario in plan.scenarios}
        self._reward_labels = {scenario: scenario.reward_label for scenario in plan.scenarios}
        tables = [table for scenario in plan.scenarios if len(table := self._scenario_table(scenario))]
        self.context = self._context(tables)
        self.results = self.context.attach(self._ordered(tables))

    def curves(self) -> Iterator[pd.DataFrame]:
        """A row per seed and step, one configuration at a time so that memory stays flat."""
        for scenario in self._plan.scenarios:
            for _, entrants in groupby(self._plan.entrants, lambda entrant: entrant.label):
                fetched = [(self._fetch(scenario, each, True), self._names(scenario, each)) for each in entrants]
                if parts := [curve_table(runs, names) for runs, names in fetched if runs]:
                    table = whole_runs(pd.concat(parts, ignore_index=True))
                    if "regret" not in self.context.metrics:
                        table = table.drop(columns="regret", errors="ignore")
                    elif self._no_regret[scenario]:
                        table["regret"] = np.nan
                    yield self.context.attach(table)

    def _names(self, scenario: Scenario, entrant: Entrant) -> dict[str, Any]:
        """The columns that name a configuration."""
        names: dict[str, Any] = {"env": scenario.setup.id} if self._plan.is_sweep else {}
        names |= {column: cell(scenario.point[name]) for name, column in self._swept.items()}
        names["agent"] = entrant.label
        names |= {column: cell(entrant.point.get(name)) for name, column in self._agent_swept.items()}
        return names | ({"run": entrant.run} if self._has_runs else {})

    def _scenario_table(self, scenario: Scenario) -> pd.DataFrame:
        gathered, rows = self._gathered, []
        gathered.flags = flags = set[str]()
        for entrant in self._plan.entrants:
            runs = self._fetch(scenario, entrant, False)
            rows += gathered.rows(runs, self._names(scenario, entrant), self._plan.family.name, scenario.budgets)
        # A wrapper may leave some episodes' rewards as they are, but the reference is then still not the best policy.
        if REWARD_CHANGED in flags:
            self._reward_labels[scenario] = WRAPPED_REWARD
        if REWARD_CHANGED in flags or (scenario.reference and not all("regret" in row for row in rows)):
            self._no_regret[scenario] = why_no_regret(flags) or "a wrapper changes the reference's actions or reward"
        table = pd.DataFrame(rows)
        if scenario.reference and not self._no_regret[scenario]:
            return table.assign(reference=scenario.reference.label)
        return table.drop(columns="regret", errors="ignore")

    def _references(self) -> set[str]:
        return {
            scenario.reference.label
            for scenario in self._plan.scenarios
            if scenario.reference and not self._no_regret[scenario]
        }

    def _context(self, tables: list[pd.DataFrame]) -> Context:
        plan, references = self._plan, self._references()
        metrics = [name for name in self._gathered.metrics if name != "regret" or references]
        seconds: dict[str, list[float]] = {}
        for each in plan.trainings:
            if each.entrant.learner and each.key in self._learned:
                seconds.setdefault(each.entrant.label, []).append(self._learned[each.key].seconds)
        return Context(
            env_id=plan.setup.id,
            family_name=plan.family.name,
            arguments=shown(plan.setup.kwargs),
            vary_scenario=plan.vary_scenario,
            reward_label=shared_label(self._reward_labels.values()),
            budget=only(budget for scenario in plan.scenarios for budget in scenario.budgets),
            reference=only(references),
            no_regret=next(filter(None, self._no_regret.values()), None),
            left_out=plan.left_out,
            training_steps=self._training_steps(),
            learning=learning_rows(plan, self._learned),
            hyperparameters=hyperparameter_rows(plan, self._learned),
            training_seconds={label: statistics.median(each) for label, each in seconds.items()},
            trained_with=plan.trained_with,
            informed=list(dict.fromkeys(label for table in tables for label in told_more(table))),
            metrics=in_table_order(metrics, plan.family),
            played=sorted(
                self._gathered.played, key=lambda name: (name != "seat", name in (SEEN, PRIVILEGED), name == "length")
            ),
            swept=list(self._swept.values()),
            agent_swept=list(self._agent_swept.values()),
            decision_seconds={label: statistics.median(each) for label, each in self._gathered.seconds.items()},
        )

    def _training_steps(self) -> dict[str, int]:
        """The most that any run of each trained agent had."""
        ready = [each for each in self._plan.entrants if each.learner is None]
        counts = [(each.label, each.factory.experience.steps) for each in ready if each.factory.experience]
        for each in self._plan.trainings:
            if each.entrant.learner and each.key in self._learned:
                counts.append((each.entrant.label, self._learned[each.key].steps))
        return dict(sorted(counts))

    def _ordered(self, tables: list[pd.DataFrame]) -> pd.DataFrame:
        context, plan = self.context, self._plan
        seat, played = ([name for name in context.played if (name == "seat") is wanted] for wanted in (True, False))
        columns = [*self._names(plan.scenarios[0], plan.entrants[0]), "seed", *seat, *context.metrics, *played]
        if plan.family.constraint:
            columns.append("budget")
        if len(self._references()) > 1:
            columns.append("reference")
        return whole_runs((pd.concat(tables, ignore_index=True) if tables else pd.DataFrame()).reindex(columns=columns))


def whole_runs(table: pd.DataFrame) -> pd.DataFrame:
    """`table` with any column `run` as whole numbers, which an agent that has no runs lacks."""
    return table.astype({"run": "Int64"}) if "run" in table else table


def why_no_regret(flags: Container[str]) -> str | None:
    """What the flags of some runs say against comparing them with the reference."""
    return next((reason for flag, reason in _NO_REGRET.items() if flag in flags), None)


class Gathered:
    """Turns runs into rows, and keeps the columns, the flags and the agents' times that it meets."""

    def __init__(self) -> None:
        self.metrics: dict[str, None] = {}
        self.played: dict[str, None] = {}
        self.flags: set[str] = set()
        self.seconds: dict[str, list[float]] = {}

    def rows(self, runs: Sequence[Run], names: dict[str, Any], family: str, budgets: Sequence[float]) -> list[dict]:
        """A row for each run and seat, which starts with `names`."""
        rows = []
        for run in runs:
            # An agent that read `privileged` says so, unless its label is the name of a reference.
            told = {PRIVILEGED: "yes"} if PRIVILEGED in run.flags and not is_listed_reference(run.agent, family) else {}
            for seat, (metrics, recordings) in enumerate(zip(run.metrics, run.played, strict=True)):
                played = {RECORDED * (name in names) + name: value for name, value in recordings.items()} | told
                budget = {"budget": budgets[seat]} if budgets else {}
                rows.append(names | {"seed": run.seed} | metrics | played | budget)
                self.metrics |= dict.fromkeys(metrics)
                self.played |= dict.fromkeys(played)
            self.flags |= run.flags
            if run.decision_seconds is not None:
                self.seconds.setdefault(run.agent, []).append(run.decision_seconds)
        return rows


def curve_table(runs: Sequence[Run], names: dict[str, Any]) -> pd.DataFrame:
    """The runs' curves, with a row per seed and step, after the constant columns `names`."""
    lengths = [len(run.curves["reward"]) for run in runs]
    columns = {
        "seed": np.repeat([run.seed for run in runs], lengths),
        "slot": np.concatenate([np.arange(length) for length in lengths]),
    }
    keys = [key for key in runs[0].curves if all(key in run.curves for run in runs)]
    constants = {name: np.nan if value is None else value for name, value in names.items()}
    return pd.DataFrame(constants | columns | {key: np.concatenate([run.curves[key] for run in runs]) for key in keys})


def in_table_order(columns: Iterable[str], family: Family) -> list[str]:
    """The reward, the headline metrics, the regret, and then the others."""
    headlines = [metric.key for metric in family.metrics if metric.headline]
    keys = [
        "reward",
        UNTRAINED,
        *headlines,
        "regret",
        *(metric.key for metric in family.metrics if not metric.headline),
    ]

    def place(column: str) -> int:
        """A metric with several values has a column `key_…` for each."""
        return keys.index(max((key for key in keys if f"{column}_".startswith(f"{key}_")), key=len))

    return sorted(columns, key=place)


def only(values: Iterable[_Value]) -> _Value | None:
    """The value that all share, or None."""
    distinct = set(values)
    return distinct.pop() if len(distinct) == 1 else None


def shared_label(labels: Iterable[Sequence[str] | None]) -> tuple[str, str] | None:
    """The reward's label and unit where all scenarios agree on them, and otherwise words that fit any."""
    distinct = {(label[0], label[1]) if label else None for label in labels}
    return distinct.pop() if len(distinct) == 1 else ("objective", "")


def cell(value: object) -> object:
    """An argument as it stands in a table."""
    if isinstance(value, str | int | float | None):
        return value
    return str(value) if isinstance(value, list | dict) else str(shown(value))
