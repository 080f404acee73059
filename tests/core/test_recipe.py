"""The recipe, and the forms in which it is stored."""

from dataclasses import fields

import gymnasium as gym
import numpy as np
import pytest

from rsma_gym.core.recipe import NamedWrapper, Recipe, episode_entry

SIGNATURE = {"size": [3, 2]}
FIRST_FORM = {"format": 1, "signatures": [SIGNATURE], "wrappers": [["price", {"v": 5}]]}


def test_every_entry_survives_a_space_and_an_episode():
    entries = {
        "signatures": (SIGNATURE, {"size": [4, 2]}),
        "wrappers": (NamedWrapper("price", {"v": 5}),),
        "arguments": {"n_users": 2},
        "recorded": {"viewing": np.array([7])},
        "held_out": ("viewing",),
        "varied": (),
        "any_scenario": True,
        "own_id": "Mine-v0",
        "first_seed": None,
        "raw_observations": True,
    }
    assert {*entries, "mixed_with"} == {each.name for each in fields(Recipe)}
    bare = gym.spaces.Discrete(2)
    space = Recipe(**entries, mixed_with=(Recipe(**entries),)).attached_to(bare)
    assert space == bare and Recipe.find(bare) is None
    (of_episodes,) = Recipe.find_in_episodes([episode_entry(space), episode_entry(space), episode_entry(bare), {}])
    for recipe in (Recipe.of(space), Recipe.of(space).mixed_with[0], of_episodes):
        assert {name: getattr(recipe, name) for name in entries} == entries


def test_the_first_form_says_nothing_of_the_training_data():
    recipe = Recipe.from_stored(FIRST_FORM)
    assert recipe.wrappers[0].arguments == {"v": 5} and recipe.signatures == (SIGNATURE,)
    assert (recipe.arguments, recipe.recorded, recipe.varied, recipe.first_seed) == (None, None, None, 0)


def test_a_newer_form_is_refused():
    with pytest.raises(ValueError, match="newer rsma-gym"):
        Recipe.from_stored(FIRST_FORM | {"format": 99})
