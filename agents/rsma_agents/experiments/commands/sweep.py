"""`rsma-gym sweep`: from a TOML file to a tidy table, a summary and plots."""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from rsma_agents.experiments.commands.compare import check_table_options
from rsma_agents.experiments.output import sweep_figures
from rsma_agents.experiments.planning.grid import plan_sweep, read_sweep
from rsma_agents.experiments.planning.plan import Seeds
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.learning import model_files
from rsma_agents.experiments.saved import files, loading
from rsma_agents.experiments.saved.runner import Runner


def run_sweep(
    file: str | Path | Mapping[str, Any],
    out: str | Path,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    overwrite: bool = False,
    *,
    table: str | None = None,
    baseline: str | None = None,
    by: Sequence[str] = (),
    metrics: Sequence[str] = (),
    seeds: Seeds | None = None,
) -> int:
    """Run what `out` lacks of a sweep, write its outputs there, and return how many runs or trainings failed.

    `file` is a TOML file, or its content as a dict. The other arguments are the options of `rsma-gym sweep`.
    """
    given = {} if seeds is None else {"seeds": seeds}
    plan, out = plan_sweep({**file, **given}) if isinstance(file, Mapping) else read_sweep(Path(file), given), Path(out)
    check_table_options(plan, by, baseline, metrics)
    for name, reason in plan.left_out.items():
        print(captions.left_out_note(name, reason), file=sys.stderr)
    runner, text = Runner(out, scheduler, n_jobs), None
    models = model_files(plan)
    names = [*loading.RESULT_FILES, files.FAILURES, *sweep_figures.output_names(plan.family), *models.values()]
    with files.result_folder(out, plan.settings(), names, overwrite, resume=True) as stage, runner:
        report = runner.run(plan, title=f"{plan.setup.id} runs")
        results = runner.results(plan)
        loading.save_results(results, stage)
        files.write_files(stage, runner.models(models))
        if report.failures:
            files.write_csv(stage / files.FAILURES, report.table())
            print(
                report.describe_failures(),
                f"All failures are listed in {out / files.FAILURES}.",
                sep="\n",
                file=sys.stderr,
            )
        if len(results):
            curves = runner.curves(plan) if plan.curves else None
            baseline = baseline if baseline in set(results["agent"]) else None  # all of its runs may have failed
            text = sweep_figures.write_outputs(results, curves, stage, table, baseline, by, metrics)

    finished = report.reused + report.new
    status = f"{finished:,} runs are in {out / files.RESULTS}: {report.new:,} new, {report.reused:,} reused."
    print(status, file=sys.stderr if table else sys.stdout)
    if text is not None:
        print(text.rstrip("\n"))
    return len(report.failures)
