"""The one executor, which runs jobs in this process, in local workers or on a cluster."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from pathlib import Path
from typing import Self

import joblib

from rsma_agents.core.catalogue import Factory
from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.provenance.code import edited_since_import
from rsma_agents.experiments.running.jobs import Job, Wanted, count_episodes, jobs
from rsma_agents.experiments.running.parcels import Parcel, pack
from rsma_agents.experiments.running.pools import ClusterPool, LocalPool, WorkerDiedError
from rsma_agents.experiments.running.work import Failure, Outcome, Task, work
from rsma_gym.core import InputError, checks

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

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type | None, *_: object) -> None:
        if isinstance(self._pool, LocalPool) and self._reusable and error_type is None:
            _close_idle()
            _idle[self._started_with] = self._pool
        elif self._pool is not None:
            self._pool.close()

    def run(self, plans: Sequence[Plan], wanted: Wanted) -> Iterator[tuple[Job, list[Outcome]]]:
        """The outcomes of the wanted runs, a job at a time and as they finish."""
        if self._runs_here(plans):
            return ((job, work(self._task(job))) for job in jobs(plans, wanted, 1))
        self._pool = self._pool or self._open(plans)
        return self._run_in(self._pool, jobs(plans, wanted, self._pool.size))

    def _run_in(self, pool: LocalPool | ClusterPool, waiting: Iterator[Job]) -> Iterator[tuple[Job, list[Outcome]]]:
        running: dict[Future[list[Outcome]], Job] = {}
        suspects: list[Job] = []

        def collect(most_running: int) -> Iterator[tuple[Job, list[Outcome]]]:
            while len(running) > most_running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    job = running.pop(future)
                    try:
                        yield job, pool.result(future)
                    except WorkerDiedError:
                        suspects.append(job)

        for job in waiting:
            running[pool.submit(self._parcel(job))] = job
            yield from collect(2 * pool.size)
        yield from collect(0)

        # A dead worker takes innocent jobs with it, so each run of those is tried alone.
        for plan, scenario, entrants, seeds in suspects:
            for alone in (
                Job(plan, scenario, [entrant], range(seed, seed + 1)) for entrant in entrants for seed in seeds
            ):
                try:
                    yield alone, pool.result(pool.submit(self._parcel(alone)))
                except WorkerDiedError:
                    yield alone, [Failure(alone.entrants[0].label, alone.seeds[0], _DIED)]

    def _runs_here(self, plans: Sequence[Plan]) -> bool:
        if self._told_to_stay:
            return True
        if self._scheduler is not None or self._size(plans) > 1:
            return False
        return not edited_since_import() and not any(plan.has_users_code for plan in plans)

    def _size(self, plans: Sequence[Plan]) -> int:
        """A store's later plans may be larger, so its pool is not cut to the first."""
        return self._n_workers if self._stored else min(self._n_workers, count_episodes(plans))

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
            return entrant.portable if by_name else entrant.factory

        return Task(
            setup=scenario.setup.given(scenario_seed=job.seeds[0]) if plan.vary_scenario else scenario.setup,
            seeds=job.seeds,
            factories={entrant.label: factory(entrant) for entrant in job.entrants},
            reference=factory(scenario.reference) if scenario.reference else None,
            curves=plan.curves,
            keep_going=self._stored,
            registration=plan.registration,
            files=scenario.file_digests if self._stored else {},
        )

    def _parcel(self, job: Job) -> Parcel:
        plan, scenario = job.plan, job.scenario
        entrants = [*job.entrants, *filter(None, [scenario.reference])]
        codes = [plan.registered_code, scenario.code, *(entrant.code for entrant in entrants)]
        self._reusable &= not plan.has_users_files
        return pack(self._task(job, by_name=True), codes, plan.packages)


def _close_idle() -> None:
    while _idle:
        _idle.popitem()[1].close()
