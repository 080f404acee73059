"""The registered families. Registering one loads no simulator."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium as gym
import pettingzoo

from rsma_gym.core import InputError, checks
from rsma_gym.core.family import Family
from rsma_gym.core.lazy import load

BUILT_IN = ("precoding", "beamforming", "scheduling", "surface", "streaming", "ladder")
FAMILIES: dict[str, Family] = {}

_EntryPoint = str | Callable[..., Any]
_TWIN, _VECTOR_TWIN = "rsma_gym.training.twins:make", "rsma_gym.training.twins:make_vector"


def register_family(family: Family) -> None:
    """Make a family's ids and their twins known to Gymnasium and PettingZoo. Registering a name again replaces it."""
    if family.name in BUILT_IN and FAMILIES.get(family.name, family) is not family:
        raise InputError(f"the family {family.name!r} is built in; give yours another name")
    for other in FAMILIES.values():
        if other.name != family.name and (taken := _all_ids(family) & _all_ids(other)):
            raise InputError(f"the id {min(taken)} belongs to the family {other.name!r}; choose another")
    FAMILIES[family.name] = family
    horizons = {env_id: variant.horizon or family.horizon for env_id, variant in family.ids.items()}
    for twin_id, env_id in family.rl_ids.items():
        kwargs = {"twin_of": env_id, **family.ids[env_id].kwargs}
        _register(family, twin_id, _TWIN, _VECTOR_TWIN if family.vector_env else None, kwargs, horizons[env_id])
    for env_id, variant in family.ids.items():
        _register(family, env_id, family.env, family.vector_env, dict(variant.kwargs), horizons[env_id])
    for env_id, parallel in family.parallel_ids.items():
        pettingzoo.register("parallel", env_id, parallel.env, max_cycles=family.horizon)
        pettingzoo.register("aec", env_id, partial(_aec_env, parallel.env), max_cycles=family.horizon)


def family_named(name: str) -> Family:
    """The registered family whose problems have this `kind`."""
    if name not in FAMILIES:
        remedy = checks.suggestion(name, FAMILIES)
        raise InputError(f"no family {name!r} is registered; {remedy}, or call rsma_gym.register_family")
    return FAMILIES[name]


def register_built_in() -> None:
    """Each built-in family is a folder, whose `family.py` declares it."""
    for name in BUILT_IN:
        register_family(load(f"rsma_gym.{name}.family:FAMILY"))


def _all_ids(family: Family) -> set[str]:
    return {*family.ids, *family.rl_ids, *family.parallel_ids}


def _register(
    family: Family,
    env_id: str,
    env: _EntryPoint,
    vector_env: _EntryPoint | None,
    kwargs: dict[str, Any],
    horizon: int | None,
) -> None:
    gym.registry.pop(env_id, None)
    gym.register(
        env_id,
        entry_point=env,
        vector_entry_point=vector_env,
        max_episode_steps=horizon,
        kwargs=kwargs,
        disable_env_checker=family.name in BUILT_IN,  # the tests check those, and the wrapper slows every step
    )


def _aec_env(parallel_env: str | type, **kwargs: Any) -> pettingzoo.AECEnv:
    from pettingzoo.utils.conversions import parallel_to_aec

    return parallel_to_aec(load(parallel_env)(**kwargs))
