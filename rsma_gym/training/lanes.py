"""From an id to a vector env that is ready to train on."""

import copy
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import pettingzoo
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from rsma_gym import wrappers
from rsma_gym.access import AnyEnv, family, plan_length, problem, simulators
from rsma_gym.core import InputError
from rsma_gym.core.seeding import FIRST_TRAINING_SEED
from rsma_gym.training.agent_lanes import AgentLanes
from rsma_gym.training.scenarios import NewScenarios
from rsma_gym.wrappers.vector import lane_spaces


def has_own_spaces(env: AnyEnv) -> bool:
    """Whether a single or vector env still has its problem's spaces, which the family's wrappers need."""
    known = problem(env)
    return lane_spaces(env) == (known.observation_space, known.action_space)


def bare_lanes(env_id: str, n_envs: int, kwargs: dict[str, Any], vary_scenario: bool) -> VectorEnv:
    """An id's episodes side by side, with autoreset disabled. Of a PettingZoo id, every seat is a lane."""
    parallel, spec = env_id in pettingzoo.parallel_registry, gym.registry.get(env_id)
    native = spec is None or (spec.vector_entry_point is not None and not spec.additional_wrappers)
    if native and not parallel and not vary_scenario:
        return gym.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.DISABLED, **kwargs)
    make = partial(pettingzoo.make, "parallel", env_id, **kwargs) if parallel else partial(_single, env_id, **kwargs)
    varied = {"varied": _varied_parts(make, env_id, kwargs)} if vary_scenario else {}
    envs: VectorEnv
    if parallel:
        envs = AgentLanes(make, n_envs, vary_scenario)
    else:
        lane = partial(NewScenarios, make) if vary_scenario else make
        envs = SyncVectorEnv([lane] * n_envs, autoreset_mode=AutoresetMode.DISABLED)
    # A user's wrapper that replaces the observation space drops its recipe.
    fresh = simulators(envs)[0].observation_space.recipe | {"own_id": env_id}
    space: Any = copy.copy(envs.single_observation_space)
    space.recipe = getattr(space, "recipe", fresh) | varied
    envs.single_observation_space = space
    return envs


def _single(env_id: str, **kwargs: Any) -> gym.Env[Any, Any]:
    env = gym.make(env_id, **kwargs)
    plan_length(env)
    return env


def _varied_parts(make: Callable[..., Any], env_id: str, kwargs: Mapping[str, Any]) -> list[str]:
    """The entries of the problem's signature that the scenario decides."""
    if "scenario_seed" in kwargs:
        raise InputError("vary_scenario draws a scenario_seed for each episode; leave one of the two out")
    if family(make()).scenario is None:
        raise InputError(f"{env_id} has no scenario to vary, since its episodes share nothing; leave vary_scenario out")
    envs = [make(scenario_seed=FIRST_TRAINING_SEED + n) for n in range(2)]
    first, second = (problem(env, getattr(env.unwrapped, "possible_agents", [None])[0]).signature() for env in envs)
    return [name for name in first if first[name] != second[name]]


def for_training(envs: VectorEnv, action: str | None, price: wrappers.Pricing) -> VectorEnv:
    """`envs` under the family's wrappers. An id whose own wrappers have changed its spaces gets only the price."""
    recipe = envs.single_observation_space.recipe  # type: ignore[attr-defined]
    if action is None and not has_own_spaces(envs):
        unpriced = family(envs).constraint and "price" not in dict(recipe["wrappers"])
        return wrappers.priced(envs, price) if unpriced else envs
    envs = wrappers.for_rl(envs, action, price)
    # Seats with different scenarios get flags that tell them apart, where the observation is a plain vector.
    n_scenarios, space = len(recipe["signatures"]), envs.single_observation_space
    if n_scenarios > 1 and isinstance(space, gym.spaces.Box) and len(space.shape) == 1:
        return wrappers.wrap(envs, "identity", n_agents=n_scenarios)
    return envs
