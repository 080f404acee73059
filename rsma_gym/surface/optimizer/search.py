"""From what is known of the paths to a setting and a precoder: a few starts, some climbs, and a choice among them."""

from dataclasses import dataclass, replace
from itertools import product
from typing import Literal

import numpy as np

from rsma_gym.core import checks
from rsma_gym.numerics.threads import one_thread
from rsma_gym.radio.objectives import Objective
from rsma_gym.radio.optimizer.search import Optimizer, Scheme, SplitGrid
from rsma_gym.surface.optimizer.climb import AS_PLAYED, BOTH, PRECODER_ALONE, SETTING_ALONE
from rsma_gym.surface.optimizer.task import MOST_STEPS, Plan, PrecoderSearch, Task
from rsma_gym.surface.optimizer.trials import Candidates

Method = Literal["joint", "alternating"]

N_STARTS, N_STEPS = 2, 200
LEAST_GAIN = 1e-4
"""A search ends with the first round of climbs that gains less than this, or than this share of a value under 1."""
_ROUNDS = {"joint": (BOTH,), "alternating": (PRECODER_ALONE, SETTING_ALONE)}
_PRECODER_STARTS, _PRECODER_STEPS = 3, 30  # as beamforming's `direct` has them
_SCREENING_STARTS, _SCREENING_STEPS = 2, 15
_N_SETTLED = 2  # of the rounded settings and the starts
_STEPS_AFTER_A_MOVE = 5


def precoder_optimizer(objective: Objective, max_power: float, rate_splitting: bool) -> Optimizer:
    """The search of a precoder for a given setting."""
    scheme: Scheme = "rsma" if checks.flag("rate_splitting", rate_splitting) else "sdma"
    return Optimizer(objective, max_power, scheme, "direct", _PRECODER_STARTS, _PRECODER_STEPS)


@one_thread()
def best_of(task: Task, settings: np.ndarray, search: PrecoderSearch) -> Plan:
    """The best of some settings (B, J, rows, N), with the precoder that `search` finds for it."""
    if settings.shape[1] == 1 or isinstance(search, SplitGrid):
        return task.plan(task.with_precoders(settings, search))
    chosen = task.leading(1, _screened(task, settings, search))
    return task.plan(chosen, task.with_precoders(task.settings_of(chosen), search))


def _screened(task: Task, settings: np.ndarray, search: Optimizer) -> Candidates:
    """The settings with the precoders of a shorter search, which serves to tell good settings from poor ones."""
    return task.with_precoders(settings, replace(search, n_starts=_SCREENING_STARTS, n_steps=_SCREENING_STEPS))


@dataclass(frozen=True)
class SurfaceOptimizer:
    """Maximises the mean objective over the setting and the precoder."""

    precoder_search: Optimizer
    method: Method
    n_starts: int
    """How many of the starting settings are improved."""
    n_steps: int
    """The most points that one climb tries."""

    def __post_init__(self) -> None:
        checks.integer("n_starts", self.n_starts)
        checks.integer("n_steps", self.n_steps, 1, MOST_STEPS)

    @one_thread()
    def solve(self, task: Task, sounded: np.ndarray) -> Plan:
        """The plan for each problem. The starts are the aimed settings, and the `sounded` ones (M, rows, N).

        The starts also compete as they are, since a climb may only fit the samples' accidents, or may leave a setting
        that is known well.
        """
        settings = np.concatenate([task.aimed(), task.for_each_lane(sounded)], axis=1)
        if settings.shape[-1] == 0:
            return best_of(task, settings[:, :1], self.precoder_search)
        starts = task.leading(self.n_starts, _screened(task, settings, self.precoder_search))
        climbed = task.with_own_errors(self._improved(task, starts))
        task.climb(climbed, AS_PLAYED, self.n_steps)  # for the errors and the levels that the new settings have
        if task.elements.n_levels:
            climbed = task.with_own_errors(_settled(task, task.leading(_N_SETTLED, climbed, starts)))
        return task.plan(climbed, starts)

    def _improved(self, task: Task, starts: Candidates) -> Candidates:
        """The candidates after rounds of climbs, in which their phases are free of any levels."""
        going = np.arange(len(starts.lanes))
        candidates, values = starts.pick(going), task.climb(starts, PRECODER_ALONE, 0)
        while len(going):
            some = candidates.pick(going)
            for free in _ROUNDS[self.method]:
                reached = task.climb(some, free, self.n_steps)
            candidates.settings[going], candidates.streams[going] = some.settings, some.streams
            has_gained, values[going] = _has_gained(values[going], reached), reached
            going = going[has_gained]
        return candidates


def _settled(task: Task, candidates: Candidates) -> Candidates:
    """The candidates after sweeps over their discrete elements, until a sweep moves none."""
    going = np.arange(len(candidates.lanes))
    while len(going):
        some = candidates.pick(going)
        has_moved = _try_single_elements(task, some)
        candidates.settings[going], candidates.streams[going] = some.settings, some.streams
        going = going[has_moved]
    return candidates


def _try_single_elements(task: Task, candidates: Candidates) -> np.ndarray:
    """Move each phase to its neighbouring levels in turn, and keep what gains. Returns whether each candidate moved.

    The precoder takes a few steps after each move, since a move that spoils its nulls would otherwise never gain.
    """
    elements, everyone = task.elements, np.arange(len(candidates.lanes))
    values, has_moved = task.climb(candidates, AS_PLAYED, N_STEPS), np.zeros(len(everyone), bool)
    moves = [1] if elements.n_levels == 2 else [1, -1]
    for side, n, move in product(range(elements.n_sides), range(candidates.settings.shape[2]), moves):
        trials = candidates.pick(everyone)
        trials.settings[:, side, n] = (trials.settings[:, side, n] + move * 2 / elements.n_levels + 1) % 2 - 1
        reached = task.climb(trials, AS_PLAYED, _STEPS_AFTER_A_MOVE)
        kept = _has_gained(values, reached)
        candidates.settings[kept], candidates.streams[kept] = trials.settings[kept], trials.streams[kept]
        values[kept], has_moved[kept] = reached[kept], True
    return has_moved


def _has_gained(before: np.ndarray, after: np.ndarray) -> np.ndarray:
    return after - before > LEAST_GAIN * np.minimum(abs(after), 1)
