"""The unit of work: scoring a few agents on a few seeds of one scenario."""

import pickle
import traceback
from collections.abc import Iterator, Mapping
from copy import deepcopy
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import cloudpickle
import numpy as np

from rsma_agents.core.catalogue import Factory
from rsma_agents.experiments.planning.setups import Registration, Setup
from rsma_agents.experiments.provenance.files import file_digest
from rsma_agents.experiments.running import carry_over
from rsma_agents.experiments.running.arena import Arena, Episode, measure
from rsma_agents.experiments.running.watching import ACTIONS_CHANGED, REWARD_CHANGED
from rsma_gym.core import InputError

UNTRAINED = "untrained"
"""The metric that is the reward of a learner's agent before its training."""
SEEN = "seen_in_training"
"""The column that says what a trained agent had already met of an episode."""


class Run(NamedTuple):
    """One agent's result on one seed. The lists have an entry for each seat, and a single env has one seat."""

    agent: str
    seed: int
    metrics: list[dict[str, float]]
    played: list[dict[str, str | int]]
    curves: dict[str, np.ndarray]
    """The reward, the family's series and the regret by step, as means over the seats. Empty unless asked for."""
    decision_seconds: float | None
    flags: frozenset[str] = frozenset()
    """Those of its `Episode`."""
    run: int | None = None
    """As its entrant has it."""


class Failure(NamedTuple):
    """A run that did not finish, or with no `seed` a training. `error` is one line, and `trace` any traceback."""

    agent: str
    seed: int | None
    error: str
    trace: str = ""
    exception: Exception | None = None
    """What was raised, unless the task was to keep going."""
    run: int | None = None


Outcome = Run | Failure


@dataclass(frozen=True, kw_only=True)
class Task:
    """A job as its worker gets it. `factories` holds the agents by label and run."""

    setup: Setup
    seeds: range
    factories: Mapping[tuple[str, int | None], Factory]
    reference: Factory | None
    curves: bool
    keep_going: bool
    """Whether the other runs are still wanted once one has failed."""
    registration: Registration = field(default_factory=Registration)
    files: Mapping[str, str] = field(default_factory=dict)
    """The digest that each data file must have."""

    def run(self) -> list[Outcome]:
        """An outcome for every agent and seed, or if the task is not to keep going, up to the first failure."""
        trial, outcomes = _Trial(self), []
        for (label, run), factory in self.factories.items():
            for outcome in trial.outcomes(label, factory):
                outcomes.append(outcome._replace(run=run))
                if isinstance(outcome, Failure) and not self.keep_going:
                    return outcomes
        return outcomes


def require_files(digests: Mapping[str, str]) -> None:
    """Refuse data files that have changed since the experiment was planned."""
    for name, digest in digests.items():
        if file_digest(Path(name)) != digest:
            raise InputError(f"this worker has another {name} than the experiment began with; start it again")


def failure(label: str, seed: int | None, error: BaseException, keep_going: bool) -> Failure:
    """The record of a run that raised `error`."""
    summary = f"{type(error).__name__}: {error}"
    trace = "".join(traceback.format_exception(error))
    if keep_going:
        return Failure(label, seed, summary, trace)
    if not isinstance(error, Exception) or not _survives_pickling(error):
        cause, error = error, RuntimeError(summary)
        error.__cause__ = cause
    return Failure(label, seed, summary, trace, error)


def _survives_pickling(error: Exception) -> bool:
    try:
        pickle.loads(cloudpickle.dumps(error))
    except Exception:
        return False
    return True


class _Trial:
    """The agents of one task, which share the scenario and the reference's episodes."""

    def __init__(self, task: Task) -> None:
        self._task = task

    def outcomes(self, label: str, factory: Factory) -> Iterator[Outcome]:
        task = self._task
        episodes = self._reference_episodes.items() if factory == task.reference else self._episodes(factory).items()
        untrained = self._episodes(factory.untrained) if factory.untrained else {}
        for seed, episode in episodes:
            try:
                if isinstance(episode, BaseException):
                    raise episode
                run = self._score(label, factory, seed, episode)
                if isinstance(before := untrained.get(seed), Episode):
                    for metrics, steps in zip(run.metrics, before.steps, strict=True):
                        metrics[UNTRAINED] = float(steps["reward"].mean())
                yield run
            except (Exception, SystemExit) as error:
                yield failure(label, seed, error, task.keep_going)

    @cached_property
    def _arena(self) -> Arena:
        require_files(self._task.files)
        return Arena(self._task.setup)

    @cached_property
    def _reference_episodes(self) -> dict[int, Episode | BaseException]:
        return {} if self._task.reference is None else self._episodes(self._task.reference)

    def _episodes(self, factory: Factory) -> dict[int, Episode | BaseException]:
        """Each seed's episode or error. A user's agent must play every one as if it were its first."""
        if factory.is_ours:
            return dict(self._play(factory, self._task.seeds))
        if not any(each is factory.target for each in carry_over.CAUGHT):
            before = carry_over.shared_state(factory.target)
            episodes = dict(self._play(factory, self._task.seeds))
            unchanged = before is not None and before == carry_over.shared_state(factory.target)
            if unchanged or self._plays_alike_again(factory, episodes):
                return episodes
            carry_over.CAUGHT.append(factory.target)
        return dict.fromkeys(self._task.seeds, InputError(carry_over.REFUSAL))

    def _plays_alike_again(self, factory: Factory, episodes: Mapping[int, Episode | BaseException]) -> bool:
        """Whether the first seed earns the same when it is played again, which tells a cache or a log from a memory.

        A batch is played again whole, since rounding may depend on its size.
        """
        played = {seed: each for seed, each in episodes.items() if isinstance(each, Episode)}
        if not played:
            return True
        seed = min(played)
        seeds = self._task.seeds if self._arena.takes_batches(factory) else range(seed, seed + 1)
        again = dict(self._play(factory, seeds)).get(seed)
        return isinstance(again, Episode) and all(
            np.array_equal(first["reward"], second["reward"])
            for first, second in zip(played[seed].steps, again.steps, strict=True)
        )

    def _play(self, factory: Factory, seeds: range) -> Iterator[tuple[int, Episode | BaseException]]:
        """Each seed with its episode or error, played in one batch if the agent can.

        A batch that fails is played again in halves, which finds the seed at fault and a size that fits. Once a batch
        has drawn from a generator that its lanes share, the seeds are played one by one.
        """
        stand_in, in_batches, waiting = None, True, [seeds]
        while waiting:
            seeds = waiting.pop()
            try:
                # A user's agent gets an env and arguments of its own, so that what it does to them harms no other run.
                stand_in = stand_in or (None if factory.is_ours else Arena(self._task.setup))
                if len(seeds) == 1 or (in_batches and self._arena.takes_batches(factory)):
                    episodes = self._arena.play(replace(factory, kwargs=deepcopy(factory.kwargs)), seeds, stand_in)
                    if not episodes[0].depends_on_batch:
                        yield from zip(seeds, episodes, strict=True)
                        continue
                    in_batches = False
            except (Exception, SystemExit) as error:
                if len(seeds) == 1:
                    yield seeds[0], error
                    if not self._task.keep_going:
                        return
                    continue
            waiting += [seeds[len(seeds) // 2 :], seeds[: len(seeds) // 2]]

    def _score(self, label: str, factory: Factory, seed: int, episode: Episode) -> Run:
        arena = self._arena
        family = arena.family
        reference = self._reference_episodes.get(seed)
        if isinstance(reference, BaseException):
            raise RuntimeError(f"the reference failed, so there is no regret: {reference}") from reference
        if reference is not None and (reference.flags | episode.flags) & {REWARD_CHANGED, ACTIONS_CHANGED}:
            reference = None

        metrics: list[dict[str, float]] = []
        curves: list[dict[str, np.ndarray]] = []
        for seat, (steps, problem) in enumerate(zip(episode.steps, arena.problems, strict=True)):
            metrics.append(measure(family, steps, problem))
            curves.append({key: steps[key] for key in ("reward", *family.series)})
            if reference is not None:
                best = reference.steps[seat]["reward"]
                # Where actions can end an episode, the two need not be equally long.
                curves[seat]["regret"] = (best if len(best) == len(steps["reward"]) else best.mean()) - steps["reward"]
                metrics[seat]["regret"] = float(curves[seat]["regret"].mean())

        names: list[dict[str, Any]] = [{"seat": name} for name in getattr(arena.env, "possible_agents", [])] or [{}]
        length = {"length": len(episode.steps[0]["reward"])}
        scenario = {"scenario": arena.scenario_seed} if family.scenario else {}
        played = [
            name | scenario | recordings | length for name, recordings in zip(names, episode.recordings, strict=True)
        ]
        for seat, pieces in enumerate(episode.pieces):
            if factory.experience and (met := factory.experience.met(seed, pieces)):
                played[seat][SEEN] = " + ".join(met)
        means = {key: np.mean([each[key] for each in curves], axis=0) for key in curves[0] if self._task.curves}
        return Run(label, seed, metrics, played, means, episode.decision_seconds, episode.flags)
