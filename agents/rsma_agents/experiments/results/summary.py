"""Each agent's means with 95% intervals, its paired difference from a baseline, and whether it overspends."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

import rsma_gym
from rsma_agents.core.intervals import coverage, estimates, holm, indexed
from rsma_agents.core.measures import episode_columns, overspends, running_averages
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import RECORDED, Context, by_episode
from rsma_gym import Family, Metric
from rsma_gym.core import InputError, checks

STATISTICS = ("mean", "ci95")
_NOT_MEASURED = ("agent", "run", "seed", "seat", "scenario", "length", "budget")


def summarize(results: pd.DataFrame, by: str | Sequence[str] = (), baseline: str | None = None) -> pd.DataFrame:
    """A row for each agent of what `evaluate` returned, with the columns (metric, "mean") and (metric, "ci95").

    `ci95` is the half-width of a 95% interval, clustered where seeds share recordings, and over a learner's training
    runs too. The metric `difference` is
    the reward minus the baseline's on the same seed, and the column `p_holm` tests it, with Holm's correction over
    all rows. Where there is a budget, the column `overspends` marks who breaks it. `attrs["notes"]` says what was
    varied and what the intervals cover.

    Args:
        results: A table from `evaluate` or `load_results`, or any with the columns `agent`, `seed` and `reward`.
        by: Columns to break the rows down by, such as `"video"`. A sweep's arguments are always among them.
        baseline: The agent that differences are taken from. By default the first.
    """
    flat = flat_summary(results, by, baseline).set_index([*group_columns(results, by), "agent"])
    keys = [*summarized_keys(flat), "difference"]
    columns = {(key, each): flat[f"{key}_{each}"] for key in keys for each in STATISTICS}
    summary = pd.DataFrame(columns | {(name, ""): flat[name] for name in ("p_holm", "overspends") if name in flat})
    summary.attrs["notes"] = [captions.setting(results), *filter(None, flat["covers"].unique())]
    summary.attrs["notes"] += [*captions.missing_notes(results, keys), *captions.agent_notes(results)]
    return summary


def flat_summary(results: pd.DataFrame, by: str | Sequence[str] = (), baseline: str | None = None) -> pd.DataFrame:
    """What `summarize` finds, as plain columns such as `reward_mean`. It also has each row's number of `seeds`, of
    `runs` if some agent has runs, and in `covers` what its intervals cover.
    """
    groups, baseline = group_columns(results, by), baseline_of(results, baseline)
    has_seats = "seat" in results and "seat" not in groups
    episodes = [*groups, "seed", *["seat"] * has_seats]
    if results.duplicated([*episodes, *_agent_columns(results)]).any():
        raise InputError(
            "an agent has several rows for one seed; give by= the columns that tell them apart, or relabel the agents"
        )
    keys = _measured(results, groups)
    if has_seats and not _parts_seats(results, groups):
        keys.insert(keys.index("reward") + 1, "worst_seat")
        results = results.assign(worst_seat=_worst_seat(results, groups))
    results = results.assign(difference=_difference(results, episodes, baseline))
    flat = pd.DataFrame(_rows(results, [*groups, "agent"], [*keys, "difference"], baseline))
    flat["p_holm"] = holm(flat["p_holm"].mask(flat["agent"] == baseline))
    return flat


def summarized_keys(flat: pd.DataFrame) -> list[str]:
    """The metrics of a `flat_summary`."""
    return [name.removesuffix("_ci95") for name in flat if name.endswith("_ci95") and name != "difference_ci95"]


def over_budget(flat: pd.DataFrame) -> pd.Series:
    """Which rows of a `flat_summary` overspend. Without a budget, none does."""
    return flat["overspends"] if "overspends" in flat else pd.Series(False, flat.index)


def references_of(results: pd.DataFrame, flat: pd.DataFrame) -> pd.Series:
    """What each row of a `flat_summary` has its regret against, where the results have a column `reference`."""
    names = list(flat.columns[: flat.columns.get_loc("agent") + 1])
    found = results.assign(found=results["reference"]).drop_duplicates(names)
    return flat[names].merge(found[[*names, "found"]], how="left")["found"]


def as_line(flat: pd.DataFrame, x: str, key: str) -> pd.DataFrame:
    """Rows of a `flat_summary` or a `running_table`, as a line to plot."""
    names = {f"{key}_{each}": each for each in STATISTICS} | {"overspends": "overspends"}
    return flat.set_index(x).filter(names).rename(columns=names)


def group_columns(results: pd.DataFrame, by: str | Sequence[str] = ()) -> list[str]:
    """The columns within which agents are compared: a sweep's env arguments, then `by`."""
    context = Context.of(results)
    asked = [by] if isinstance(by, str) else list(by)
    options = [name for name in results if name not in (*context.metrics, *context.agent_swept, "agent", "run", "seed")]
    return list(dict.fromkeys([*context.swept, *(checks.choice("by", name, options) for name in asked)]))


def baseline_of(results: pd.DataFrame, baseline: str | None) -> str:
    """The agent that differences are taken from."""
    if results.empty or not {"agent", "seed", "reward"} <= set(results):
        raise InputError(
            f"the results have {len(results)} rows and the columns {list(results)}; "
            "give a row for each run, with agent, seed and reward, as evaluate returns"
        )
    agents = results["agent"].unique().tolist()
    return agents[0] if baseline is None else checks.choice("baseline", baseline, agents)


def running_table(curves: pd.DataFrame, results: pd.DataFrame, metrics: Sequence[Metric]) -> pd.DataFrame:
    """One agent's averages up to each slot: `slot`, `reward_mean`, `reward_ci95`, and so on.

    `results` are the same runs' rows, which say what recordings they share. A metric that the curves lack is left out.
    """
    episodes = by_episode(results)
    index, keys = indexed(episodes, _recordings(results)).index, episodes.set_index(episode_columns(episodes)).index
    columns: dict[str, pd.Series] = {}
    for metric in metrics:
        if set(metric.ratio or [metric.key]) <= set(curves) and metric.measure is None:
            found = estimates(running_averages(curves, metric).loc[keys].set_axis(index))
            columns |= {f"{metric.key}_{each}": found[each] for each in STATISTICS}
    return pd.DataFrame(columns).reset_index()


def _families(results: pd.DataFrame) -> list[Family]:
    """A table whose columns do not tell its family may be any family's."""
    context = Context.of(results)
    return [context.family] if context.family_name else list(rsma_gym.FAMILIES.values())


def _recordings(results: pd.DataFrame) -> list[str]:
    names = {name for family in _families(results) for name in family.recordings}
    return [name for name in Context.of(results).played if name in results and name.removeprefix(RECORDED) in names]


def _measured(results: pd.DataFrame, groups: Sequence[str]) -> list[str]:
    """Every column of numbers that does not describe the run, so that a user's own are summarised too."""
    context = Context.of(results)
    skipped = {*_NOT_MEASURED, *context.configuration, *context.played, *groups}
    return [name for name in results.select_dtypes(["number", "bool"]) if name not in skipped]


def _parts_seats(results: pd.DataFrame, groups: Sequence[str]) -> bool:
    """Whether the seats of some episode fall into different groups, none of which then has the episode's worst."""
    own = [name for name in groups if name in Context.of(results).played]
    episodes = [*(name for name in groups if name not in own), *_agent_columns(results), "seed"]
    return len(results.drop_duplicates([*episodes, *own])) > len(results.drop_duplicates(episodes))


def _worst_seat(results: pd.DataFrame, groups: Sequence[str]) -> pd.Series:
    """The reward on the row of each episode's worst seat, and nothing on the others."""
    rewards = results.groupby([*groups, *_agent_columns(results), "seed"], dropna=False)["reward"]
    return results["reward"].where(rewards.rank(method="first") == 1)


def _agent_columns(results: pd.DataFrame) -> list[str]:
    return ["agent", "run"] if "run" in results else ["agent"]


def _difference(results: pd.DataFrame, episodes: list[str], baseline: str) -> np.ndarray:
    """From the baseline's reward on the same episode, which for a learner is the mean over its runs."""
    is_baseline = results["agent"] == baseline
    theirs = results[episodes].assign(reward=results["reward"].where(is_baseline))
    paired = theirs.groupby(episodes, dropna=False)["reward"].transform("mean")
    return np.where(is_baseline, 0 * paired, results["reward"].to_numpy() - paired.to_numpy())


def _rows(results: pd.DataFrame, names: list[str], keys: list[str], baseline: str) -> Iterator[dict[str, object]]:
    """Each group's agents stand together, in the order of the results."""
    constraints = [family.constraint.key for family in _families(results) if family.constraint]
    spent = next((key for key in constraints if key in results and "budget" in results), None)
    samples = indexed(results, _recordings(results))[keys]
    results = results.reset_index(drop=True)
    if groups := names[:-1]:
        results = results.iloc[np.argsort(results.groupby(groups, sort=False, dropna=False).ngroup(), kind="stable")]
    parts = list(results.groupby(names, sort=False, dropna=False))
    rewards = samples[["reward"]].rename(columns={"reward": "difference"})
    rivals = {str(label[:-1]): rewards.iloc[runs.index] for label, runs in parts if label[-1] == baseline}
    for label, runs in parts:
        own = samples.iloc[runs.index]
        rival = rivals.get(str(label[:-1])) if label[-1] != baseline else None
        found = estimates(own, rival)
        row = dict(zip(names, label, strict=True)) | {"seeds": runs["seed"][runs["reward"].notna()].nunique()}
        if "run" in runs:
            row["runs"] = runs["run"].nunique() or None
        for key, mean, ci95, _ in found.itertuples():
            row |= {f"{key}_mean": mean, f"{key}_ci95": ci95}
        row["p_holm"] = found["p"].iloc[-1]
        if spent is not None:
            seats = [seat for _, seat in runs.groupby("seat")] if "seat" in runs else [runs]
            row["overspends"] = any(overspends(seat[spent].mean(), seat["budget"].mean()) for seat in seats)
        yield row | {"covers": coverage(own.index)}
