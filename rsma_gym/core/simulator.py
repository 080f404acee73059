"""The base of every family's simulator: all that the environment shells ask of it."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from rsma_gym.core import InputError
from rsma_gym.core.arrays import SharesArrays
from rsma_gym.core.info import InfoTable
from rsma_gym.core.lazy import load
from rsma_gym.core.problem import Problem
from rsma_gym.core.recipe import Recipe
from rsma_gym.core.recorded import Recorded
from rsma_gym.core.settings import Settings
from rsma_gym.core.values import shown

ENDLESS = np.iinfo(np.int64).max
ONLY_LANE = np.zeros(1, np.int64)

P = TypeVar("P", bound=Problem, covariant=True)
Painter = Callable[[], np.ndarray]
LaneFinder = Callable[[], list[tuple[Any, Any]]]
"""Gives each simulator of an env with the lanes of it that are that env's. Other processes send copies."""


class Simulator(SharesArrays, ABC, Generic[P]):
    """A batch of episodes of one problem. Each has a lane, which is the first axis of every array.

    A subclass is built as `Simulator(n_lanes, settings)`. Its `reset` and `step` overwrite `observation`, `reward`,
    `elapsed` and `info` in place, and the shells hand out copies. An episode is truncated when `elapsed` reaches
    `length`, unless `step` has set `terminated`.
    """

    settings_class: ClassVar[type[Settings]] = Settings
    reset_options: ClassVar[tuple[str, ...]] = ()
    """The keys that `reset(options=…)` may have."""
    painter_class: ClassVar[str | None] = None
    """The class that draws a lane, as `module:name`. It is named and not imported, since it loads Matplotlib."""

    time_limit: int | None = None
    """The most steps that the shell or its wrappers will play, which the shell sets before a reset."""

    observation_space: Any
    observation: Any
    """An array, or a dict of arrays, as the observation space has it."""

    def __init__(
        self,
        n_lanes: int,
        settings: Settings,
        problem: P,
        info: InfoTable | None = None,
        recorded: Mapping[str, Recorded] | None = None,
    ) -> None:
        """`recorded` holds the recorded data that episodes play, by the name of its kind, such as "viewing"."""
        self.n_lanes, self.problem = n_lanes, problem
        self.recorded = dict(recorded or {})
        self.arguments = dict(vars(settings))
        self.info = InfoTable(n_lanes, {}) if info is None else info
        self.reward = np.zeros(n_lanes)
        self.elapsed = np.zeros(n_lanes, np.int64)
        self.length = np.full(n_lanes, ENDLESS if problem.horizon is None else problem.horizon)
        self.terminated = np.zeros(n_lanes, bool)
        self.action_space = copy.deepcopy(problem.action_space)
        self.recipe = Recipe(
            signatures=(problem.signature(),),
            arguments=shown(self.arguments),
            recorded={kind: each.marks for kind, each in self.recorded.items()},
            held_out=tuple(settings.held_out()),
        )
        self.observation_space = self.recipe.attached_to(copy.deepcopy(problem.observation_space))

    @abstractmethod
    def reset(self, lanes: np.ndarray, seeds: Sequence[int | None], options: Mapping[str, Any]) -> dict[str, Any]:
        """Start new episodes in `lanes`. Returns fresh info arrays over all lanes, zero in the others."""

    @abstractmethod
    def step(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        """Advance `lanes`, or raise ValueError and change nothing. Unless `batched`, `actions` is one action."""

    def check(self, actions: Any, lanes: np.ndarray, batched: bool) -> None:
        """Raise the error that `step` would. A PettingZoo env checks every seat before it steps any."""
        raise NotImplementedError(f"{type(self).__name__} cannot check an action without playing it")

    def change_scenario(self, lane: int, scenario_seed: int) -> None:
        """Give one lane the scenario of `scenario_seed`, which `lane_problem` then describes. Its reset follows.

        `problem` is always that of lane 0. Without this method, `vary_scenario` makes an env for each episode.
        """
        raise NotImplementedError(f"the lanes of a {type(self).__name__} share one scenario")

    def lane_problem(self, lane: int) -> P:
        """The problem that one lane plays."""
        return self.problem

    def check_length(self, time_limit: int | None) -> None:
        """Raise if the scenario makes no sense in episodes of this length. Experiments ask before they play any."""

    def describe(self, lane: int) -> dict[str, str]:
        """The recordings that the lane's episode plays, such as its video and viewer. Results get these as columns."""
        return {}

    def data_files(self) -> list[Path]:
        """The files that the scenario was read from. Stored runs are reused only while these are unchanged."""
        return []

    def privileged(self, find_lanes: LaneFinder) -> Any:
        """What only reference policies may know."""
        raise InputError(f"{self.problem.kind} envs hold nothing for reference policies")

    def painter(self, lane: int, name: str = "") -> Painter:
        """A callable that draws the lane's present state as an RGB array."""
        if self.painter_class is None:
            raise InputError(f"{self.problem.kind} envs cannot be drawn")
        return load(self.painter_class)(self, lane, name)


def start_episodes(
    simulator: Simulator[Any],
    lanes: np.ndarray,
    seeds: Sequence[int | None],
    options: Mapping[str, Any],
    uniform_info: bool,
) -> dict[str, Any]:
    """A reset, as every shell does it. Returns its info, or with `uniform_info` zeros under a step's keys."""
    info = simulator.reset(lanes, seeds, options)
    simulator.terminated[lanes] = False
    return {key: np.zeros_like(value) for key, value in simulator.info.batch().items()} if uniform_info else info
