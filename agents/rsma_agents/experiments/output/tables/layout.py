"""Which columns a table of results has, with their digits, marks and notes."""

from collections.abc import Sequence

import pandas as pd

from rsma_agents.core.measures import number_format, with_interval
from rsma_agents.experiments.output.tables.model import OVER_BUDGET, Cell, Column, Table, words
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context, is_reference, metric_key
from rsma_agents.experiments.results.summary import over_budget, references_of
from rsma_gym import Family, Metric
from rsma_gym.core import checks

_SMALLEST_P = 0.001


def shown_keys(family: Family, keys: Sequence[str], asked: str | Sequence[str]) -> list[str]:
    """Those of the columns `keys` that a table shows. The name of a metric with several values stands for them all."""
    names = {key: metric_key(family, key) or key for key in keys}
    # Only the run tells whether there is a regret or a worst seat, and asking for one must not cost its table.
    options = dict.fromkeys(["all", *names.values(), *keys, "regret", "worst_seat", "untrained"])
    asked = [checks.choice("the metric", name, options) for name in ([asked] if isinstance(asked, str) else asked)]
    wanted = {"reward", *(asked or (["untrained", *captions.headline_keys(family)] if family.name else ["all"]))}
    return [key for key, name in names.items() if wanted & {"all", key, name}]


def comparison(results: pd.DataFrame, flat: pd.DataFrame, keys: Sequence[str], baseline: str) -> Table:
    """The metrics `keys` of `flat`, which is the `flat_summary` of `results`."""
    context = Context.of(results)
    groups = list(flat.columns[: flat.columns.get_loc("agent")])
    over = over_budget(flat)
    informed = flat["agent"].map(lambda agent: is_reference(context, agent))
    numbers = metric_columns(context, flat, keys, ~over & ~informed, groups)
    notes = [captions.regret_note(results)] if "regret" in keys or "regret" not in results else []
    if flat["agent"].nunique() > 1:
        numbers[1:1] = _differences(flat, baseline)
        notes.append(
            f"The difference is in {captions.metric_of(context, 'reward').label} from {baseline}, seed by seed"
            + (", and p tests it, with Holm's correction." if flat["p_holm"].notna().any() else ".")
        )
    if "untrained" in keys:
        notes.append("Untrained is a learner's reward before its training.")
    if "seat" in results and "seat" not in groups:
        worst = ", and the worst seat is each episode's lowest" * ("worst_seat_mean" in flat)
        notes.append(f"Metrics are means over the seats{worst}.")
    if over.any():
        notes.append(f"{OVER_BUDGET} overspends: {captions.overspending_note(results)}.")
    if not context.family_name and "overspends" not in flat:
        notes.append("These results name no budget, so no agent is marked as overspending.")
    labels = [words(name, flat[name].astype("string").fillna("none")) for name in groups]
    if "regret" in keys and "reference" in results and "reference" not in groups:
        labels.append(words("reference", references_of(results, flat).fillna("none")))
    labels.append(words("agent", captions.agent_labels(results, flat)))
    seeds, covers = _samples(flat, results["seed"].nunique())
    best_means = "the best mean" + " within the budget" * bool(over.any()) + ", references aside" * bool(informed.any())
    notes += [*captions.missing_notes(results, keys), *captions.agent_notes(results)]
    notes = [*covers, *filter(None, notes), *captions.left_out_notes(context)]
    return Table(captions.setting(results), labels + seeds, numbers, notes, best_means)


def decision_times(context: Context) -> Table:
    """A table of its own, since it is not repeatable."""
    times, trainings = context.decision_seconds, context.training_seconds
    numbers = [words(f"time per {context.family.step_name} (µs)", [f"{1e6 * each:,.1f}" for each in times.values()])]
    if trainings:
        numbers.append(
            words("training (CPU s)", [f"{trainings[each]:,.0f}" if each in trainings else "" for each in times])
        )
    return Table(
        f"{context.env_id}: decision times, which depend on the machine and its load.",
        [words("agent", times)],
        numbers,
        ["Each is the median over the runs. An agent that plays several seeds at once shares its time among them."],
    )


def metric_columns(
    context: Context, flat: pd.DataFrame, keys: Sequence[str], competing: pd.Series, groups: Sequence[str] = ()
) -> list[Column]:
    """A column for each metric that has values. Overspenders are marked on what they spend, or else on the reward."""
    constraint = context.family.constraint
    marked = constraint.key if constraint and constraint.key in keys else "reward"
    return [
        _column(flat, captions.metric_of(context, key), competing, over_budget(flat) & (key == marked), groups)
        for key in keys
        if key == "reward" or flat[f"{key}_mean"].notna().any()
    ]


def _column(flat: pd.DataFrame, metric: Metric, competing: pd.Series, over: pd.Series, groups: Sequence[str]) -> Column:
    """In each group, the best of the competing rows is marked, unless they all tie."""
    means, intervals = flat[f"{metric.key}_mean"], flat[f"{metric.key}_ci95"]
    digits = number_format(means, intervals)
    entries = means.where(competing & (metric.better is not None))
    rivals = entries.groupby([flat[name] for name in groups] or (lambda _: 0), dropna=False)
    top, bottom = rivals.transform("max"), rivals.transform("min")
    best = (entries == (top if metric.better == "higher" else bottom)) & (top > bottom)
    return Column(metric.heading, list(map(Cell, _intervals(means, intervals, digits), best, over)))


def _differences(flat: pd.DataFrame, baseline: str) -> list[Column]:
    means, intervals = (flat[f"difference_{each}"].mask(flat["agent"] == baseline) for each in ("mean", "ci95"))
    columns = [words("difference", _intervals(means, intervals, number_format(means, intervals), signed=True))]
    if flat["p_holm"].notna().any():
        texts = ["" if pd.isna(p) else f"<{_SMALLEST_P}" if p < _SMALLEST_P else f"{p:.3f}" for p in flat["p_holm"]]
        columns.append(words("p", texts))
    return columns


def _samples(flat: pd.DataFrame, n_seeds: int) -> tuple[list[Column], list[str]]:
    """Notes on what the intervals cover, and a column of seeds if rows differ in that or in their number."""
    covers = list(filter(None, flat["covers"].unique()))
    marks = {"": ""}
    if flat["covers"].nunique() > 1:
        marks |= {text: f" ({number})" for number, text in enumerate(covers, 1)}
        covers = [f"{marks[text].strip()} {text}" for text in covers]
    elif (flat["seeds"] == n_seeds).all():
        return [], covers
    cells = [f"{seeds}{marks.get(text, '')}" for seeds, text in zip(flat["seeds"], flat["covers"], strict=True)]
    return [words("seeds", cells)], covers


def _intervals(means: pd.Series, intervals: pd.Series, digits: str, signed: bool = False) -> list[str]:
    pairs = zip(means, intervals, strict=True)
    return ["" if pd.isna(mean) else with_interval(mean, ci95, digits, signed) for mean, ci95 in pairs]
