"""Running what a sweep still lacks."""

import math
from collections.abc import Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from typing import Any, NamedTuple

from rsma_agents.experiments.evaluation import consecutive_runs
from rsma_agents.experiments.scoring import Episode
from rsma_agents.experiments.sweeps.grid import Case, Player, Sweep
from rsma_agents.experiments.sweeps.job import Failure, Job, inputs, work
from rsma_agents.experiments.sweeps.pools import Pool
from rsma_agents.experiments.sweeps.store import RunStore
from rsma_agents.experiments.workers import progress_bar

_MAX_LANES = 32
_MAX_PLAYERS = 12  # in one job, which is also the most work that a kill can lose per worker


class _Part(NamedTuple):
    case: Case
    players: list[Player]
    seeds: range


def execute(sweep: Sweep, store: RunStore, pool: Pool, title: str) -> list[dict[str, Any]]:
    """Run and store the missing runs. Returns a row for each that failed."""
    failures: list[dict[str, Any]] = []
    running: dict[Future[Any], _Part] = {}
    suspects: list[_Part] = []

    def submit(part: _Part) -> Future[Any]:
        factories = {player.label: player.factory for player in part.players}
        options = sweep.curves, sweep.regret, inputs(part.case.settings)
        return pool.submit(
            work, Job(sweep.spec, part.case.env_kwargs, sweep.vary_scenario, part.seeds, factories, *options)
        )

    def record(part: _Part, outcomes: list[Episode | Failure]) -> None:
        for player in part.players:
            own = [each for each in outcomes if each.agent == player.label]
            episodes = [each for each in own if isinstance(each, Episode)]
            store.add(sweep.key(part.case, player), sweep.run_settings(part.case, player), episodes)
            failures.extend(part.case.point | each._asdict() for each in own if isinstance(each, Failure))

    def collect(limit: int) -> None:
        while len(running) > limit:
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                part = running.pop(future)
                if isinstance(future.exception(), pool.crash):
                    suspects.append(part)
                else:
                    record(part, future.result())
                    bar.advance(task, len(part.players) * len(part.seeds))

    with progress_bar() as bar:
        task = bar.add_task(title, total=sweep.n_runs, completed=sweep.n_runs - sum(_count_missing(sweep, store)))
        for part in _missing_parts(sweep, store, pool.size):
            running[submit(part)] = part
            collect(2 * pool.size)
        collect(0)

        # A dead worker takes innocent jobs with it, so each run of those is tried alone.
        for case, players, seeds in suspects:
            for alone in (_Part(case, [player], range(seed, seed + 1)) for player in players for seed in seeds):
                try:
                    record(alone, submit(alone).result())
                except pool.crash:
                    record(alone, [Failure(alone.players[0].label, alone.seeds[0], "the worker process died")])
                bar.advance(task)
    return failures


def _missing(sweep: Sweep, store: RunStore, case: Case, player: Player) -> list[int]:
    finished = store.finished_seeds(sweep.key(case, player), sweep.curves)
    return [seed for seed in sweep.seeds if seed not in finished]


def _count_missing(sweep: Sweep, store: RunStore) -> Iterator[int]:
    return (len(_missing(sweep, store, case, player)) for case in sweep.cases for player in sweep.players)


def _missing_parts(sweep: Sweep, store: RunStore, n_workers: int) -> Iterator[_Part]:
    """Players that lack the same seeds share jobs, and with them the scenario and the reference's run."""
    per_worker = math.ceil(len(sweep.cases) * len(sweep.seeds) / (3 * n_workers))
    lanes = 1 if sweep.vary_scenario else min(per_worker, _MAX_LANES)
    for case in sweep.cases:
        groups: dict[tuple[int, ...], list[Player]] = {}
        for player in sweep.players:
            if missing := _missing(sweep, store, case, player):
                groups.setdefault(tuple(missing), []).append(player)
        for seeds, players in groups.items():
            for part in consecutive_runs(seeds, lanes):
                for first in range(0, len(players), _MAX_PLAYERS):
                    yield _Part(case, players[first : first + _MAX_PLAYERS], part)
