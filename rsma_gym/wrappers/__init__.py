"""The RL wrappers. Each is a `Transform` with a name, and `wrap` puts it around a single or a vector env."""

from collections.abc import Mapping
from typing import Any, overload

import gymnasium as gym
from gymnasium.vector import VectorEnv

from rsma_gym.access import family
from rsma_gym.core import checks
from rsma_gym.core.transform import Transform
from rsma_gym.wrappers.single import Transformed
from rsma_gym.wrappers.vector import VectorTransformed

__all__ = ["Transform", "Transformed", "VectorTransformed", "for_rl", "wrap"]

Pricing = bool | Mapping[str, float | None]


@overload
def wrap(env: gym.Env[Any, Any], name: str, **kwargs: Any) -> Transformed: ...
@overload
def wrap(env: VectorEnv, name: str, **kwargs: Any) -> VectorTransformed: ...
def wrap(env: gym.Env[Any, Any] | VectorEnv, name: str, **kwargs: Any) -> Transformed | VectorTransformed:
    """`env`, single or vector, under the wrapper of that name. Other keywords go to the wrapper."""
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
    owner = family(env)
    if action is None:
        names = next(iter(owner.rl_actions.values()), ("price",) if owner.constraint else ())
    else:
        names = owner.rl_actions[checks.choice("action", action, owner.rl_actions)]
    for name in names:
        env = priced(env, price) if name == "price" else wrap(env, name)
    return env


@overload
def priced(env: gym.Env[Any, Any], price: Pricing) -> gym.Env[Any, Any]: ...
@overload
def priced(env: VectorEnv, price: Pricing) -> VectorEnv: ...
def priced(env: gym.Env[Any, Any] | VectorEnv, price: Pricing) -> gym.Env[Any, Any] | VectorEnv:
    """`env` under the `price` wrapper, as the argument of `for_rl` asks."""
    return env if price is False else wrap(env, "price", **(price if isinstance(price, Mapping) else {}))
