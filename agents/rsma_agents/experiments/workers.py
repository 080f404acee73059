"""Spreading jobs over the local cores, with a progress bar."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import joblib
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

from rsma_gym.core import checks


def count_workers(n_jobs: int | None) -> int:
    return joblib.cpu_count() if n_jobs in (None, -1) else checks.integer("n_jobs", n_jobs)


def run_jobs(function: Callable[..., Any], jobs: Iterable[tuple[Any, ...]], n_workers: int) -> Iterator[Any]:
    """The results of `function(*job)`, as they finish. Jobs are read lazily."""
    if n_workers == 1:
        return (function(*job) for job in jobs)
    place = (Path.cwd(), tuple(sys.path))
    # joblib keeps its workers between calls. They start afresh when `place`, their initial argument, changes.
    with joblib.parallel_config("loky", initializer=settle, initargs=place):
        parallel = joblib.Parallel(n_workers, return_as="generator_unordered", batch_size=1, max_nbytes=None)
        return parallel(joblib.delayed(function)(*job) for job in jobs)


def settle(folder: Path, path: tuple[str, ...]) -> None:
    os.chdir(folder)
    sys.path[:] = path
    sys.stdout = sys.stderr  # standard output is for the caller's results


def progress_bar(show: bool = True) -> Progress:
    """A bar on standard error, which leaves standard output to the results."""
    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn(), TimeElapsedColumn()
    return Progress(*columns, console=Console(stderr=True), disable=not show)
