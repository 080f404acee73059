"""Comparing agents on paired seeds."""

from collections.abc import Mapping
from typing import Any, Literal, NoReturn, overload

import pandas as pd

from rsma_agents.experiments.planning.entrants import Entrant
from rsma_agents.experiments.planning.plan import Agents, Plan, Seeds, plan_comparison
from rsma_agents.experiments.planning.scenarios import Scenario
from rsma_agents.experiments.results.rows import Rows
from rsma_agents.experiments.running.executor import Executor
from rsma_agents.experiments.running.pools import WorkerDiedError
from rsma_agents.experiments.running.progress import progress_bar
from rsma_agents.experiments.running.training import Learned
from rsma_agents.experiments.running.work import Failure, Run


@overload
def evaluate(
    env_id: str,
    agents: Agents = None,
    seeds: Seeds = 30,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    vary_scenario: bool = False,
    curves: Literal[False] = False,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame: ...
@overload
def evaluate(
    env_id: str,
    agents: Agents = None,
    seeds: Seeds = 30,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    vary_scenario: bool = False,
    curves: Literal[True],
    n_jobs: int | None = None,
    progress: bool = False,
) -> tuple[pd.DataFrame, pd.DataFrame]: ...
@overload
def evaluate(
    env_id: str,
    agents: Agents = None,
    seeds: Seeds = 30,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    vary_scenario: bool = False,
    curves: bool,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]: ...
def evaluate(
    env_id: str,
    agents: Agents = None,
    seeds: Seeds = 30,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    vary_scenario: bool = False,
    curves: bool = False,
    n_jobs: int | None = None,
    progress: bool = False,
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """Run each agent on each seed, and return a DataFrame with a row for each run.

    Its columns are `agent`, `seed`, the `reward` per step, the family's metrics, the `regret` where a reference
    applies, and what was played. `Context.of(table)` says what the table is about. An error in a run is raised
    with a note of its agent and seed.

    Args:
        env_id: A Gymnasium or PettingZoo id, or `my_module:My-v0`. On a PettingZoo id each agent plays in every
            seat, and each seat has a row.
        agents: Names (`"pbr,v=60"`), learners or callables `(env, seed) -> agent`, in a list or in a dict by label.
            By default, all of the family's agents that can play the scenario. A learner is trained first, and has a
            row for each `run` and seed.
        seeds: A count, a range such as `"1000-1029"`, or a list. Seed s seeds the episode and the agent.
        env_kwargs: The env's arguments, and `max_episode_steps`.
        vary_scenario: Also set `scenario_seed=s`.
        curves: Return a second DataFrame too, with a row per agent, seed and step.
        n_jobs: Worker processes, or 1 for none. By default all cores, unless an agent is given as an object, whose
            side effects would be lost in another process.
        progress: Show a bar on standard error.
    """
    plan = plan_comparison(env_id, agents, seeds, env_kwargs, vary_scenario=vary_scenario, curves=curves)
    if n_jobs is None and not all(isinstance(entrant.agent, str) for entrant in plan.entrants):
        n_jobs = 1
    results, by_step = run_plan(plan, n_jobs, progress)
    return results if by_step is None else (results, by_step)


def run_plan(plan: Plan, n_jobs: int | None = None, progress: bool = False) -> tuple[pd.DataFrame, pd.DataFrame | None]:
    """The results of a plan, and its curves if it asks for them. The first failure is raised."""
    runs: dict[tuple[object, str, int | None, int], Run] = {}
    with Executor(n_jobs) as executor, progress_bar(progress) as bar:
        if wanted := list({each.key: each for each in plan.trainings}.values()):
            task = bar.add_task(f"{plan.setup.id} trainings", total=len(wanted))
            for training, result in executor.train([plan], wanted):
                if isinstance(result, Learned):
                    executor.learned[training.key] = result
                elif training.entrant.learner:
                    _raise(result)
                bar.advance(task)
        task = bar.add_task(f"{plan.setup.id} episodes", total=plan.n_runs)
        for job, outcomes in executor.run([plan], lambda plan, scenario, entrant: plan.seeds):
            for outcome in outcomes:
                if isinstance(outcome, Failure):
                    _raise(outcome)
                runs[job.scenario, outcome.agent, outcome.run, outcome.seed] = outcome
            bar.advance(task, len(outcomes))

    def fetch(scenario: Scenario, entrant: Entrant, with_curves: bool) -> list[Run]:
        return [runs[scenario, entrant.label, entrant.run, seed] for seed in plan.seeds]

    tables = Rows(plan, fetch, executor.learned)
    return tables.results, pd.concat(tables.curves(), ignore_index=True) if plan.curves else None


def _raise(failure: Failure) -> NoReturn:
    agent = f"the agent {failure.agent}" + f" (run {failure.run})" * (failure.run is not None)
    work = f"training {agent}" if failure.seed is None else f"running {agent} on seed {failure.seed}"
    error = failure.exception
    if error is None:
        raise WorkerDiedError(f"while {work}, {failure.error}")
    if failure.trace and error.__traceback__ is None and error.__cause__ is None:
        error.add_note(f"\nIn a worker process:\n{failure.trace}")
    error.add_note(f"This happened while {work}.")
    raise error
