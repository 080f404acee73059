"""Building a wrapper's transform from its name."""

import copy
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from rsma_gym.core import InputError, checks
from rsma_gym.core.family import Family
from rsma_gym.core.lazy import load
from rsma_gym.core.problem import Problem
from rsma_gym.core.transform import Spaces, Transform
from rsma_gym.registry import FAMILIES, family_named
from rsma_gym.wrappers.common import Price, SeatFlags, Stock
from rsma_gym.wrappers.each_lane import EachLane


def make_transform(
    name: str, kwargs: Mapping[str, Any], find_problems: Callable[[], Sequence[Problem]], spaces: Spaces
) -> Transform[Any]:
    """The transform, with itself added to the recipe that its observation space carries.

    `find_problems` gives each lane's present problem.
    """
    problems, recipe = find_problems(), getattr(spaces[0], "recipe", {})
    target = _find(name, family_named(problems[0].kind))
    checks.keywords(target, kwargs, f"the wrapper {name}", reserved=["problem", "spaces", "n_lanes"])
    build: Callable[..., Transform[Any]] = partial(target, **kwargs)
    varied = "varied" in recipe
    transform: Transform[Any]
    mixed = target.reads_scenario and (varied or _differ(problems))
    if mixed and not target.mixes_scenarios:
        transform = EachLane(build, problems, spaces, find_problems if varied else None)
    else:
        transform = build(problems[0], spaces, len(problems))
        if mixed:
            transform.find_problems = find_problems
    transform.observation_space = copy.copy(transform.observation_space)
    if recipe:
        portable = {"any_scenario": True} if target.fits_any_scenario else {}
        wrappers = [*recipe["wrappers"], [name, dict(kwargs)]]
        transform.observation_space.recipe = recipe | portable | {"wrappers": wrappers}
    return transform


def _differ(problems: Sequence[Problem]) -> bool:
    return any(each is not problems[0] and each.signature() != problems[0].signature() for each in problems)


def _find(name: str, owner: Family) -> type[Transform[Any]]:
    offered = _offered(owner)
    if name not in offered and (others := [each.name for each in FAMILIES.values() if name in _offered(each)]):
        raise InputError(f"the wrapper {name} is for {' and '.join(others)} envs, but this is a {owner.name} env")
    return load(offered[checks.choice("the wrapper", name, offered)])


def _offered(owner: Family) -> dict[str, str | type]:
    """Saved models name their wrappers, so what a name does must never change."""
    replaceable: dict[str, str | type] = {"weights": "rsma_gym.wrappers.rows:Weights", "stock": Stock}
    return {**replaceable, **owner.wrappers, **({"price": Price} if owner.constraint else {}), "identity": SeatFlags}
