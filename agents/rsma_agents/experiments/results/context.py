"""The table of results, and the context that travels with it.

Its columns are, in order:

- in a sweep, `env` and the swept arguments; then `agent`, and in a sweep the agents' swept arguments;
- `run` where there are learners or pooled models; `seed`; and on a PettingZoo id `seat`, where each seat has a row;
- the metrics: `reward`, a learner's `untrained` reward, the family's headline metrics, `regret` where a reference
  applies, and the family's others;
- what was played: `scenario` where the family has scenarios, the recordings, and the `length` in steps;
- `seen_in_training` and `privileged`, where some agent had trained on its episode or was told more than the others;
- `budget` where the family has a constraint, and `reference` where a sweep's scenarios have different ones.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import pandas as pd

from rsma_agents.core.catalogue import SUITES, suite_named
from rsma_gym import FAMILIES, Family
from rsma_gym.registry import family_named

RECORDED = "recorded_"
"""Opens the name of a recording's column where a swept argument, such as `channel`, has its plain name."""
_KEY = "rsma_gym"
_NO_FAMILY = Family(name="", ids={}, env="")


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a table of results is about. `Context.of(results)` reads it from the table's `attrs`."""

    env_id: str
    """Empty if the settings are unknown."""
    family_name: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    """The env arguments that were given and not swept, in JSON's types. A function or a large array is described."""
    vary_scenario: bool = False
    """Whether each seed had its own scenario. Never true for a family without scenarios."""
    reward_label: tuple[str, str] | None = None
    """The reward's label and unit, where the scenario's differ from the family's."""
    budget: float | None = None
    """The limit of the family's constraint, if it has one and all rows share it. See also the column `budget`."""
    reference: str | None = None
    """The agent that regret is measured against, if all rows with a regret share one."""
    no_regret: str | None = None
    """Why some or all rows have no regret, as a clause such as "a wrapper changes the reward"."""
    left_out: Mapping[str, str] = field(default_factory=dict)
    """The default agents that cannot play the scenario, each with its reason."""
    training_steps: Mapping[str, int] = field(default_factory=dict)
    """For each agent that is a trained model, how long it trained."""
    trained_with: Mapping[str, list[str]] = field(default_factory=dict)
    """For each trained agent, the arguments of its training that differ from those here, as `name=value`."""
    informed: list[str] = field(default_factory=list)
    """The agents that read `privileged`, though their labels name no reference. They count as references too."""
    metrics: list[str] = field(default_factory=list)
    """The columns that were measured. A metric that is an array has the columns `key_0`, `key_1`, …"""
    played: list[str] = field(default_factory=list)
    """The columns that say what was played, `seat` among them."""
    swept: list[str] = field(default_factory=list)
    """The columns of a sweep's env arguments."""
    agent_swept: list[str] = field(default_factory=list)
    """The columns of the agents' swept arguments, which start with `agent_`."""
    decision_seconds: Mapping[str, float] = field(default_factory=dict, compare=False)
    """Each agent's time in its own code for one step of one episode, as the median over its runs.

    It depends on the machine and its load, so it is no column, and contexts that differ only here are equal.
    """
    training_seconds: Mapping[str, float] = field(default_factory=dict, compare=False)
    """Each learner's processor time for one training with its validation, as the median over its runs."""
    learning: list[dict[str, Any]] = field(default_factory=list, compare=False)
    """The rows of `learning.csv`: each validation of each training. `pd.DataFrame` makes a table of them."""
    hyperparameters: list[dict[str, str]] = field(default_factory=list, compare=False)
    """The rows of `hyperparameters.csv`: each setting of each learner, as it was used."""

    def __post_init__(self) -> None:
        if self.reward_label is not None:  # JSON makes a list of it
            object.__setattr__(self, "reward_label", tuple(self.reward_label))

    @property
    def family(self) -> Family:
        """The family's declaration. A user's family must have been registered."""
        return family_named(self.family_name) if self.family_name else _NO_FAMILY

    @property
    def actions(self) -> dict[str, str]:
        """For each trained agent that tells, the name of the wrappers that it acts through."""
        return {row["agent"]: row["value"] for row in self.hyperparameters if row["setting"] == "action"}

    @property
    def configuration(self) -> list[str]:
        """The columns that name a configuration in a sweep's table."""
        return list(dict.fromkeys(["env", *self.swept, "agent", *self.agent_swept]))

    @classmethod
    def of(cls, results: pd.DataFrame, family: str = "") -> Self:
        """The context of a table from `evaluate`, a sweep or `load_results`, or of some of its rows.

        A table that was built by hand, read from a file or joined from unlike ones has unknown settings. Its metrics
        get their labels only if it has a column `env`, or by `Context.of(table, family).attach(table)`.
        """
        if _KEY in results.attrs:
            return cls(**results.attrs[_KEY])
        ids, columns = set(results.get("env", [])), [name for name in results if isinstance(name, str)]
        family = family or next((each.name for each in FAMILIES.values() if ids and ids <= set(each.ids)), "")
        recordings = {name for each in FAMILIES.values() for name in each.recordings}
        # A sweep's table opens with `env` and the swept arguments.
        leading = columns[: columns.index("agent")] if columns[:1] == ["env"] and "agent" in columns else []
        later = columns[len(leading) :]
        measured = [name for name in later if any(metric_key(each, name) for each in FAMILIES.values())]
        return cls(
            env_id="",
            family_name=family,
            reward_label=("reward", ""),
            budget=results["budget"].max() if "budget" in columns and results["budget"].nunique() == 1 else None,
            informed=told_more(results),
            metrics=[name for name in later if name in ("reward", "untrained", "regret", *measured)],
            played=[
                name for name in later if name.removeprefix(RECORDED) in ("seat", "scenario", "length", *recordings)
            ],
            swept=[name for name in leading if name != "seed" and (name != "env" or len(ids) > 1)],
            agent_swept=[name for name in columns if leading and name.startswith("agent_")],
        )

    def attach(self, results: pd.DataFrame) -> pd.DataFrame:
        """Put this context on `results`, and return that same table."""
        results.attrs[_KEY] = _Carried(asdict(self))
        return results


class _Carried(dict[str, Any]):
    """A context inside `attrs`, which pandas copies at each operation, compares in `concat` and writes as JSON."""

    def __deepcopy__(self, memo: dict[int, object]) -> Self:
        return self

    def __eq__(self, other: object) -> bool:
        return isinstance(other, dict) and Context(**self) == Context(**other)


def told_more(results: pd.DataFrame) -> list[str]:
    """The agents that the column `privileged` marks."""
    return results.loc[results["privileged"].notna(), "agent"].unique().tolist() if "privileged" in results else []


def is_listed_reference(agent: str, family: str) -> bool:
    """Whether a label names an agent that its suite says is told more. With no `family`, any suite counts."""
    name = str(agent).partition(",")[0]
    suites = [suite_named(family)] if family else SUITES.values()
    return any(name in suite.agents and suite.agents[name].knows for suite in suites)


def is_reference(context: Context, agent: str) -> bool:
    """Whether an agent is told what no other can know, so that it does not compete."""
    by_name = is_listed_reference(agent, context.family_name) or str(agent).partition(",")[0] == context.reference
    return by_name or agent in context.informed


def metric_key(family: Family, column: str) -> str | None:
    """The key of the family's metric that a column holds. A metric with several values has the columns `key_…`."""
    return max((each.key for each in family.metrics if f"{column}_".startswith(f"{each.key}_")), key=len, default=None)


def by_episode(results: pd.DataFrame) -> pd.DataFrame:
    """A PettingZoo id's results with one row for each episode. Any other table is returned as it is.

    Each metric is the mean over the seats, and the further metric `worst_seat` is the episode's lowest reward.
    A recording keeps its name where all seats played it, and otherwise gets their names joined by " + ".
    """
    if "seat" not in results:
        return results
    context = Context.of(results)
    keys = [name for name in (*context.configuration, "run", "seed") if name in results]
    rules: dict[str, Any] = {name: "first" for name in results if name not in (*keys, "seat")}
    rules |= {name: _joined for name in context.played if name in rules and name not in ("scenario", "length")}
    rules |= {name: "mean" for name in (*context.metrics, "budget") if name in rules}
    groups = results.groupby(keys, sort=False, dropna=False)
    episodes = groups.agg(rules)
    episodes.insert(episodes.columns.get_loc("reward") + 1, "worst_seat", groups["reward"].min())
    metrics = [name for name in episodes if name == "worst_seat" or name in context.metrics]
    played = [name for name in context.played if name != "seat"]
    return replace(context, metrics=metrics, played=played).attach(episodes.reset_index())


def _joined(names: pd.Series) -> str | None:
    return " + ".join(sorted(set(names.dropna().astype(str)))) or None
