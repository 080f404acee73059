"""The RL wrappers. Each is a `Transform` with a name, and `wrap` puts it around a single or a vector env."""

from collections.abc import Mapping
from typing import Any, overload

import gymnasium as gym
from gymnasium.vector import VectorEnv

from rsma_gym.access import family
from rsma_gym.core import checks
from rsma_gym.core.family import Family
from rsma_gym.core.recipe import NamedWrapper
from rsma_gym.core.transform import Transform
from rsma_gym.wrappers.lookup import WrapperNames
from rsma_gym.wrappers.single import Transformed
from rsma_gym.wrappers.vector import VectorTransformed

__all__ = ["Transform", "Transformed", "VectorTransformed", "for_rl", "wrap"]

Pricing = bool | Mapping[str, float | None]


@overload
def wrap(env: gym.Env[Any, Any], name: WrapperNames, **kwargs: Any) -> Transformed: ...
@overload
def wrap(env: VectorEnv, name: WrapperNames, **kwargs: Any) -> VectorTransformed: ...
def wrap(env: gym.Env[Any, Any] | VectorEnv, name: WrapperNames, **kwargs: Any) -> Transformed | VectorTransformed:
    """`env`, single or vector, under the wrapper of that name. Other keywords go to the wrapper.

    For several wrappers at once, give a list of pairs of a name and a dict of arguments, innermost first.
    """
    return VectorTransformed(env, name, **kwargs) if isinstance(env, VectorEnv) else Transformed(env, name, **kwargs)


@overload
def for_rl(env: gym.Env[Any, Any], action: str | None = None, price: Pricing = True) -> gym.Env[Any, Any]: ...
@overload
def for_rl(env: VectorEnv, action: str | None = None, price: Pricing = True) -> VectorEnv: ...
def for_rl(
    env: gym.Env[Any, Any] | VectorEnv, action: str | None = None, price: Pricing = True
) -> gym.Env[Any, Any] | VectorEnv:
    """`env`, single or vector, ready for an RL library.

    Args:
        env: An rsma-gym environment.
        action: One of the family's `rl_actions`, by default the first. A family that has none gets only the price.
        price: Where the family has a budget, False to leave the `price` wrapper out, or that wrapper's arguments.
    """
    wrappers = rl_wrappers(family(env), action, price)
    return wrap(env, wrappers) if wrappers else env


def rl_wrappers(owner: Family, action: str | None, price: Pricing) -> list[NamedWrapper]:
    """The wrappers that `for_rl` applies to a family's envs, innermost first."""
    if action is None:
        names = next(iter(owner.rl_actions.values()), ("price",) if owner.constraint else ())
    else:
        names = owner.rl_actions[checks.choice("action", action, owner.rl_actions)]
    wrappers = []
    for name in names:
        wrappers += price_wrappers(price) if name == "price" else [NamedWrapper(name, {})]
    return wrappers


def price_wrappers(price: Pricing) -> list[NamedWrapper]:
    """The `price` wrapper that this argument of `for_rl` asks for, or none."""
    if price is False:
        return []
    return [NamedWrapper("price", dict(price) if isinstance(price, Mapping) else {})]
