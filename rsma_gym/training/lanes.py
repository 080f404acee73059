"""From an id to a vector env that is ready to train on."""

import copy
import importlib
import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import gymnasium as gym
import pettingzoo
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from pettingzoo.env_registry.spec import EnvSpec as ParallelSpec

from rsma_gym import wrappers
from rsma_gym.access import AnyEnv, family, plan_length, problem, simulators
from rsma_gym.core import InputError, checks
from rsma_gym.core.seeding import FIRST_TRAINING_SEED
from rsma_gym.training.agent_lanes import AgentLanes
from rsma_gym.training.scenarios import NewScenarios
from rsma_gym.training.separate import SeparateLanes
from rsma_gym.wrappers.common import Price
from rsma_gym.wrappers.vector import lane_spaces

Spec: TypeAlias = EnvSpec | ParallelSpec
Source = tuple[Spec, Mapping[str, Any]]
"""An id with its arguments."""


def has_own_spaces(env: AnyEnv) -> bool:
    """Whether a single or vector env still has its problem's spaces, which the family's wrappers need."""
    known = problem(env)
    return lane_spaces(env) == (known.observation_space, known.action_space)


def find_spec(env_id: str) -> Spec:
    """A Gymnasium or PettingZoo id. For `my_module:My-v0`, the module is imported first."""
    module, _, name = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    return pettingzoo.parallel_registry.get(name) or gym.spec(name)


def training_envs(
    sources: Sequence[Source],
    n_envs: int,
    *,
    action: str | None = None,
    price: wrappers.Pricing = True,
    wrap: bool = True,
    vary_scenario: bool = False,
    autoreset_mode: AutoresetMode | str = AutoresetMode.DISABLED,
) -> VectorEnv:
    """Episodes side by side, under the family's wrappers. Of a PettingZoo id, every seat of each copy is a lane.

    Several sources get as many lanes each, with wrappers of their own.
    """
    n_envs, mode = checks.integer("n_envs", n_envs), AutoresetMode(autoreset_mode)
    if len(sources) == 1:
        envs = _bare_lanes(sources[0], n_envs, vary_scenario, mode)
        return _wrapped(envs, action, price) if wrap else envs
    if not all(isinstance(spec, EnvSpec) for spec, _ in sources):
        raise InputError("a PettingZoo id cannot be trained on a mixture; give train_on one value for each argument")
    lanes = [_lane_maker(source, vary_scenario) for source in sources]
    if wrap:
        lanes = [partial(lambda make: _wrapped(make(), action, price), make) for make in lanes]
    if any(lane_spaces(make()) != lane_spaces(lanes[0]()) for make in lanes[1:]):
        raise InputError("the envs of a mixture differ in their spaces; mix other arguments, or choose another action")
    return SeparateLanes(lanes * math.ceil(n_envs / len(lanes)), autoreset_mode=mode)


def prices_of(env: gym.Env[Any, Any] | VectorEnv) -> list[Price]:
    """The `price` wrappers around an env, or around its lanes."""
    if isinstance(env, gym.Wrapper | VectorWrapper):
        transform = getattr(env, "transform", None)
        return [transform] if isinstance(transform, Price) else prices_of(env.env)
    return [price for lane in getattr(env, "envs", ()) for price in prices_of(lane)]


def _bare_lanes(source: Source, n_envs: int, vary_scenario: bool, mode: AutoresetMode) -> VectorEnv:
    spec, kwargs = source
    if isinstance(spec, EnvSpec):
        if spec.vector_entry_point is not None and not spec.additional_wrappers and not vary_scenario:
            return gym.make_vec(spec, n_envs, autoreset_mode=mode, **kwargs)
        return SeparateLanes([_lane_maker(source, vary_scenario)] * n_envs, autoreset_mode=mode)
    if mode is not AutoresetMode.DISABLED:
        raise InputError("the lanes of a PettingZoo id do not reset themselves; leave autoreset_mode out")
    make = partial(pettingzoo.make, "parallel", spec, **kwargs)
    marks = _varied(make, source) if vary_scenario else {}
    envs = AgentLanes(make, n_envs, vary_scenario)
    envs.single_observation_space = with_recipe(envs.single_observation_space, **marks)
    return envs


def _lane_maker(source: Source, vary_scenario: bool) -> Callable[[], gym.Env[Any, Any]]:
    spec, kwargs = source
    assert isinstance(spec, EnvSpec)

    def single(**scenario: int) -> gym.Env[Any, Any]:
        env = gym.make(spec, **kwargs, **scenario)  # type: ignore[arg-type]
        plan_length(env)
        return env

    def lane() -> gym.Env[Any, Any]:
        env = NewScenarios(single) if vary_scenario else single()
        # A user's wrapper that replaces the observation space drops its recipe.
        dropped = not hasattr(env.observation_space, "recipe")
        own = simulators(env)[0].observation_space.recipe | {"own_id": spec.id} if dropped else {}
        env.observation_space = with_recipe(env.observation_space, **own | marks)
        return env

    marks = _varied(single, source) if vary_scenario else {}
    return lane


def with_recipe(space: gym.Space[Any], **entries: object) -> gym.Space[Any]:
    """A copy of an observation space, with these entries in its recipe."""
    copied: Any = copy.copy(space)
    copied.recipe = getattr(space, "recipe", {}) | entries
    return copied


def _varied(make: Callable[..., Any], source: Source) -> dict[str, list[str]]:
    """For the recipe, the entries of the problem's signature that the scenario decides."""
    spec, kwargs = source
    if "scenario_seed" in kwargs:
        raise InputError("vary_scenario draws a scenario_seed for each episode; leave one of the two out")
    if family(make()).scenario is None:
        raise InputError(
            f"{spec.id} has no scenario to vary, since its episodes share nothing; leave vary_scenario out"
        )
    envs = [make(scenario_seed=FIRST_TRAINING_SEED + n) for n in range(2)]
    first, second = (problem(env, getattr(env.unwrapped, "possible_agents", [None])[0]).signature() for env in envs)
    return {"varied": [name for name in first if first[name] != second[name]]}


def _wrapped(env: Any, action: str | None, price: wrappers.Pricing) -> Any:
    """An id whose own wrappers have changed its spaces gets only the price."""
    recipe = getattr(lane_spaces(env)[0], "recipe")  # noqa: B009 (a space does not declare it)
    if action is None and not has_own_spaces(env):
        unpriced = family(env).constraint and "price" not in dict(recipe["wrappers"])
        return wrappers.priced(env, price) if unpriced else env
    env = wrappers.for_rl(env, action, price)
    # Seats with different scenarios get flags that tell them apart, where the policy belongs to those scenarios.
    n_scenarios, space = len(recipe["signatures"]), lane_spaces(env)[0]
    is_flat = isinstance(space, gym.spaces.Box) and len(space.shape) == 1
    if n_scenarios > 1 and is_flat and not getattr(space, "recipe", {}).get("any_scenario"):
        return wrappers.wrap(env, "identity", n_agents=n_scenarios)
    return env
