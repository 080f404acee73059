"""Which of its family's actions a trained agent learned through, as the recipe of its policy tells."""

from collections.abc import Sequence

from rsma_gym.core.recipe import Recipe
from rsma_gym.registry import family_named

BARE = "bare"
"""Stands for the action of an agent that learned on the env's own actions and observations."""
_INCIDENTAL = ("price", "identity", "stock")
"""Wrappers that tell no action from another: the price, the seats' flags, and a twin's flattening."""


def action_named(recipe: Recipe, family: str) -> str | None:
    """The name of the family's action whose wrappers are those of the recipe, if there is one."""
    own = _telling([wrapper.name for wrapper in recipe.wrappers])
    return next((name for name, names in family_named(family).rl_actions.items() if _telling(names) == own), None)


def wrapper_settings(recipe: Recipe, family: str) -> dict[str, object]:
    """The `action`, and each argument that a wrapper was given, under a name such as `price.rate`.

    Wrappers that make up none of the family's actions are named one by one.
    """
    names = " + ".join(_telling([wrapper.name for wrapper in recipe.wrappers]))
    arguments = {f"{name}.{key}": value for name, given in recipe.wrappers for key, value in given.items()}
    return {"action": action_named(recipe, family) or names or BARE} | arguments


def _telling(wrappers: Sequence[str]) -> list[str]:
    return [name for name in wrappers if name not in _INCIDENTAL]
