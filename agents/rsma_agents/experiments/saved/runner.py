"""Running what a store still lacks."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import pandas as pd
from rich.progress import Progress

from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.planning.scenarios import Scenario
from rsma_agents.experiments.planning.trainings import PlannedTraining
from rsma_agents.experiments.results.rows import Rows
from rsma_agents.experiments.running.executor import Executor, Job
from rsma_agents.experiments.running.progress import progress_bar
from rsma_agents.experiments.running.training import Learned
from rsma_agents.experiments.running.work import Failure, Outcome, Run
from rsma_agents.experiments.saved.store import STORE, RunStore


class RunsFailedError(RuntimeError):
    """Some runs raised an error or killed their worker. The message holds the first one's traceback."""


class RunsFailedPlainlyError(RunsFailedError):
    """The same, where the first failure has no traceback to show: a divergence, or the death of a worker."""


@dataclass
class Report:
    """What became of the `total` runs that were asked for."""

    total: int
    reused: int
    new: int = 0
    failures: list[dict[str, Any]] = field(default_factory=list)
    """For each, the `env`, the swept arguments, the `agent`, any `run`, the `seed` unless a training
    failed, the `error` and its `traceback`."""

    def add(self, scenario: Scenario, failure: Failure) -> None:
        """Note a failure."""
        run = {"agent": failure.agent, "run": failure.run, "seed": failure.seed}
        why = {"error": failure.error, "traceback": failure.trace}
        self.failures.append({"env": scenario.setup.id, **scenario.point} | run | why)

    def table(self) -> pd.DataFrame:
        """The failures, with the column `run` only if one has it."""
        table = pd.DataFrame(self.failures).astype({"run": "Int64", "seed": "Int64"})
        return table if table["run"].notna().any() else table.drop(columns="run")

    def describe_failures(self) -> str:
        """How many there were, which run was the first, and its traceback."""
        *names, (_, error), (_, trace) = self.failures[0].items()
        first = ", ".join(f"{name}={value}" for name, value in names if value is not None)
        count = f"{self.total - self.reused - self.new:,} of {self.total:,} runs failed, and the others are kept"
        return f"{count}. The first was {first}:\n{trace or error}".rstrip()

    def check(self) -> None:
        """Raise `RunsFailedError` if any run failed."""
        if self.failures:
            kind = RunsFailedError if self.failures[0]["traceback"] else RunsFailedPlainlyError
            raise kind(self.describe_failures())


class Runner:
    """Runs plans into the store in the folder `out`, and reads their results from it. Use it in a `with` block."""

    def __init__(self, out: Path, scheduler: str | None = None, n_jobs: int | None = None) -> None:
        self._out, self._executor = out, Executor(n_jobs, scheduler, stored=True)

    def __enter__(self) -> Self:
        self._open = ExitStack()
        self._store = self._open.enter_context(closing(RunStore(self._out / STORE)))
        self._open.enter_context(self._executor)
        return self

    def __exit__(self, *error: Any) -> None:
        self._open.__exit__(*error)

    def run(self, *plans: Plan, title: str = "runs") -> Report:
        """Make and store the missing runs, and say how many were there already. A failure costs no other run."""
        total = sum(plan.n_runs for plan in plans)
        missing = sum(
            len(self._missing(p, scenario, entrant))
            for p in plans
            for scenario in p.scenarios
            for entrant in p.entrants
        )
        report = Report(total, total - missing)
        if report.reused:
            print(f"Reusing {report.reused:,} of {total:,} runs from {self._out / STORE}.", file=sys.stderr)
        if missing:
            self._executor.start(plans)
        with progress_bar(bool(missing)) as bar:
            self._train(plans, report, bar)
            if missing:
                task = bar.add_task(title, total=total, completed=report.reused)
                for job, outcomes in self._executor.run(plans, self._playable):
                    self._record(job, outcomes, report)
                    bar.advance(task, len(outcomes))
                    report.new += sum(isinstance(each, Run) for each in outcomes)
        return report

    def validate(self, *plans: Plan) -> None:
        """Make and store the missing validations of plans whose learners `run` has trained already."""
        planned = {each.key: each for plan in plans for each in plan.trainings}
        for _ in self._train_missing(plans, self._not_stored(planned)):
            pass

    def results(self, plan: Plan) -> pd.DataFrame:
        """The plan's finished runs, as a table like `evaluate`'s."""
        return self._rows(plan).results

    def curves(self, plan: Plan) -> Iterator[pd.DataFrame]:
        """A table with a row per seed and step for each configuration, in the order of `results`."""
        return self._rows(plan).curves()

    def models(self, names: Mapping[PlannedTraining, str]) -> dict[str, bytes]:
        """The models of those trainings that have finished, by the names of their files."""
        learned = self._executor.learned
        return {name: learned[each.key].model for each, name in names.items() if each.key in learned}

    def _train(self, plans: Sequence[Plan], report: Report, bar: Progress) -> None:
        """Make and store the missing trainings. Another agent that fails its validation only lacks its line."""
        learned, planned = self._executor.learned, {each.key: each for plan in plans for each in plan.trainings}
        wanted = self._not_stored(planned)
        trainings = [key for key, each in planned.items() if each.entrant.learner]
        if n_reused := sum(key in learned for key in trainings):
            print(f"Reusing {n_reused:,} of {len(trainings):,} trainings from {self._out / STORE}.", file=sys.stderr)
        if wanted:
            task = bar.add_task("trainings", total=len(trainings), completed=n_reused)
            for training, result in self._train_missing(plans, wanted):
                if isinstance(result, Failure) and training.entrant.learner:
                    report.add(training.syllabus.scenarios[0], result._replace(agent=training.name))
                bar.advance(task, training.entrant.learner is not None)

    def _not_stored(self, planned: Mapping[str, PlannedTraining]) -> list[PlannedTraining]:
        """Fetch the trainings that the store has under these keys, and return the others."""
        learned = self._executor.learned
        learned |= {key: found for key in planned if key not in learned and (found := self._store.training(key))}
        return [each for key, each in planned.items() if key not in learned]

    def _train_missing(
        self, plans: Sequence[Plan], wanted: Sequence[PlannedTraining]
    ) -> Iterator[tuple[PlannedTraining, Learned | Failure]]:
        """Each wanted training with its result, which is stored as it finishes."""
        for training, result in self._executor.train(plans, wanted) if wanted else ():
            if isinstance(result, Learned):
                self._store.add_training(training.key, training.settings, result)
                self._executor.learned[training.key] = result
            yield training, result

    def _playable(self, plan: Plan, scenario: Scenario, entrant: Entrant) -> Sequence[int]:
        training = plan.training(scenario, entrant)
        return [] if training and training.key not in self._executor.learned else self._missing(plan, scenario, entrant)

    def _rows(self, plan: Plan) -> Rows:
        def fetch(scenario: Scenario, entrant: Entrant, with_curves: bool) -> list[Run]:
            key = plan.key(scenario, entrant)
            finished = self._store.finished_seeds(key, plan.curves)
            return self._store.runs(key, entrant.label, [seed for seed in plan.seeds if seed in finished], with_curves)

        return Rows(plan, fetch, self._executor.learned)

    def _missing(self, plan: Plan, scenario: Scenario, entrant: Entrant) -> Sequence[int]:
        finished = self._store.finished_seeds(plan.key(scenario, entrant), plan.curves)
        return [seed for seed in plan.seeds if seed not in finished]

    def _record(self, job: Job, outcomes: list[Outcome], report: Report) -> None:
        plan, scenario = job.plan, job.scenario
        runs = [each for each in outcomes if isinstance(each, Run)]
        self._store.add(
            (plan.key(scenario, entrant), plan.run_settings(scenario, entrant), own)
            for entrant in job.entrants
            if (own := [run for run in runs if (run.agent, run.run) == (entrant.label, entrant.run)])
        )
        for each in outcomes:
            if isinstance(each, Failure):
                report.add(scenario, each)
