"""`rsma-gym compare`: one evaluation, as JSON and as files."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from rsma_agents.experiments.commands.evaluate import run_plan
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context, is_reference
from rsma_agents.experiments.results.learning import model_files
from rsma_agents.experiments.results.summary import STATISTICS, baseline_of, flat_summary, over_budget, summarized_keys
from rsma_agents.experiments.saved import files, loading
from rsma_agents.experiments.saved.runner import Runner
from rsma_gym.core import checks
from rsma_gym.core.values import plain


def check_table_options(plan: Plan, by: Sequence[str], baseline: str | None, metrics: Sequence[str]) -> None:
    """Refuse, before any work, a table that the plan's results will not be able to fill."""
    if baseline is not None:
        checks.choice("--baseline", baseline, {entrant.label: None for entrant in plan.entrants})
    for name in by:
        checks.choice("--by", name, plan.played)
    keys = ["all", "reward", *["worst_seat"] * plan.setup.parallel, *(each.key for each in plan.family.metrics)]
    if any(scenario.reference for scenario in plan.scenarios):
        keys.append("regret")
    if plan.trainings:
        keys.append("untrained")
    for name in metrics:
        checks.choice("--metric", name, keys)


def run_into(
    out: Path, plan: Plan, n_jobs: int | None, overwrite: bool, by: Sequence[str], baseline: str | None
) -> pd.DataFrame:
    """Run a plan, and save its results, settings and figures. The folder is claimed first and written last."""
    from rsma_agents.experiments.output import figures  # here, since Matplotlib is slow to load

    models = model_files(plan)
    names = [*loading.RESULT_FILES, *figures.output_names(plan.family), *models.values()]
    with files.result_folder(out, plan.settings(), names, overwrite, resume=bool(models)) as stage:
        if models:  # trainings are too long to lose, so they are stored as they finish
            with Runner(out, None, n_jobs) as runner:
                runner.run(plan, title=f"{plan.setup.id} episodes").check()
                results, curves = runner.results(plan), pd.concat(runner.curves(plan), ignore_index=True)
                files.write_files(stage, runner.models(models))
        else:
            results, curves = run_plan(plan, n_jobs, progress=True)
        loading.save_results(results, stage)
        figures.save_figures(results, curves, stage, by=by, baseline=baseline)
    return results


def results_as_json(
    results: pd.DataFrame, by: Sequence[str] = (), baseline: str | None = None, timing: bool = False
) -> dict[str, object]:
    """What `compare --json` prints, in the types of strict JSON."""
    context, baseline = Context.of(results), baseline_of(results, baseline)
    flat = flat_summary(results, baseline=baseline).set_index("agent")

    def numbers(agent: str, key: str) -> dict[str, float]:
        return {each: flat.loc[agent, f"{key}_{each}"] for each in STATISTICS}

    content = {
        "env": context.env_id,
        "seeds": results["seed"].nunique(),
        "agents": {agent: {key: numbers(agent, key) for key in summarized_keys(flat)} for agent in flat.index},
        "arguments": context.arguments,
        "vary_scenario": context.vary_scenario,
        "setting": captions.setting(results),
        "covers": captions.coverage_note(flat),
        "baseline": baseline,
        "differences": {
            agent: numbers(agent, "difference") | {"p_holm": p} for agent, p in flat["p_holm"].drop(baseline).items()
        },
        "budget": context.budget,
        "overspends": over_budget(flat).to_dict(),
        "reference": context.reference,
        "references": [agent for agent in flat.index if is_reference(context, agent)],
        "seen_in_training": captions.seen_in_training(results),
        "no_regret": context.no_regret,
        "left_out": context.left_out,
        "trained_with": context.trained_with,
        "runs": {agent: int(runs) for agent, runs in flat["runs"].dropna().items()} if "runs" in flat else {},
        "training_steps": context.training_steps,
        "actions": context.actions,
    }
    if by:
        content["breakdown"] = flat_summary(results, by, baseline).to_dict("records")
    if timing:
        content["decision_seconds"] = context.decision_seconds
        content["training_seconds"] = context.training_seconds
    return plain(content)
