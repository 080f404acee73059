"""Scoring an agent during its training, on episodes that neither training nor testing plays."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np
from gymnasium.vector import AutoresetMode, SyncVectorEnv

from rsma_agents.core.catalogue import Factory
from rsma_agents.core.loop import Match
from rsma_agents.core.measures import OVERSPEND_TOLERANCE
from rsma_agents.core.player import Policy
from rsma_agents.experiments.planning.setups import Setup
from rsma_agents.experiments.running.arena import Arena, Steps, by_lane, measure
from rsma_gym import Problem
from rsma_gym.core.seeding import FIRST_VALIDATION_SEED

OVERSPEND = "overspend"
_STEPS, _FEWEST_EPISODES, _MOST_EPISODES = 4000, 16, 32
# Half of what tables allow, since the best of several checks has been lucky, and the test will not be.
_TOLERANCE = OVERSPEND_TOLERANCE / 2


class Validation:
    """The same episodes for every check and every run, spread evenly over the envs of the training."""

    def __init__(self, setups: Sequence[Setup], vary_scenario: bool) -> None:
        self._parts = [_Part(setup, vary_scenario, len(setups)) for setup in setups]

    def check(self, factory: Factory) -> dict[str, float]:
        """The means of the metrics, and where there is a budget the share by which it is overspent."""
        rows = []
        for part in self._parts:
            family = part.arena.family
            for steps, problem in part.play(factory):
                rows.append(measure(family, steps, problem))
                if constraint := family.constraint:
                    rows[-1][OVERSPEND] = steps[constraint.key].mean() / constraint.limit(problem) - 1
        if not np.isfinite([row["reward"] for row in rows]).all():
            raise FloatingPointError("a validation episode has a reward that is no finite number")
        columns = {key: [row[key] for row in rows if not math.isnan(row.get(key, math.nan))] for key in rows[0]}
        return {key: float(np.mean(values)) if values else math.nan for key, values in columns.items()}


def merit(check: dict[str, float]) -> tuple[float, float]:
    """Orders checks: by reward among those within the budget, which all beat the one that overspends least."""
    return -max(check.get(OVERSPEND, 0) - _TOLERANCE, 0), check["reward"]


class _Part:
    """The episodes of one env."""

    def __init__(self, setup: Setup, vary_scenario: bool, n_parts: int) -> None:
        self._setup, self._vary_scenario, self.arena = setup, vary_scenario, Arena(setup)
        wanted = min(max(_STEPS // (self.arena.problems[0].horizon or 1), _FEWEST_EPISODES), _MOST_EPISODES)
        self._seeds = range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + math.ceil(wanted / n_parts))

    @cached_property
    def _arenas(self) -> list[Arena]:
        """One for each seed."""
        if not self._vary_scenario:
            return [self.arena] * len(self._seeds)
        return [Arena(self._setup.given(scenario_seed=seed)) for seed in self._seeds]

    def play(self, factory: Factory) -> Iterator[tuple[Steps, Problem]]:
        in_batches = self.arena.takes_batches(factory)
        is_policy = isinstance(factory.target, Policy)
        if in_batches and is_policy:
            factory = Factory(factory.target, {"together": True})
        if in_batches and not self._vary_scenario:
            played = [(episode, self.arena) for episode in self.arena.play(factory, self._seeds)]
        elif in_batches and is_policy:  # which, unlike other agents, can play a scenario in each lane
            lanes = [partial(getattr, arena, "env") for arena in self._arenas]
            envs = SyncVectorEnv(lanes, autoreset_mode=AutoresetMode.DISABLED)
            match = Match(envs, factory(envs, 0), self._seeds[0], details=True)
            yield from zip(
                by_lane(match.finish(), match.lengths), (each.problems[0] for each in self._arenas), strict=True
            )
            return
        else:
            pairs = zip(self._arenas, self._seeds, strict=True)
            played = [(arena.play(factory, range(seed, seed + 1))[0], arena) for arena, seed in pairs]
        for episode, arena in played:
            yield from zip(episode.steps, arena.problems, strict=True)
