"""Comparing agents on paired seeds."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

import rsma_gym
from rsma_agents.core.catalogue import AGENTS, Factory, resolve
from rsma_agents.experiments.scoring import Episode, Trial, find_spec, make_env
from rsma_agents.experiments.workers import count_workers, progress_bar, run_jobs
from rsma_gym.core import checks

if TYPE_CHECKING:
    import pandas as pd

MAX_SEEDS = 1_000_000
_MAX_LANES = 64


def evaluate(
    env_id: str,
    agents: Any = None,
    seeds: int | Sequence[int] = 30,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    vary_scenario: bool = False,
    curves: bool = False,
    n_jobs: int | None = None,
    progress: bool = False,
) -> Any:
    """Run each agent on each seed, and return a DataFrame with a row for each: `agent`, `seed` and the per-slot
    averages `reward`, `regret` and `power` or `waste`.

    Args:
        agents: names (`"pbr,v=60"`) or callables `(env, seed) -> agent`, in a list or in a dict by label.
            By default, all built-in agents.
        seeds: a count or a list. Seed s seeds the episode and the agent.
        vary_scenario: also set `scenario_seed=s`.
        curves: return a second DataFrame too, with a row per agent, seed and slot.
        n_jobs: worker processes. By default all cores, unless an agent is given as an object, whose side
            effects would be lost in another process.
    """
    spec, env_kwargs, seed_list = find_spec(env_id), dict(env_kwargs or {}), list_seeds(seeds)
    if vary_scenario and "scenario_seed" in env_kwargs:
        raise ValueError("vary_scenario sets scenario_seed to each run's seed; leave one of the two out")
    env = make_env(spec, env_kwargs | ({"scenario_seed": seed_list[0]} if vary_scenario else {}))
    labelled = label_agents(agents, rsma_gym.problem(env).kind)
    factories = check_agents(labelled, env, vary_scenario)

    all_named = all(isinstance(agent, str) for agent in labelled.values())
    n_workers = min(count_workers(n_jobs), len(seed_list)) if n_jobs is not None or all_named else 1
    lanes = 1 if vary_scenario else min(math.ceil(len(seed_list) / (3 * n_workers)), _MAX_LANES)
    jobs = ((spec, env_kwargs, part, vary_scenario, factories, curves) for part in consecutive_runs(seed_list, lanes))
    done: dict[tuple[str, int], Episode] = {}
    with progress_bar(progress) as bar:
        task = bar.add_task(f"{spec.id} episodes", total=len(seed_list) * len(factories))
        for episodes in run_jobs(_score_all, jobs, n_workers):
            done |= {(episode.agent, episode.seed): episode for episode in episodes}
            bar.advance(task, len(episodes))
    ordered = [done[label, seed] for label in factories for seed in seed_list]
    return (metric_table(ordered), curve_table(ordered)) if curves else metric_table(ordered)


def list_seeds(seeds: Any) -> list[int]:
    if not isinstance(seeds, Sequence | np.ndarray) or isinstance(seeds, str):
        return list(range(checks.integer("seeds", seeds, 1, MAX_SEEDS)))
    checks.integer("the number of seeds", len(seeds), 1, MAX_SEEDS)
    listed = [checks.integer("seed", seed, 0) for seed in seeds]
    if len(set(listed)) < len(listed):
        raise ValueError(f"seeds={seeds!r} repeats a seed, which would narrow the intervals; list each once")
    return listed


def consecutive_runs(seeds: Sequence[int], longest: int) -> Iterator[range]:
    """`seeds` cut into ranges, since lane i of a batch seeded s plays seed s + i."""
    part = range(seeds[0], seeds[0])
    for seed in seeds:
        if seed != part.stop or len(part) == longest:
            yield part
            part = range(seed, seed)
        part = range(part.start, seed + 1)
    yield part


def label_agents(agents: Any, kind: str) -> dict[str, Any]:
    if agents is None:
        agents = list(AGENTS[kind])
    if isinstance(agents, Mapping):
        pairs = [(str(label), agent) for label, agent in agents.items()]
    else:
        listed = agents if isinstance(agents, list | tuple) else [agents]
        pairs = [(each if isinstance(each, str) else _name(each), each) for each in listed]
    labels = [label for label, _ in pairs]
    if not labels or len(set(labels)) < len(labels):
        raise ValueError(
            f"the agents {labels} need distinct labels; list at least one, each once, or label them in a dict"
        )
    return dict(pairs)


def check_agents(agents: Mapping[str, Any], env: Any, vary_scenario: bool) -> dict[str, Factory]:
    """Each agent's factory. The built-in ones are built once, so that a mistake shows before any work."""
    factories = {label: resolve(agent, rsma_gym.problem(env).kind) for label, agent in agents.items()}
    for label, factory in factories.items():
        if vary_scenario and hasattr(factory.target, "training_steps"):
            raise ValueError(
                f"{label} is a trained model, which is no better than random on another codebook; "
                "score it without vary_scenario"
            )
        if getattr(factory.target, "__module__", "").startswith("rsma_agents."):
            factory(env, 0)
    return factories


def _name(agent: Any) -> str:
    return getattr(getattr(agent, "func", agent), "__name__", type(agent).__name__)


def _score_all(
    spec: Any,
    env_kwargs: dict[str, Any],
    seeds: range,
    vary_scenario: bool,
    factories: dict[str, Factory],
    curves: bool,
) -> list[Episode]:
    trial = Trial(spec, env_kwargs, seeds, vary_scenario)
    return [episode for label, factory in factories.items() for episode in trial.score(label, factory, curves)]


def metric_table(episodes: list[Episode]) -> "pd.DataFrame":
    import pandas as pd  # here, since workers load this module and have no use for pandas

    return pd.DataFrame([{"agent": each.agent, "seed": each.seed, **each.metrics} for each in episodes])


def curve_table(episodes: list[Episode]) -> "pd.DataFrame":
    import pandas as pd

    lengths = [len(each.curves["reward"]) for each in episodes]
    names = metric_table(episodes)[["agent", "seed"]]
    frame = names.loc[names.index.repeat(lengths)].reset_index(drop=True)
    frame["slot"] = np.concatenate([np.arange(length) for length in lengths])
    return frame.join(pd.DataFrame({k: np.concatenate([e.curves[k] for e in episodes]) for k in episodes[0].curves}))
