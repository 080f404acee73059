"""From an id to a vector env that is ready to train on."""

import importlib
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import gymnasium as gym
import pettingzoo
from gymnasium.envs.registration import EnvSpec
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from pettingzoo.env_registry.spec import EnvSpec as ParallelSpec

from rsma_gym import wrappers
from rsma_gym.access import AnyEnv, family, plan_length, problem
from rsma_gym.core import InputError, checks
from rsma_gym.core.recipe import Recipe
from rsma_gym.core.seeding import FIRST_TRAINING_SEED
from rsma_gym.training.agent_lanes import AgentLanes
from rsma_gym.training.scenarios import LaneScenarios, can_change_scenarios, lane_env, varied_entries
from rsma_gym.training.separate import SeparateLanes
from rsma_gym.wrappers.common import Price
from rsma_gym.wrappers.vector import lane_spaces

Spec: TypeAlias = EnvSpec | ParallelSpec
SpecWithArguments = tuple[Spec, Mapping[str, Any]]
"""An id, and the arguments to make it with."""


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


def has_native_lanes(spec: Spec) -> bool:
    """Whether `gym.make_vec` plays all lanes of the id in one env."""
    return isinstance(spec, EnvSpec) and spec.vector_entry_point is not None and not spec.additional_wrappers


def training_envs(
    sources: Sequence[SpecWithArguments],
    n_envs: int,
    *,
    action: str | None = None,
    price: wrappers.Pricing = True,
    wrap: bool = True,
    vary_scenario: bool = False,
    autoreset_mode: AutoresetMode | str = AutoresetMode.DISABLED,
) -> VectorEnv:
    """Episodes side by side, under the family's wrappers. Of a PettingZoo id, every seat of each copy is a lane.

    Several sources get as many lanes each, with wrappers of their own. `vary_scenario` changes nothing in a family
    that has no scenario, since its episodes already share nothing.
    """
    n_envs, mode = checks.integer("n_envs", n_envs), AutoresetMode(autoreset_mode)
    if len(sources) == 1:
        envs = _bare_lanes(sources[0], n_envs, vary_scenario, mode)
        return _wrapped(envs, action, price) if wrap else envs
    if not all(isinstance(spec, EnvSpec) for spec, _ in sources):
        raise InputError("a PettingZoo id cannot be trained on a mixture; give train_on one value for each argument")
    lanes = [_lane_maker(source, vary_scenario) for source in sources]
    if wrap:
        lanes = [partial(_wrapped_lane, make, action, price) for make in lanes]
    if any(lane_spaces(make()) != lane_spaces(lanes[0]()) for make in lanes[1:]):
        raise InputError("the envs of a mixture differ in their spaces; mix other arguments, or choose another action")
    return SeparateLanes(lanes * math.ceil(n_envs / len(lanes)), autoreset_mode=mode)


def prices_of(env: gym.Env[Any, Any] | VectorEnv) -> list[Price]:
    """The `price` wrappers around an env, or else those around each of its lanes."""
    if isinstance(env, wrappers.Transformed | wrappers.VectorTransformed):
        prices = [each for each in env.chain.transforms if isinstance(each, Price)]
        return prices or prices_of(env.env)
    if isinstance(env, gym.Wrapper | VectorWrapper):
        return prices_of(env.env)
    return [price for lane in getattr(env, "envs", ()) for price in prices_of(lane)]


def _bare_lanes(source: SpecWithArguments, n_envs: int, vary_scenario: bool, mode: AutoresetMode) -> VectorEnv:
    """A vector env without RL wrappers: the id's native one where that can serve, or else separate envs."""
    spec, kwargs = source
    if isinstance(spec, EnvSpec):
        native = _native_lanes(spec, kwargs, n_envs, vary_scenario, mode)
        return native or SeparateLanes([_lane_maker(source, vary_scenario)] * n_envs, autoreset_mode=mode)
    if mode is not AutoresetMode.DISABLED:
        raise InputError("the lanes of a PettingZoo id do not reset themselves; leave autoreset_mode out")
    make = partial(pettingzoo.make, "parallel", spec, **kwargs)
    return AgentLanes(make, n_envs, varied_entries(make, kwargs) if vary_scenario else None)


def _native_lanes(
    spec: EnvSpec, kwargs: Mapping[str, Any], n_envs: int, vary_scenario: bool, mode: AutoresetMode
) -> VectorEnv | None:
    """The id's native vector env, or None if it has none that can serve."""
    only_for_single_envs = vary_scenario and "episode_steps" in kwargs
    if not has_native_lanes(spec) or only_for_single_envs:
        return None
    make = partial(gym.make_vec, spec, autoreset_mode=mode, **kwargs)
    varied = varied_entries(make, kwargs) if vary_scenario else None
    if varied is None:
        return make(num_envs=n_envs)
    envs = make(num_envs=n_envs, scenario_seed=FIRST_TRAINING_SEED)
    if not can_change_scenarios(envs):
        return None
    envs.prepare_episode = LaneScenarios(envs)
    space = envs.single_observation_space
    envs.single_observation_space = replace(Recipe.of(space), varied=varied).attached_to(space)
    return envs


def _lane_maker(source: SpecWithArguments, vary_scenario: bool) -> Callable[[], gym.Env[Any, Any]]:
    """A function that makes one lane of a Gymnasium id as a single env."""
    spec, kwargs = source
    assert isinstance(spec, EnvSpec)
    make = partial(_single_env, spec, **kwargs)
    return partial(lane_env, make, spec.id, varied_entries(make, kwargs) if vary_scenario else None)


def _single_env(spec: EnvSpec, /, **kwargs: Any) -> gym.Env[Any, Any]:
    env = gym.make(spec, **kwargs)
    plan_length(env)
    return env


def _wrapped_lane(make: Callable[[], gym.Env[Any, Any]], action: str | None, price: wrappers.Pricing) -> Any:
    return _wrapped(make(), action, price)


def _wrapped(env: Any, action: str | None, price: wrappers.Pricing) -> Any:
    """A single or vector env under the wrappers that it is trained with.

    Those are the family's. An id whose own wrappers have changed its spaces cannot take them, and gets only the price.
    """
    if action is None and not has_own_spaces(env):
        has_price = "price" in dict(Recipe.of(lane_spaces(env)[0]).wrappers)
        missing = wrappers.price_wrappers(price) if family(env).constraint and not has_price else []
        return wrappers.wrap(env, missing) if missing else env
    env = wrappers.for_rl(env, action, price)
    # Seats with different scenarios get flags that tell them apart, where the policy belongs to those scenarios.
    space = lane_spaces(env)[0]
    recipe = Recipe.of(space)
    is_flat = isinstance(space, gym.spaces.Box) and len(space.shape) == 1
    if len(recipe.signatures) > 1 and is_flat and not recipe.any_scenario:
        return wrappers.wrap(env, "identity", n_agents=len(recipe.signatures))
    return env
