"""Cutting the runs that are wanted into jobs."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.planning.scenarios import Scenario

_MAX_LANES = 64
_MAX_ENTRANTS = 16  # in one job, which is also the most work that a kill can lose per worker
_JOBS_PER_WORKER = 3  # so that no worker idles long while another finishes

Wanted = Callable[[Plan, Scenario, Entrant], Sequence[int]]
"""Gives the seeds that are to be run."""


class Job(NamedTuple):
    """The runs of one job. Its entrants share the scenario and the reference's episodes."""

    plan: Plan
    scenario: Scenario
    entrants: list[Entrant]
    seeds: range

    def single_runs(self) -> Iterator["Job"]:
        """A job for each of its runs."""
        return (self._replace(entrants=[each], seeds=range(s, s + 1)) for each in self.entrants for s in self.seeds)


def count_episodes(plans: Sequence[Plan]) -> int:
    """How many episodes each agent plays, which is the most jobs that can run side by side."""
    return sum(len(plan.scenarios) * len(plan.seeds) for plan in plans)


def jobs(plans: Sequence[Plan], wanted: Wanted, n_workers: int) -> Iterator[Job]:
    """The jobs, in an order in which the workers begin with different plans and agents.

    Each worker then compiles other kernels, and finds the rest in Numba's cache when it comes to them.
    """
    per_strand = math.ceil(len(plans) / n_workers)
    strands = [
        chain.from_iterable(_cut(plan, wanted, n_workers) for plan in plans[first : first + per_strand])
        for first in range(0, len(plans), per_strand)
    ]
    for n, job in enumerate(filter(None, chain.from_iterable(zip_longest(*strands)))):
        turn = n // len(strands) % n_workers * len(job.entrants) // n_workers
        yield job._replace(entrants=job.entrants[turn:] + job.entrants[:turn])


def _cut(plan: Plan, wanted: Wanted, n_workers: int) -> Iterator[Job]:
    """Entrants that lack the same seeds share jobs."""
    n_jobs = _JOBS_PER_WORKER * n_workers
    lanes = 1 if plan.vary_scenario else min(math.ceil(count_episodes([plan]) / n_jobs), _MAX_LANES)
    for scenario in plan.scenarios:
        groups: dict[tuple[int, ...], list[Entrant]] = {}
        for entrant in plan.entrants:
            if seeds := wanted(plan, scenario, entrant):
                groups.setdefault(tuple(seeds), []).append(entrant)
        for seeds, entrants in groups.items():
            for part in _consecutive(seeds, lanes):
                for first in range(0, len(entrants), _MAX_ENTRANTS):
                    yield Job(plan, scenario, entrants[first : first + _MAX_ENTRANTS], part)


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
