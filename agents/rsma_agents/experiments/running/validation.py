"""Scoring an agent during its training, on episodes that neither training nor testing plays."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

from rsma_agents.core.catalogue import Factory
from rsma_agents.core.loop import Match
from rsma_agents.core.measures import OVERSPEND_TOLERANCE
from rsma_agents.core.player import Policy
from rsma_agents.experiments.planning.setups import Setup
from rsma_agents.experiments.running.arena import Arena, Steps, by_lane, measure
from rsma_gym import Problem
from rsma_gym.core.seeding import FIRST_VALIDATION_SEED
from rsma_gym.training.scenarios import can_change_scenarios
from rsma_gym.training.separate import SeparateLanes
from rsma_gym.wrappers.vector import lane_problems

OVERSPEND, _OVERSPEND_ERROR = "overspend", "overspend_error"
_STEPS, _FEWEST_EPISODES, _MOST_EPISODES = 4000, 16, 32


class Validation:
    """Scores agents on the same episodes each time, which are spread evenly over the envs of the training."""

    def __init__(self, setups: Sequence[Setup], vary_scenario: bool) -> None:
        self._parts = [_Part(setup, vary_scenario, len(setups)) for setup in setups]

    def check(self, factory: Factory) -> dict[str, float]:
        """The means of the metrics, and where there is a budget the share by which it is overspent, with its error."""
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
        means = {key: float(np.mean(values)) if values else math.nan for key, values in columns.items()}
        return means | (
            {_OVERSPEND_ERROR: float(np.std(columns[OVERSPEND]) / len(rows) ** 0.5)} if OVERSPEND in means else {}
        )


def merit(check: dict[str, float]) -> tuple[float, float]:
    """The key by which validations are ranked: first how little they overspend, and then their reward.

    An agent counts as within the budget only if it is so by a standard error. The best of several validations has been
    lucky, and the test will not be.
    """
    excess = check.get(OVERSPEND, 0) + check.get(_OVERSPEND_ERROR, 0) - OVERSPEND_TOLERANCE
    return -max(excess, 0), check["reward"]


class _Part:
    """The episodes of one env."""

    def __init__(self, setup: Setup, vary_scenario: bool, n_parts: int) -> None:
        self._setup, self._vary_scenario, self.arena = setup, vary_scenario, Arena(setup)
        wanted = min(max(_STEPS // (self.arena.problems[0].horizon or 1), _FEWEST_EPISODES), _MOST_EPISODES)
        self._seeds = range(FIRST_VALIDATION_SEED, FIRST_VALIDATION_SEED + math.ceil(wanted / n_parts))

    def play(self, factory: Factory) -> Iterator[tuple[Steps, Problem]]:
        in_batches = self.arena.takes_batches(factory) and not self._vary_scenario
        if isinstance(factory.target, Policy) and not self._setup.parallel:
            factory = Factory(factory.target, {"together": True})
            if not in_batches:
                yield from self._in_lanes(factory)
                return
        for seeds in [self._seeds] if in_batches else [range(seed, seed + 1) for seed in self._seeds]:
            arena = Arena(self._setup_of(seeds[0])) if self._vary_scenario else self.arena
            for episode in arena.play(factory, seeds):
                yield from zip(episode.steps, arena.problems, strict=True)

    def _in_lanes(self, factory: Factory) -> Iterator[tuple[Steps, Problem]]:
        """Play all the episodes at once, though their scenarios or envs differ. Only a `Policy` can do that."""
        envs = self._make_lanes(factory)
        match = Match(envs, factory(envs, 0), self._seeds[0], details=True)
        return zip(by_lane(match.finish(), match.lengths), lane_problems(envs), strict=True)

    def _make_lanes(self, factory: Factory) -> VectorEnv:
        """A lane for each episode: in one simulator where that can hold their scenarios, or else an env for each."""
        if self.arena.takes_batches(factory):
            kwargs = {**self._setup.kwargs, "max_episode_steps": self.arena.problems[0].horizon}
            envs = gym.make_vec(self._setup.spec, len(self._seeds), autoreset_mode=AutoresetMode.DISABLED, **kwargs)
            if can_change_scenarios(envs):
                for lane, seed in enumerate(self._seeds):
                    envs.change_scenario(lane, seed)
                return envs
        lanes: list[Any] = [self._setup_of(seed).make for seed in self._seeds]
        return SeparateLanes(lanes, autoreset_mode=AutoresetMode.DISABLED)

    def _setup_of(self, seed: int) -> Setup:
        return self._setup.given(scenario_seed=seed) if self._vary_scenario else self._setup
