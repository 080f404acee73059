"""The words that stand beside every table and plot: what was run, and what each column is."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd

from rsma_agents.core.experience import UNKNOWN
from rsma_agents.core.measures import OVERSPEND_TOLERANCE
from rsma_agents.experiments.results.context import Context, metric_key
from rsma_agents.experiments.running.work import SEEN
from rsma_gym import Family, Metric

_MIXED_COVERAGE = (
    "Intervals are clustered where seeds share recordings, and where all play the same one they cover that alone."
)


def setting(results: pd.DataFrame, intervals: bool = True) -> str:
    """The env, the arguments given, what was varied and what was fixed."""
    n_seeds = results["seed"].nunique()
    some = "up to " if "reward" in results and results["reward"].isna().any() else ""
    sample = f"{'mean ± 95% interval over ' * intervals}{some}{n_seeds} paired seeds" if n_seeds > 1 else "one seed"
    if n_seeds > 1 and (first := results["seed"].min()) > 0:
        sample += f" from {first}"
    context = Context.of(results)
    if not context.env_id:
        return f"Unknown settings: {sample}."
    given = ", ".join(f"{name}={value}" for name, value in context.arguments.items())
    swept = f", sweeping {', '.join(context.swept)}" if context.swept else ""
    return f"{context.env_id} with {given or 'default arguments'}{swept}: {sample}. {_variation(context)}"


def figure_caption(results: pd.DataFrame, flat: pd.DataFrame) -> str:
    """The setting, and what the intervals of the summary `flat` cover."""
    return " ".join(filter(None, [setting(results), coverage_note(flat), *agent_notes(results)]))


def coverage_note(flat: pd.DataFrame) -> str:
    """What the intervals of all the rows of a summary cover, as far as recordings go."""
    covers = flat["covers"].unique()
    return covers[0] if len(covers) == 1 else _MIXED_COVERAGE


def regret_note(results: pd.DataFrame) -> str:
    """What regret is measured against, and why it is missing if it is."""
    context = Context.of(results)
    references = results["reference"].dropna().unique() if "reference" in results else filter(None, [context.reference])
    sentences = [f"Regret is against {names}."] if (names := " or ".join(references)) and "regret" in results else []
    if context.no_regret:
        sentences.append(f"{'Some rows have' if sentences else 'There is'} no regret, since {context.no_regret}.")
    return " ".join(sentences)


def overspending_note(results: pd.DataFrame) -> str:
    """What the mark of an overspender means."""
    context = Context.of(results)
    budget = "its budget"
    if context.budget is not None and context.family.constraint:
        amount = f"{context.budget:g} {metric_of(context, context.family.constraint.key).unit}"
        budget = f"the {amount.strip()} budget"
    return f"more than {OVERSPEND_TOLERANCE:.1%} over {budget}{' in some seat' if 'seat' in results else ''}"


def left_out_notes(context: Context) -> list[str]:
    """The agents that could not play, each with its reason."""
    return [left_out_note(name, reason) for name, reason in context.left_out.items()]


def left_out_note(name: str, reason: str) -> str:
    """The sentence that says why an agent was left out. A reason that opens with the agent's name gets "it"."""
    clause = re.sub(rf"^{re.escape(name)} ", "it ", reason.rstrip("."), flags=re.IGNORECASE)
    return f"Left out {name}: {clause}."


def agent_labels(results: pd.DataFrame, flat: pd.DataFrame) -> list[str]:
    """Each row's agent, and for a trained one its runs, its steps and its action, on which its result depends."""
    context, labels = Context.of(results), []
    actions = context.actions
    for agent, runs in zip(flat["agent"], flat.get("runs", [None] * len(flat)), strict=True):
        steps = context.training_steps.get(agent)
        n_runs = int(steps is not None if pd.isna(runs) else runs)
        remarks = [] if n_runs == 0 else ["one run" if n_runs == 1 else f"{n_runs} runs"]
        remarks += [f"{steps:,} training steps"] if steps is not None else []
        remarks += [f"action {actions[agent]}"] if agent in actions else []
        remarks += ["reference"] * (agent in context.informed)
        labels.append(f"{agent} ({', '.join(remarks)})" if remarks else agent)
    return labels


def _run_notes(results: pd.DataFrame) -> list[str]:
    counts = dict.fromkeys(set(Context.of(results).training_steps) & set(results["agent"]), 1)
    if "run" in results:
        counts |= results.dropna(subset="run").groupby("agent")["run"].nunique().to_dict()
    notes = ["A learner's intervals and p cover its training runs as well as the episodes."] * (
        max(counts.values(), default=0) > 1
    )
    return notes + ["The intervals and p of one run are about that model, not its method."] * (1 in counts.values())


def seen_in_training(results: pd.DataFrame) -> dict[str, dict[str, int]]:
    """For each agent that trained on some of what it played, the number of such rows by kind of recording."""
    if SEEN not in results:
        return {}
    kinds = results.dropna(subset=SEEN).set_index("agent")[SEEN].str.split(" + ", regex=False).explode()
    return {agent: own.value_counts(sort=False).to_dict() for agent, own in kinds.groupby("agent", sort=False)}


def agent_notes(results: pd.DataFrame) -> list[str]:
    """What some agents had that the others had not: more knowledge, or the scored episodes in their training."""
    told = [agent for agent in Context.of(results).informed if (results["agent"] == agent).any()]
    notes = [f"{agent} reads privileged, so it counts as a reference." for agent in told]
    notes += _run_notes(results)
    for agent, arguments in Context.of(results).trained_with.items():
        notes.append(f"{agent} was trained with {', '.join(arguments)}.")
    for agent, counts in seen_in_training(results).items():
        n_rows = (results["agent"] == agent).sum()
        if counts.pop(UNKNOWN, None):
            notes.append(f"The file of {agent} does not say which recordings it trained on.")
        if parts := " and ".join(f"a {kind} of {count:,}" for kind, count in counts.items()):
            notes.append(f"{agent} had trained on {parts} of its {n_rows:,} episodes.")
    return notes


def missing_notes(results: pd.DataFrame, keys: Sequence[str]) -> list[str]:
    """Which agents have no value of a metric at all, and which metrics only some of an agent's runs have."""
    context, notes = Context.of(results), []
    lacking: dict[str, list[str]] = {}
    for key in keys:
        if key not in results or key == "regret":
            continue
        label, missing = metric_of(context, key).label, results[key].isna()
        by_agent = missing.groupby(results["agent"].to_numpy(), sort=False)
        if by_agent.nunique().max() > 1:
            notes.append(f"Means of {label} leave out the {missing.sum():,} of {len(results):,} runs that have none.")
        if key in [metric.key for metric in context.family.metrics]:
            for agent in by_agent.all().loc[lambda has_none: has_none].index:
                lacking.setdefault(agent, []).append(label)
    for agent, labels in lacking.items():
        notes.append(f"{agent} has nothing to average over for: {', '.join(labels)}.")
    return notes


def budget_level(context: Context, column: str) -> dict[str, float]:
    """The line to draw across the plot of a column: the budget, if the column is what that limits."""
    constraint = context.family.constraint
    return {"budget": context.budget} if constraint and column == constraint.key and context.budget is not None else {}


def headline_keys(family: Family) -> list[str]:
    """The columns that a table shows unless asked for others, and that get a plot."""
    return ["reward", "worst_seat", *(metric.key for metric in family.metrics if metric.headline), "regret"]


def metric_of(context: Context, column: str) -> Metric:
    """The label, unit and direction of a column of results."""
    reward = context.family.reward
    if context.reward_label:
        reward = replace(reward, label=context.reward_label[0], unit=context.reward_label[1])
    known = {metric.key: metric for metric in context.family.metrics} | {
        "reward": reward,
        "worst_seat": replace(reward, key="worst_seat", label="worst seat"),
        "untrained": replace(reward, key="untrained", label="untrained", better=None),
        "regret": Metric("regret", "regret", reward.unit, better="lower"),
    }
    if column in known:
        return known[column]
    if (key := metric_key(context.family, column)) is None:
        return Metric(column, column)
    return replace(known[key], key=column, label=f"{known[key].label} {column.removeprefix(f'{key}_')}")


def _variation(context: Context) -> str:
    scenario = context.family.scenario
    if scenario is None:
        return "Each seed draws its own episode."
    if context.vary_scenario:
        return f"Each seed has its own {scenario}."
    return f"Each seed draws its own episode, but all share one scenario: the {scenario}."
