"""What a problem family declares. Tables, plots, sweeps and wrappers read this, and know no family by name."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np

from rsma_gym.core.problem import Problem

Steps = Mapping[str, np.ndarray]
"""One episode: the `reward` and each recorded info key, with the step as the first axis."""


def quotient(above: float, below: float) -> float:
    """A mean or a share. Over nothing it is NaN, which tables show as missing, since any number might win a column."""
    return float(above / below) if below else math.nan


@dataclass(frozen=True)
class Metric:
    """A number that describes an episode. By default it is the mean over the steps of the info key `key`."""

    key: str
    label: str
    """Its name in tables and plots, without the unit."""
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    """Which way is best, if either is."""
    ratio: tuple[str, str] | None = None
    """Two info keys. The metric is the first one's sum over the second one's, and NaN where that is 0."""
    measure: Callable[[Steps, Any], float | np.ndarray | Mapping[Any, float]] | None = None
    """Any other rule, as `measure(steps, problem)`. An array or a dict becomes columns such as `key_0` and `key_1`."""
    headline: bool = False
    """Whether it stands beside the reward in the printed table and has a plot."""

    @property
    def heading(self) -> str:
        """The label with its unit."""
        return f"{self.label} ({self.unit})" if self.unit else self.label

    def columns(self, steps: Steps, problem: Problem) -> dict[str, float]:
        """Its value for one episode, by column name."""
        if self.ratio is not None:
            above, below = (steps[key].mean() for key in self.ratio)
            return {self.key: quotient(above, below)}
        value = steps[self.key].mean(axis=0) if self.measure is None else self.measure(steps, problem)
        if not isinstance(value, Mapping):
            if np.ndim(value) == 0:
                return {self.key: float(value)}
            value = dict(enumerate(np.ravel(value)))
        return {f"{self.key}_{suffix}": float(each) for suffix, each in value.items()}


@dataclass(frozen=True)
class Constraint:
    """A limit on the mean of something that each step spends."""

    key: str
    """The info key of what a step spends, which is also one of the family's metrics."""
    budget: str
    """The problem's attribute that holds the limit."""
    queue: str | None = None
    """The info key of the overspend so far, if the env keeps one."""

    def limit(self, problem: Problem) -> float:
        """The budget of this problem."""
        return float(getattr(problem, self.budget))


@dataclass(frozen=True)
class Variant:
    """A Gymnasium id: the family's env with some arguments set."""

    summary: str
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    horizon: int | None = None
    """Its `max_episode_steps`, where that is not the family's."""


@dataclass(frozen=True)
class ParallelVariant:
    """A PettingZoo id."""

    summary: str
    env: str | type
    """Its class, or that as `module:name`."""


@dataclass(frozen=True, kw_only=True)
class Family:
    """A kind of problem, with its ids and what is measured on them. Give it to `rsma_gym.register_family`.

    A class may be named as `module:name`, so that nothing is imported until an env is made.
    """

    name: str
    """The `kind` of its `Problem`."""
    ids: Mapping[str, Variant]
    env: str | Callable[..., Any]
    vector_env: str | Callable[..., Any] | None = None
    parallel_ids: Mapping[str, ParallelVariant] = field(default_factory=dict)
    horizon: int | None = None
    """The ids' `max_episode_steps`. None where the simulator ends each episode itself."""
    step_name: str = "step"
    """What plots call one step."""
    reward: Metric = Metric("reward", "reward", better="higher", headline=True)
    metrics: tuple[Metric, ...] = ()
    """What is measured beside the reward and the regret."""
    series: tuple[str, ...] = ()
    """The scalar info keys that `run` returns and that stored curves hold."""
    details: tuple[str, ...] = ()
    """Further info keys, of any shape, that the metrics read."""
    withheld: tuple[str, ...] = ()
    """Info keys that tell of the future. The loop records them, but does not show them to the agent."""
    constraint: Constraint | None = None
    scenario: str | None = None
    """What `scenario_seed` fixes, in words. None where it fixes nothing."""
    recordings: tuple[str, ...] = ()
    """The keys of `Simulator.describe` that name a recording. Episodes that share one are not independent."""
    file_arguments: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """The arguments that may be paths, each with the names that are not paths, such as `"rayleigh"`."""
    code_arguments: tuple[str, ...] = ()
    """The arguments that may be a user's function, or that as `module:name`."""
    argument_headings: Mapping[str, str] = field(default_factory=dict)
    """What a plot's axis calls an argument, with its unit, as in `{"power_dbm": "transmit power (dBm)"}`. Any other
    argument gets its name in words, with the unit that the name ends in."""
    wrappers: Mapping[str, str | type] = field(default_factory=dict)
    """Its `Transform` classes by name. Saved models hold these names, so a changed wrapper needs a new one."""
    rl_actions: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """For each `action` of `for_rl`, the wrappers to apply, innermost first. The first is the default."""
    fixed_weights: Mapping[int, float] = field(default_factory=dict)
    """The columns of its rows whose weight the `weights` wrapper does not leave to the policy, each with that weight.
    Saved models depend on these."""

    @property
    def rl_ids(self) -> dict[str, str]:
        """The name of each id's twin for RL libraries, such as `RSMA-PBR-RL-v0`, with that id."""
        return {re.sub(r"(-v\d+)?$", r"-RL\g<0>", env_id, count=1): env_id for env_id in self.ids}

    @property
    def stock_action(self) -> str | None:
        """The one of `rl_actions` that those twins have, and that suits any algorithm's stock network."""
        return "weights" if "weights" in self.rl_actions else next(iter(self.rl_actions), None)

    def reward_of(self, problem: Problem) -> Metric:
        """The reward as a metric, labelled as this scenario's objective has it."""
        label, unit = problem.reward_label() or (self.reward.label, self.reward.unit)
        return replace(self.reward, label=label, unit=unit)
