"""Building a wrapper's transform from its name."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from rsma_gym.core import InputError, checks
from rsma_gym.core.family import Family
from rsma_gym.core.lazy import load
from rsma_gym.core.problem import Problem
from rsma_gym.core.recipe import NamedWrapper
from rsma_gym.core.transform import Spaces, Transform
from rsma_gym.registry import FAMILIES, family_named
from rsma_gym.wrappers.common import Price, SeatFlags, Stock
from rsma_gym.wrappers.each_lane import EachLane

WrapperNames = str | Sequence[tuple[str, Mapping[str, Any]]]
"""The name of one wrapper, or the names and arguments of several, innermost first."""


def named_wrappers(names: WrapperNames, arguments: Mapping[str, Any]) -> list[NamedWrapper]:
    """The wrappers that `names` stands for. `arguments` are those of a wrapper that is named alone."""
    if not isinstance(names, list | tuple):
        return [NamedWrapper(str(names), dict(arguments))]
    if arguments or not all(isinstance(each, list | tuple) and len(each) == 2 for each in names):
        raise InputError(f"the wrappers {names!r} are not allowed; give a name, or only pairs such as ('price', {{}})")
    return [NamedWrapper(name, dict(own)) for name, own in names]


def make_transform(wrapper: NamedWrapper, problems: Sequence[Problem], spaces: Spaces, varied: bool) -> Transform[Any]:
    """The transform of a wrapper, for lanes that play `problems` and have `spaces`.

    If they are `varied`, every episode has a new scenario, which the caller passes to `change_scenario`.
    """
    target = _find(wrapper.name, family_named(problems[0].kind))
    checks.keywords(target, wrapper.arguments, f"the wrapper {wrapper.name}", reserved=["problem", "spaces", "n_lanes"])
    build: Callable[..., Transform[Any]] = partial(target, **wrapper.arguments)
    meets_several_scenarios = target.reads_scenario and (varied or _differ(problems))
    if meets_several_scenarios and target.change_scenario is Transform.change_scenario:
        return EachLane(build, problems, spaces)
    transform = build(problems[0], spaces, len(problems))
    if meets_several_scenarios:
        for lane, problem in enumerate(problems):
            transform.change_scenario(lane, problem)
    return transform


def _differ(problems: Sequence[Problem]) -> bool:
    return any(each is not problems[0] and each.signature() != problems[0].signature() for each in problems)


def _find(name: str, owner: Family) -> type[Transform[Any]]:
    offered = _offered(owner)
    if name not in offered and (others := [each.name for each in FAMILIES.values() if name in _offered(each)]):
        raise InputError(f"the wrapper {name} is for {' and '.join(others)} envs, but this is a {owner.name} env")
    return load(offered[checks.choice("the wrapper", name, offered)])


def _offered(owner: Family) -> dict[str, str | type]:
    """The wrappers that a family's envs take, by name. Saved models hold the names, so none may change its meaning."""
    replaceable: dict[str, str | type] = {"weights": "rsma_gym.wrappers.rows:Weights", "stock": Stock}
    return {**replaceable, **owner.wrappers, **({"price": Price} if owner.constraint else {}), "identity": SeatFlags}
