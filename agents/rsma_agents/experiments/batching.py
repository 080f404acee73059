"""Cutting the runs that are wanted into jobs."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, zip_longest
from typing import NamedTuple

from rsma_agents.experiments.cases import Case, Player
from rsma_agents.experiments.plan import Plan

_MAX_LANES = 64
_MAX_PLAYERS = 16  # in one job, which is also the most work that a kill can lose per worker
_JOBS_PER_WORKER = 3  # so that no worker idles long while another finishes

Wanted = Callable[[Plan, Case, Player], Sequence[int]]
"""Gives the seeds that are to be run."""


class Batch(NamedTuple):
    """The runs of one job. Its players share the scenario and the reference's episodes."""

    plan: Plan
    case: Case
    players: list[Player]
    seeds: range


def count_episodes(plans: Sequence[Plan]) -> int:
    """How many episodes each agent plays, which is the most jobs that can run side by side."""
    return sum(len(plan.cases) * len(plan.seeds) for plan in plans)


def batches(plans: Sequence[Plan], wanted: Wanted, n_workers: int) -> Iterator[Batch]:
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
    lanes = 1 if plan.vary_scenario else min(math.ceil(count_episodes([plan]) / n_jobs), _MAX_LANES)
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
