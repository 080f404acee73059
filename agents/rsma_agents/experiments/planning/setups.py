"""An env id with its arguments, in a form from which any process can make the env."""

import importlib
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self, TypeAlias

import gymnasium as gym
import pettingzoo
from gymnasium.envs.registration import EnvSpec
from pettingzoo.env_registry.spec import EnvSpec as ParallelSpec

import rsma_gym
from rsma_agents.core.catalogue import register_suite, suite_named
from rsma_agents.core.suite import Suite
from rsma_gym import Family
from rsma_gym.access import plan_length
from rsma_gym.core import InputError, checks
from rsma_gym.registry import BUILT_IN, family_named
from rsma_gym.training.lanes import SpecWithArguments

Env: TypeAlias = gym.Env[Any, Any] | pettingzoo.ParallelEnv
"""A single env, or a parallel PettingZoo env."""


@dataclass(frozen=True, eq=False)
class Setup:
    """What to make. `module` is the part of `my_module:My-v0` that registers the id."""

    spec: EnvSpec | ParallelSpec
    kwargs: Mapping[str, Any]
    module: str | None = None

    @classmethod
    def find(cls, env_id: str, env_kwargs: Mapping[str, Any] | None = None) -> Self:
        """Look up a Gymnasium or PettingZoo id. For `my_module:My-v0`, the module is imported first."""
        module, _, name = str(env_id).rpartition(":")
        if module:
            import_module(module)
        spec = gym.registry.get(name) or pettingzoo.parallel_registry.get(name)
        if spec is None:
            known = [each for family in rsma_gym.FAMILIES.values() for each in (*family.ids, *family.parallel_ids)]
            raise InputError(
                f"{env_id!r} is not an environment; {checks.suggestion(name, known)}, or write my_module:My-v0"
            )
        for family in rsma_gym.FAMILIES.values():
            if name in family.rl_ids:
                raise InputError(
                    f"{name} is for other libraries to train on; name {family.rl_ids[name]}, which takes its models too"
                )
        return cls(spec, dict(env_kwargs or {}), None if module in ("", "rsma_gym", "__main__") else module)

    @property
    def id(self) -> str:
        """The id, without its module."""
        return self.spec.id

    @property
    def parallel(self) -> bool:
        """Whether this is a PettingZoo id."""
        return not isinstance(self.spec, EnvSpec)

    @property
    def step_limit(self) -> int | None:
        """The most steps that an episode is allowed, as given or else as registered."""
        registered = self.spec.max_episode_steps if isinstance(self.spec, EnvSpec) else self.spec.max_cycles
        return self._given_limit() or registered

    def possible_families(self) -> list[Family]:
        """The id's family, or all for an id that a user registered, whose family shows only once it is made."""
        families = list(rsma_gym.FAMILIES.values())
        return [each for each in families if self.id in (*each.ids, *each.parallel_ids)] or families

    def given(self, **kwargs: Any) -> Self:
        """The same with further arguments."""
        return replace(self, kwargs={**self.kwargs, **kwargs})

    @property
    def source(self) -> SpecWithArguments:
        """The id and its arguments, as training envs are made from them."""
        kwargs = {name: value for name, value in self.kwargs.items() if name not in self._limit_names()}
        return self.spec, kwargs | ({self._limit_names()[-1]: limit} if (limit := self._given_limit()) else {})

    def make(self) -> Env:
        """A single env, or a parallel one. A PettingZoo id takes `max_episode_steps` too, for its `max_cycles`."""
        if self.kwargs.get("render_mode") == "human":
            raise InputError(
                "render_mode='human' opens a window, which experiments do not; leave it out, and use rsma-gym render"
            )
        if "episode_steps" in self.kwargs:
            raise InputError("experiments set episode_steps themselves; give max_episode_steps alone")
        limit = self._given_limit()
        kwargs = {name: value for name, value in self.kwargs.items() if name not in self._limit_names()}
        if isinstance(self.spec, EnvSpec):
            env = _make_single(self.spec, limit, kwargs)
        else:
            env = pettingzoo.make("parallel", self.spec, max_cycles=limit, **kwargs)
        longest = rsma_gym.problem(places(env)[0]).horizon
        if limit is not None and longest is not None and longest < limit:
            raise InputError(
                f"max_episode_steps={limit} would have no effect, since no episode of this scenario lasts over "
                f"{longest} steps; give at most {longest}, or longer data"
            )
        plan_length(places(env)[0])  # not by a keyword, which a user's entry point may not take
        return env

    def _limit_names(self) -> tuple[str, ...]:
        return ("max_episode_steps", "max_cycles") if self.parallel else ("max_episode_steps",)

    def _given_limit(self) -> int | None:
        names = [name for name in self._limit_names() if self.kwargs.get(name) is not None]
        if len(names) > 1:
            raise InputError("max_episode_steps and max_cycles are the same limit; give one")
        return checks.integer(names[0], self.kwargs[names[0]]) if names else None

    def __reduce__(self) -> tuple[Any, ...]:
        # A worker imports the module itself, and so gets the registration that is in the file now.
        if self.module:
            return type(self).find, (f"{self.module}:{self.id}", self.kwargs)
        return type(self), (self.spec, self.kwargs)


def places(env: Env) -> list[rsma_gym.AnyEnv]:
    """What agents are built on: each seat of a PettingZoo env, or else the env itself."""
    if isinstance(env, pettingzoo.ParallelEnv):
        return [rsma_gym.seat(env, name) for name in env.possible_agents]
    return [env]


@dataclass(frozen=True)
class Registration:
    """What a user has registered for a family, and a worker therefore lacks."""

    family: Family | None = None
    suite: Suite | None = None

    @classmethod
    def of(cls, name: str, setup: Setup) -> Self:
        """Nothing, where importing this package or the id's module registers it all."""
        suite = suite_named(name)
        if name in BUILT_IN:
            ours = all(str(listing.target).startswith("rsma_agents.") for listing in suite.agents.values())
            return cls(None, None if ours else suite)
        return cls() if setup.module else cls(family_named(name), suite)

    def apply(self) -> None:
        """Register it in this process."""
        if self.family is not None:
            with warnings.catch_warnings(action="ignore"):  # PettingZoo warns of an id that it already has
                rsma_gym.register_family(self.family)
        if self.suite is not None:
            register_suite(self.suite)


def import_module(module: str) -> None:
    """Import a user's module for the sake of what it registers."""
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise InputError(f"the module {module!r} cannot be loaded ({error}); put it in the working folder") from error


def _make_single(spec: EnvSpec, limit: int | None, kwargs: dict[str, Any]) -> gym.Env[Any, Any]:
    try:
        return gym.make(spec, max_episode_steps=limit, **kwargs)
    except checks.UnknownArgumentError as error:
        # Gymnasium raises a copy, with the creator and all its arguments appended to the message.
        first: BaseException = error
        while isinstance(first.__context__, checks.UnknownArgumentError):
            first = first.__context__
        raise first from None
