"""What agents may read from an environment, whatever wraps it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Protocol, TypeAlias, TypeVar, overload

import gymnasium as gym
import numpy as np

from rsma_gym.core import InputError
from rsma_gym.core.family import Family
from rsma_gym.core.problem import Problem
from rsma_gym.core.simulator import Simulator
from rsma_gym.core.single import SingleEnv
from rsma_gym.registry import family_named

P = TypeVar("P", bound=Problem)


@dataclass(frozen=True)
class Seat:
    """One player's part of a larger environment. Agents accept it in place of a single env.

    `index` is the player's place among the `n_players` that affect each other, and `lane` its simulator's lane.
    """

    simulator: Simulator[Any]
    max_episode_steps: int | None
    index: int = 0
    n_players: int = 1
    lane: int = 0


class Adapter(Protocol):
    """An env behind another library's interface, such as PettingZoo's or a Stable-Baselines3 `VecEnv`."""

    @property
    def unwrapped(self) -> Any:
        """The env beneath any wrappers."""


AnyEnv: TypeAlias = gym.Env[Any, Any] | gym.vector.VectorEnv | Seat | Adapter
"""An rsma-gym environment in any of its forms, wrapped or not."""


def seat(env: Adapter, agent: str) -> Seat:
    """The part of the PettingZoo environment `env` that `agent` plays."""
    world = env.unwrapped
    names = getattr(world, "possible_agents", [])
    if agent not in names:
        raise InputError(f"{agent!r} is not an agent of {env}; its agents are {names}")
    return Seat(world.simulators[agent], world.max_cycles, names.index(agent), len(names))


@overload
def problem(env: AnyEnv, agent: str | None = None) -> Problem: ...
@overload
def problem(env: AnyEnv, agent: str | None = None, *, expect: type[P]) -> P: ...
def problem(env: AnyEnv, agent: str | None = None, *, expect: type[Problem] = Problem) -> Problem:
    """A frozen description of all that an agent may know of `env`, which may be wrapped or vectorised.

    Args:
        env: Any form of an rsma-gym environment.
        agent: For a PettingZoo environment, whose part to describe.
        expect: A family's class, such as `PrecodingProblem`. Any other family is then refused, and a type checker
            knows the result's fields.
    """
    env = _part(env, agent)
    description = simulators(env)[0].problem
    if not isinstance(description, expect):
        raise InputError(f"this needs a {expect.kind} env, but got a {description.kind} env")
    return limited(description, _time_limit(env))


def limited(description: P, max_episode_steps: int | None) -> P:
    """A problem under a time limit, which may shorten its horizon."""
    limits = [limit for limit in (description.horizon, max_episode_steps) if limit is not None]
    return replace(description, horizon=min(limits, default=None))


def plan_length(env: AnyEnv) -> None:
    """Tell a single env how long its wrappers let an episode last, unless it has been given `episode_steps`."""
    if isinstance(core := _core(env), SingleEnv) and core.episode_steps is None:
        core.episode_steps = problem(env).horizon
        core.simulator.check_length(core.episode_steps)


def family(env: AnyEnv) -> Family:
    """The family that `env` belongs to, in whichever form it comes."""
    return family_named(simulators(env)[0].problem.kind)


def describe(env: AnyEnv) -> list[dict[str, str]]:
    """For each lane of `env`, the recordings that its present episode plays."""
    return [each.describe(lane) for each, lane in _each_lane(env)]


def privileged(env: AnyEnv, agent: str | None = None) -> Any:
    """What only reference policies may know: channel samples or future poses. Reading it disturbs nothing."""
    env = _part(env, agent)
    first = simulators(env)[0]
    if role := _ROLES.get(id(first)):
        role.privileged = True
    return _live(first).privileged(partial(_lanes, env))


def pieces(env: AnyEnv) -> list[dict[str, np.ndarray]]:
    """For each lane of `env`, the marks of the recorded data that its present episode plays, by kind."""
    return [{kind: data.playing(lane) for kind, data in each.recorded.items()} for each, lane in _each_lane(env)]


@dataclass
class StandInRole:
    """The simulator that a stand-in answers for, and whether `privileged` has been asked of the stand-in."""

    live: Simulator[Any]
    privileged: bool = False


_ROLES: dict[int, StandInRole] = {}
"""By the `id` of the stand-in's simulator, so that no copy of a stand-in leads to the live one."""


@contextmanager
def standing_in(stand_in: AnyEnv, env: AnyEnv) -> Iterator[StandInRole]:
    """Within this block, `privileged` and `describe` answer for `env` when they are asked of `stand_in`.

    A stand-in is a second env of the same kind, which is never played. Each of the two has one simulator.
    """
    (unplayed,), (live,) = simulators(stand_in), simulators(env)
    _ROLES[id(unplayed)] = role = StandInRole(live)
    try:
        yield role
    finally:
        del _ROLES[id(unplayed)]


def _live(simulator: Simulator[Any]) -> Simulator[Any]:
    """The simulator that is played: this one, unless it belongs to a stand-in."""
    role = _ROLES.get(id(simulator))
    return role.live if role else simulator


def _each_lane(env: AnyEnv) -> list[tuple[Simulator[Any], int]]:
    return [(each, lane) for each, lanes in _lanes(env) for lane in np.arange(each.n_lanes)[lanes].tolist()]


def _part(env: Any, agent: str | None) -> AnyEnv:
    if agent is None and (names := getattr(_core(env), "possible_agents", None)):
        raise InputError(f"a PettingZoo env has one problem per agent; pass agent=, one of {names}")
    return env if agent is None else seat(env, agent)


def _lanes(env: Any) -> list[tuple[Simulator[Any], Any]]:
    """Each simulator and the lanes of it that are `env`'s. Do not keep the result: other processes send copies."""
    return [(_live(each), [env.lane] if isinstance(env, Seat) else slice(None)) for each in simulators(env)]


def _core(env: Any) -> Any:
    """The env beneath every wrapper, and beneath the Stable-Baselines3 adapter."""
    core = getattr(env, "unwrapped", env)
    return core.vector_env.unwrapped if hasattr(core, "vector_env") else core


def simulators(env: Any) -> list[Simulator[Any]]:
    """The simulator of a single env, a native vector env or a seat, or else that of each lane or seat."""
    core = _core(env)
    if hasattr(core, "simulator"):
        return [core.simulator]
    if hasattr(core, "possible_agents"):
        return list(core.simulators.values())
    if hasattr(core, "get_attr"):
        return list(core.get_attr("simulator"))
    raise InputError(f"{env!r} is not an rsma-gym environment; make one with gym.make('RSMA-PBR-v0')")


def _time_limit(env: Any) -> int | None:
    """The fewest steps after which the env or any of its wrappers truncates an episode."""
    core = _core(env)
    if hasattr(core, "max_episode_steps"):
        return core.max_episode_steps
    if hasattr(core, "get_attr"):
        # A lane that is an env of its own shows only its outermost limit, in its spec, and the env beneath that.
        spec = core.get_attr("spec")[0]
        outermost = spec and spec.max_episode_steps
        return min(filter(None, [outermost, _time_limit(core.get_attr("env")[0])])) if outermost else None
    limits = []
    while isinstance(env, gym.Wrapper):
        if isinstance(env, gym.wrappers.TimeLimit):
            limits.append(env._max_episode_steps)
        env = env.env
    return min(limits, default=None)
