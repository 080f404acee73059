"""The one executor: it cuts the runs that are wanted into jobs, and runs those here, in workers or on a cluster."""

import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import chain, zip_longest
from pathlib import Path
from typing import NamedTuple, Self

import joblib

from rsma_agents.core.catalogue import Factory
from rsma_agents.experiments.jobs import Failure, Job, Outcome, work
from rsma_agents.experiments.parcels import Parcel, loaded_digest, pack
from rsma_agents.experiments.plan import Case, Plan, Player
from rsma_agents.experiments.pools import ClusterPool, LocalPool, WorkerDiedError
from rsma_gym.core import checks

_MAX_LANES = 64
_MAX_PLAYERS = 16  # in one job, which is also the most work that a kill can lose per worker
_JOBS_PER_WORKER = 3  # so that no worker idles long while another finishes
_DIED = "the worker process died, perhaps for lack of memory or by a crash in compiled code"

Wanted = Callable[[Plan, Case, Player], Sequence[int]]
"""Gives the seeds that are to be run."""

_idle: dict[object, LocalPool] = {}
"""At most one pool, kept from the last experiment under all that its workers were started with."""


class Batch(NamedTuple):
    """The runs of one job. Its players share the scenario and the reference's episodes."""

    plan: Plan
    case: Case
    players: list[Player]
    seeds: range


def count_workers(n_jobs: int | None) -> int:
    """All cores by default."""
    return joblib.cpu_count() if n_jobs is None or n_jobs == -1 else checks.integer("n_jobs", n_jobs)


class Executor:
    """Use it in a `with` block. Workers start when there is work for them.

    With `stored`, results will be filed under their code's digest: a failure then stops no other run, and a single
    job at a time runs in this process only if the code in its memory is known to be that code.
    """

    def __init__(self, n_jobs: int | None = None, scheduler: str | None = None, stored: bool = False) -> None:
        if scheduler is not None and n_jobs is not None:
            raise ValueError("--jobs counts local workers, and has no effect with --scheduler; leave one out")
        self._n_workers, self._scheduler, self._stored = count_workers(n_jobs), scheduler, stored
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

    def run(self, plans: Sequence[Plan], wanted: Wanted) -> Iterator[tuple[Batch, list[Outcome]]]:
        """The outcomes of the wanted runs, a batch at a time and as they finish."""
        if self._runs_here(plans):
            for batch in _batches(plans, wanted, 1):
                yield batch, work(self._job(batch))
            return
        pool = self._pool = self._pool or self._open(plans)
        running: dict[Future[list[Outcome]], Batch] = {}
        suspects: list[Batch] = []

        def collect(most_running: int) -> Iterator[tuple[Batch, list[Outcome]]]:
            while len(running) > most_running:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    batch = running.pop(future)
                    try:
                        yield batch, pool.result(future)
                    except WorkerDiedError:
                        suspects.append(batch)

        for batch in _batches(plans, wanted, pool.size):
            running[pool.submit(self._parcel(batch))] = batch
            yield from collect(2 * pool.size)
        yield from collect(0)

        # A dead worker takes innocent jobs with it, so each run of those is tried alone.
        for plan, case, players, seeds in suspects:
            for alone in (Batch(plan, case, [player], range(seed, seed + 1)) for player in players for seed in seeds):
                try:
                    yield alone, pool.result(pool.submit(self._parcel(alone)))
                except WorkerDiedError:
                    yield alone, [Failure(alone.players[0].label, alone.seeds[0], _DIED)]

    def _runs_here(self, plans: Sequence[Plan]) -> bool:
        if self._told_to_stay:
            return True
        if self._scheduler is not None or self._size(plans) > 1:
            return False
        edited = any(loaded_digest(name) != digest for plan in plans for name, digest in plan.packages.items())
        return not edited and not any(plan.has_users_code for plan in plans)

    def _size(self, plans: Sequence[Plan]) -> int:
        """A store's later plans may be larger, so its pool is not cut to the first."""
        return self._n_workers if self._stored else min(self._n_workers, _count_episodes(plans))

    def _open(self, plans: Sequence[Plan]) -> LocalPool | ClusterPool:
        if self._scheduler is not None:
            return ClusterPool(self._scheduler)
        self._started_with = (self._size(plans), Path.cwd(), *sys.path, *plans[0].packages.values())
        # A kept worker may have imported any of the user's modules by a way that no snapshot sees.
        kept = None if any(plan.has_users_files for plan in plans) else _idle.pop(self._started_with, None)
        return kept or LocalPool(self._size(plans))

    def _job(self, batch: Batch, by_name: bool = False) -> Job:
        plan, case = batch.plan, batch.case

        def factory(player: Player) -> Factory:
            return player.portable if by_name else player.factory

        return Job(
            setup=case.setup.given(scenario_seed=batch.seeds[0]) if plan.vary_scenario else case.setup,
            seeds=batch.seeds,
            factories={player.label: factory(player) for player in batch.players},
            reference=case.reference and factory(case.reference),
            curves=plan.curves,
            keep_going=self._stored,
            registration=plan.registration,
            files=case.file_digests if self._stored else {},
        )

    def _parcel(self, batch: Batch) -> Parcel:
        plan, case = batch.plan, batch.case
        players = [*batch.players, *filter(None, [case.reference])]
        codes = [plan.registered_code, case.code, *(player.code for player in players)]
        self._reusable &= not plan.has_users_files
        return pack(self._job(batch, by_name=True), codes, plan.packages)


def _close_idle() -> None:
    while _idle:
        _idle.popitem()[1].close()


def _count_episodes(plans: Sequence[Plan]) -> int:
    return sum(len(plan.cases) * len(plan.seeds) for plan in plans)


def _batches(plans: Sequence[Plan], wanted: Wanted, n_workers: int) -> Iterator[Batch]:
    """The jobs, in an order in which the workers begin with different plans and agents.

    Each worker then compiles other kernels, and finds the rest in Numba's cache when it comes to them.
    """
    per_strand = math.ceil(len(plans) / n_workers)
    strands = [
        chain.from_iterable(_cut(plan, wanted, n_workers) for plan in plans[first : first + per_strand])
        for first in range(0, len(plans), per_strand)
    ]
    for n, batch in enumerate(filter(None, chain.from_iterable(zip_longest(*strands)))):
        turn = n // len(strands) % n_workers * len(batch.players) // n_workers
        yield batch._replace(players=batch.players[turn:] + batch.players[:turn])


def _cut(plan: Plan, wanted: Wanted, n_workers: int) -> Iterator[Batch]:
    """Players that lack the same seeds share jobs."""
    n_jobs = _JOBS_PER_WORKER * n_workers
    lanes = 1 if plan.vary_scenario else min(math.ceil(_count_episodes([plan]) / n_jobs), _MAX_LANES)
    for case in plan.cases:
        groups: dict[tuple[int, ...], list[Player]] = {}
        for player in plan.players:
            if seeds := wanted(plan, case, player):
                groups.setdefault(tuple(seeds), []).append(player)
        for seeds, players in groups.items():
            for part in _consecutive(seeds, lanes):
                for first in range(0, len(players), _MAX_PLAYERS):
                    yield Batch(plan, case, players[first : first + _MAX_PLAYERS], part)


def _consecutive(seeds: Iterable[int], longest: int) -> Iterator[range]:
    """`seeds` cut into ranges, since lane i of a batch seeded s plays seed s + i."""
    first, *others = seeds
    part = range(first, first + 1)
    for seed in others:
        if seed == part.stop and len(part) < longest:
            part = range(part.start, seed + 1)
        else:
            yield part
            part = range(seed, seed + 1)
    yield part
