"""The one executor, which runs jobs in this process, in local workers or on a cluster."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from functools import lru_cache
from pathlib import Path
from typing import Any, Self, TypeVar

import joblib

from rsma_agents.core.catalogue import Factory
from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.planning.trainings import PlannedTraining
from rsma_agents.experiments.provenance.code import Code, edited_since_import
from rsma_agents.experiments.running.jobs import Job, Wanted, count_episodes, jobs
from rsma_agents.experiments.running.parcels import Parcel, pack
from rsma_agents.experiments.running.pools import ClusterPool, LocalPool, WorkerDiedError
from rsma_agents.experiments.running.training import Learned, TrainingTask
from rsma_agents.experiments.running.work import Failure, Outcome, Task
from rsma_gym.core import InputError, checks

_Work = TypeVar("_Work")

_MODELS_IN_MEMORY = 64
_DIED = "the worker process died, perhaps for lack of memory or by a crash in compiled code"

_idle: dict[object, LocalPool] = {}
"""At most one pool, kept from the last experiment under all that its workers were started with."""


class Executor:
    """Use it in a `with` block. Workers start when there is work for them.

    With `stored`, results will be filed under their code's digest, and a failure stops no other run. Even for
    `n_jobs=1` a worker is then used, unless the code in this process's memory is known to be the code on disk.
    """

    def __init__(self, n_jobs: int | None = None, scheduler: str | None = None, stored: bool = False) -> None:
        if scheduler is not None and n_jobs is not None:
            raise InputError("--jobs counts local workers, and has no effect with --scheduler; leave one out")
        self._n_workers = joblib.cpu_count() if n_jobs in (None, -1) else checks.integer("n_jobs", n_jobs)
        self._scheduler, self._stored = scheduler, stored
        self._told_to_stay = n_jobs == 1 and not stored
        self._pool: LocalPool | ClusterPool | None = None
        self._started_with: object = None
        self._reusable = True
        self.learned: dict[str, Learned] = {}
        """The finished trainings, by their keys."""
        self._trained = lru_cache(_MODELS_IN_MEMORY)(lambda key, entrant: self.learned[key].factory(entrant.learner))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if isinstance(self._pool, LocalPool) and self._reusable and error_type is None:
            _close_idle()
            _idle[self._started_with] = self._pool
        elif self._pool is not None:
            self._pool.close()

    def start(self, plans: Sequence[Plan]) -> None:
        """Open the workers that these plans need now, so that a failure to do so comes before any progress is shown."""
        if not self._runs_here(plans):
            self._pool = self._pool or self._open(plans)

    def train(
        self, plans: Sequence[Plan], wanted: Sequence[PlannedTraining]
    ) -> Iterator[tuple[PlannedTraining, Learned | Failure]]:
        """The results of the wanted trainings, as they finish. Put them in `learned`, for `run` to find."""
        owners = {training: plan for plan in plans for training in plan.trainings}
        if self._runs_here(plans):
            yield from ((each, self._training_task(owners[each], each).run()) for each in wanted)
            return

        def parcel(training: PlannedTraining) -> Parcel:
            codes = [training.entrant.code, *(each.code for each in training.syllabus.scenarios)]
            return self._pack(owners[training], self._training_task(owners[training], training, by_name=True), codes)

        self._pool = self._pool or self._open(plans)
        for training, result in _run_in(self._pool, iter(wanted), parcel, lambda training: [training]):
            yield training, result or Failure(training.entrant.label, None, _DIED, run=training.entrant.run)

    def run(self, plans: Sequence[Plan], wanted: Wanted) -> Iterator[tuple[Job, list[Outcome]]]:
        """The outcomes of the wanted runs, a job at a time and as they finish."""
        if self._runs_here(plans):
            yield from ((job, self._task(job).run()) for job in jobs(plans, wanted, 1))
            return
        self._pool = self._pool or self._open(plans)
        for job, outcomes in _run_in(self._pool, jobs(plans, wanted, self._pool.size), self._parcel, Job.single_runs):
            yield job, outcomes or [Failure(job.entrants[0].label, job.seeds[0], _DIED, run=job.entrants[0].run)]

    def _runs_here(self, plans: Sequence[Plan]) -> bool:
        if self._told_to_stay:
            return True
        if self._scheduler is not None or self._size(plans) > 1:
            return False
        return not edited_since_import() and not any(plan.has_users_code for plan in plans)

    def _size(self, plans: Sequence[Plan]) -> int:
        """How many local workers to use. With a store it is all of them, since later plans may be larger."""
        n_trainings = sum(len(plan.trainings) for plan in plans)
        return self._n_workers if self._stored else min(self._n_workers, max(count_episodes(plans), n_trainings))

    def _open(self, plans: Sequence[Plan]) -> LocalPool | ClusterPool:
        if self._scheduler is not None:
            return ClusterPool(self._scheduler)
        self._started_with = (self._size(plans), Path.cwd(), *sys.path, *plans[0].packages.values())
        # A kept worker may have imported any of the user's modules by a way that no snapshot sees.
        kept = None if any(plan.has_users_files for plan in plans) else _idle.pop(self._started_with, None)
        return kept or LocalPool(self._size(plans))

    def _task(self, job: Job, by_name: bool = False) -> Task:
        plan, scenario = job.plan, job.scenario

        def factory(entrant: Entrant) -> Factory:
            if training := plan.training(scenario, entrant):
                return self._trained(training.key, entrant)
            return entrant.portable if by_name else entrant.factory

        return Task(
            setup=scenario.setup.given(scenario_seed=job.seeds[0]) if plan.vary_scenario else scenario.setup,
            seeds=job.seeds,
            factories={(entrant.label, entrant.run): factory(entrant) for entrant in job.entrants},
            reference=factory(scenario.reference) if scenario.reference else None,
            curves=plan.curves,
            keep_going=self._stored,
            registration=plan.registration,
            files=scenario.file_digests if self._stored else {},
        )

    def _training_task(self, plan: Plan, training: PlannedTraining, by_name: bool = False) -> TrainingTask:
        entrant, syllabus = training.entrant, training.syllabus
        digests = {name: digest for each in syllabus.scenarios for name, digest in each.file_digests.items()}
        return TrainingTask(
            label=entrant.label,
            agent=entrant.learner or (entrant.portable if by_name else entrant.factory),
            seed=entrant.run,
            setups=[each.setup for each in syllabus.scenarios],
            vary_scenario=syllabus.vary_scenario,
            course=syllabus.course(entrant.learner, entrant.run or 0) if entrant.learner else None,
            experience=syllabus.experience(0),
            keep_going=self._stored,
            registration=plan.registration,
            files=digests if self._stored else {},
        )

    def _parcel(self, job: Job) -> Parcel:
        entrants = [*job.entrants, *filter(None, [job.scenario.reference])]
        return self._pack(
            job.plan, self._task(job, by_name=True), [job.scenario.code, *(each.code for each in entrants)]
        )

    def _pack(self, plan: Plan, task: Task | TrainingTask, codes: list[Code]) -> Parcel:
        self._reusable &= not plan.has_users_files
        return pack(task, [plan.registered_code, *codes], plan.packages)


def _run_in(
    pool: LocalPool | ClusterPool,
    waiting: Iterator[_Work],
    parcel: Callable[[_Work], Parcel],
    parts: Callable[[_Work], Iterable[_Work]],
) -> Iterator[tuple[_Work, Any]]:
    """Each piece of work with its result, as it finishes. The result is None if it killed its worker."""
    running: dict[Future[Any], _Work] = {}
    suspects: list[_Work] = []

    def collect(most_running: int) -> Iterator[tuple[_Work, Any]]:
        while len(running) > most_running:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                work = running.pop(future)
                try:
                    yield work, pool.result(future)
                except WorkerDiedError:
                    suspects.append(work)

    for work in waiting:
        running[pool.submit(parcel(work))] = work
        yield from collect(2 * pool.size)
    yield from collect(0)

    # A dead worker takes innocent work with it, so each part of that is tried alone.
    for alone in (part for work in suspects for part in parts(work)):
        try:
            yield alone, pool.result(pool.submit(parcel(alone)))
        except WorkerDiedError:
            yield alone, None


def _close_idle() -> None:
    while _idle:
        _idle.popitem()[1].close()
