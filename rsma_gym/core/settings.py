"""An environment's keyword arguments, listed once: as the fields of a dataclass that the env inherits."""

import functools
from dataclasses import dataclass, fields
from typing import Any, Self, TypeVar, dataclass_transform

import gymnasium as gym
import numpy as np
from pettingzoo import ParallelEnv

from rsma_gym.core import InputError, checks

E = TypeVar("E", bound=type)
_SHELL_BASES = gym.Env, gym.vector.VectorEnv, ParallelEnv


@dataclass(kw_only=True, eq=False)
class Settings:
    """Subclass this as `@dataclass(kw_only=True, eq=False)`, with a docstring under each field."""

    @classmethod
    def of(cls, env: object) -> Self:
        """The settings that an env was made with, apart from the env."""
        return cls(**{each.name: getattr(env, each.name) for each in fields(cls)})

    def held_out(self) -> tuple[str, ...]:
        """The kinds of recording that these settings play as a test, which no model may have trained on."""
        return ()

    def refuse(self, names: str, reason: str) -> None:
        """An argument that would have no effect is an error, lest a result be labelled with it."""
        for name in names.split():
            value = getattr(self, name)
            if not np.array_equal(value, getattr(type(self), name)):
                raise InputError(f"{name}={value!r} has no effect {reason}; leave it out, or use an id without it")


@dataclass_transform(eq_default=False)
def environment(cls: E) -> E:
    """Gives an env that inherits its settings and a shell a constructor with all their arguments."""
    env_class: Any = dataclass(eq=False, repr=False)(cls)
    construct = env_class.__init__

    @functools.wraps(construct)
    def checked(self: Any, *args: Any, **kwargs: Any) -> None:
        checks.keywords(construct, kwargs, cls.__name__, reserved=["self"])
        construct(self, *args, **kwargs)

    env_class.__init__ = checked
    # A base that is itself an env has fixed its settings already, and its other fields are the shell's to set.
    for base in cls.__bases__:
        if issubclass(base, Settings) and not issubclass(base, _SHELL_BASES):
            for each in fields(base):
                setattr(cls, each.name, _Fixed(each.name))
    return cls


class _Fixed:
    """An argument can be read from the env. Setting it would change nothing, so that is an error."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __set__(self, env: Any, value: Any) -> None:
        if self._name in vars(env):
            raise AttributeError(f"{self._name} is fixed when the env is made; make another with {self._name}=")
        vars(env)[self._name] = value
