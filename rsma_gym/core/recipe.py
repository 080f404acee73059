"""What a trained model must know of the env that it learned on, and the forms in which that is stored.

RL libraries save the observation space with a model, so the recipe travels on that space. It travels as plain dicts
and lists, so that a saved model names no class of ours. Only this module knows their keys.
"""

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple, Self, TypeVar

import gymnasium as gym
import numpy as np

from rsma_gym.core import InputError

FORMAT = 2
"""The version of the stored form. A new entry with a default needs no new one."""

_KEY = "recipe"  # the attribute of a space, and the key in an episode's info
_DTYPE_KEY = "rsma_gym_recipe"

SpaceT = TypeVar("SpaceT", bound=gym.Space[Any])
StoredRecipe = Mapping[str, Any]
Signature = Mapping[str, list[float]]
"""What `Problem.signature` gives."""


class NamedWrapper(NamedTuple):
    """One of the RL wrappers, as `wrap` is given it."""

    name: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True, eq=False)
class Recipe:
    """The scenario that a model belongs to, the wrappers between it and the env, and the data that it trained on.

    A simulator makes the first one. Whatever is put around the env amends it with `dataclasses.replace`. Models of
    earlier releases lack some entries, and get the defaults.
    """

    signatures: tuple[Signature, ...]
    """The signature of the scenario, or of each seat's where the seats have different ones."""
    wrappers: tuple[NamedWrapper, ...] = ()
    """The RL wrappers, innermost first."""
    arguments: Mapping[str, Any] | None = None
    """The env's arguments, in JSON's types. None before release 0.3.0."""
    recorded: Mapping[str, np.ndarray] | None = None
    """The marks of the recorded data that the env plays, by kind. None before release 0.3.0."""
    held_out: tuple[str, ...] = ()
    """The kinds in `recorded` that the env plays as a test."""
    varied: tuple[str, ...] | None = None
    """If every episode has a new scenario, the entries of the signature that change with it. Otherwise None."""
    any_scenario: bool = False
    """Whether the wrappers give observations and actions that mean the same in every scenario."""
    own_id: str | None = None
    """The env's id, if that id's own Gymnasium wrappers replaced the observation space."""
    first_seed: int | None = 0
    """A model seeded s starts on the episode seeded `first_seed` + s. None if it plays only training episodes."""
    raw_observations: bool = False
    """Whether it is known that nothing normalised the observations."""
    mixed_with: tuple["Recipe", ...] = field(default=(), repr=False)
    """The recipes of the other envs, if the training played a mixture."""

    @classmethod
    def from_stored(cls, stored: StoredRecipe) -> Self:
        """Read the stored form of this release or of an earlier one."""
        if stored["format"] > FORMAT:
            raise InputError(f"this model is in format {stored['format']}, from a newer rsma-gym; upgrade")
        entries = {each.name: stored[each.name] for each in fields(cls) if each.name in stored}
        entries["wrappers"] = [NamedWrapper(*each) for each in stored["wrappers"]]
        entries["mixed_with"] = [cls.from_stored(each) for each in stored.get("mixed_with", ())]
        entries |= {name: tuple(value) for name, value in entries.items() if isinstance(value, list)}
        return cls(**entries)

    def stored(self) -> StoredRecipe:
        """The stored form. It has `format`, `wrappers`, `held_out`, and any other entry that is not at its default."""
        stored: dict[str, Any] = {"format": FORMAT, "held_out": []}
        for each in fields(self):
            value = getattr(self, each.name)
            if value != each.default:
                stored[each.name] = list(value) if isinstance(value, tuple) else value
        stored["wrappers"] = [[name, dict(arguments)] for name, arguments in self.wrappers]
        if self.mixed_with:
            stored["mixed_with"] = [each.stored() for each in self.mixed_with]
        return stored

    def attached_to(self, space: SpaceT) -> SpaceT:
        """A copy of an observation space that carries this recipe."""
        carrier = copy.copy(space)
        setattr(carrier, _KEY, self.stored())
        return carrier

    @classmethod
    def of(cls, space: gym.Space[Any]) -> Self:
        """The recipe of an observation space that must have one."""
        if (recipe := cls.find(space)) is None:
            raise InputError(
                "these envs do not say which scenario and wrappers they have, since a wrapper that is not rsma-gym's "
                "replaced their observation space; register an id with that wrapper, or apply it in your own code"
            )
        return recipe

    @classmethod
    def find(cls, space: gym.Space[Any]) -> Self | None:
        """The recipe of an observation space. None if it is not ours, or if a user's wrapper has replaced it."""
        stored = getattr(space, _KEY, None)
        return cls.from_stored(stored) if stored else None

    @classmethod
    def find_in_episodes(cls, episodes: Iterable[Mapping[str, Any]]) -> list[Self]:
        """The recipes in the infos of finished episodes. One that several episodes share is given once."""
        distinct = {id(stored): stored for episode in episodes if (stored := episode.get(_KEY))}
        return [cls.from_stored(stored) for stored in distinct.values()]

    @classmethod
    def find_in_observation(cls, obs: object) -> Self | None:
        """The recipe that release 0.2.0 put in the metadata of an observation's dtype, if this one has it."""
        for part in obs.values() if isinstance(obs, dict) else [obs]:
            if isinstance(part, np.ndarray) and (stored := (part.dtype.metadata or {}).get(_DTYPE_KEY)):
                return cls.from_stored(stored)
        return None


def episode_entry(space: gym.Space[Any]) -> dict[str, Any]:
    """A space's recipe as an entry for the info of a finished episode, which Stable-Baselines3 saves with a model.

    All episodes share one stored form, so the model's file holds it only once.
    """
    return {_KEY: getattr(space, _KEY, None)}
