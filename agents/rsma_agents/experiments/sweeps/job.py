"""What a sweep's worker does."""

from typing import Any, NamedTuple

from rsma_agents.core.catalogue import Factory
from rsma_agents.experiments import storage
from rsma_agents.experiments.scoring import Episode, Trial
from rsma_agents.experiments.settings import env_settings


class Job(NamedTuple):
    spec: Any
    env_kwargs: dict[str, Any]
    vary_scenario: bool
    seeds: range
    factories: dict[str, Factory]
    curves: bool
    regret: bool
    inputs: dict[str, Any]


class Failure(NamedTuple):
    agent: str
    seed: int
    error: str


def inputs(settings: dict[str, Any]) -> dict[str, Any]:
    """What may differ between the process that files a run and the one that makes it."""
    return storage.header() | settings["files_sha256"]


def work(job: Job) -> list[Episode | Failure]:
    """An outcome for every agent and seed. A run that raises costs no other run."""
    outcomes: list[Episode | Failure] = []
    trial = None
    for label, factory in job.factories.items():
        try:
            trial = trial or _checked_trial(job)
            outcomes += trial.score(label, factory, job.curves, job.regret)
        except (Exception, SystemExit) as error:
            if len(job.seeds) == 1:
                outcomes.append(Failure(label, job.seeds[0], f"{type(error).__name__}: {error}"))
                continue
            for seed in job.seeds:
                outcomes += work(job._replace(seeds=range(seed, seed + 1), factories={label: factory}))
    return outcomes


def _checked_trial(job: Job) -> Trial:
    trial = Trial(job.spec, job.env_kwargs, job.seeds, job.vary_scenario)
    if inputs(env_settings(job.spec, job.env_kwargs, trial.env)) != job.inputs:
        raise ValueError("this worker has another version of rsma-gym or of a data file than the sweep began with")
    return trial
