"""What a problem family declares on the agents' side."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from rsma_gym.core import InputError


class NotApplicableError(InputError):
    """An agent's constructor raises this for a scenario that it cannot play. Default lists then leave it out."""


class Listing(NamedTuple):
    """An agent in a suite. `target` is a callable `(env, seed) -> agent`, or that as `module:name`."""

    target: str | Callable[..., Any]
    summary: str = ""
    knows: str = ""
    """For a reference, what it is told that no agent can know, such as "the true poses"."""
    learnable: bool = False
    """Whether an agent could learn what this reference `knows`, as it can a distribution but not the future."""
    ours: bool = False
    """Whether the suite's authors designed it. The other agents are the classic baselines."""


@dataclass(frozen=True, kw_only=True)
class Training:
    """The settings with which a learner runs one Stable-Baselines3 algorithm."""

    wrapping: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of `make_vec_env`, such as `action`."""
    model: Mapping[str, Any] = field(default_factory=dict)
    """The arguments of the algorithm, such as `gamma`."""
    policy: str | None = None
    """One of Stable-Baselines3's names, or a class as `module:name`. None picks the name that fits the observations."""
    n_envs: int = 16
    """The number of lanes."""
    steps: int = 200_000
    """The default of `steps`."""
    anneal: bool = False
    """Whether the `learning_rate` of `model` falls in a straight line to zero over the training."""
    multiplier_rate: float = 0.02
    """The `rate` of the `price` wrapper, where the env has one."""
    varied: "Training | None" = None
    """What `--vary-scenario` uses in place of these settings. It is needed where the scenario decides what the actions
    mean, as a codebook does."""
    by_id: "Mapping[str, Training]" = field(default_factory=dict)
    """What some of the family's ids use in place of these settings."""


@dataclass(frozen=True, kw_only=True)
class Suite:
    """A family's agents, references, training settings and paper. Give it to `rsma_agents.register_suite`."""

    family: str
    """The name of its `rsma_gym.Family`."""
    agents: Mapping[str, Listing]
    """By name. Comparisons take differences from the first, and `render` shows it."""
    references: tuple[str, ...] = ()
    """Agents to measure regret against. The first that applies to a scenario is its reference."""
    learners: Mapping[str, Listing] = field(default_factory=dict)
    """The family's own learners by name, each with a `Learner` class as its target. They play only when named."""
    training: Mapping[str, Training] = field(default_factory=dict)
    """By the algorithm's name in small letters, such as "ppo". Any other gets general settings."""
    paper: str | None = None
    """The module that holds its paper's experiments, for `rsma-gym reproduce`."""
