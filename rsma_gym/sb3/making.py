"""From an id to a `VecEnv`."""

import copy
import importlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import gymnasium as gym
import pettingzoo
from gymnasium.vector import AutoresetMode, SyncVectorEnv, VectorEnv

from rsma_gym import wrappers
from rsma_gym.access import AnyEnv, family, problem, simulators
from rsma_gym.core import checks
from rsma_gym.core.seeding import FIRST_TRAINING_SEED
from rsma_gym.sb3.agent_lanes import AgentLanes
from rsma_gym.sb3.scenarios import NewScenarios
from rsma_gym.sb3.vec_env import SB3VecEnv
from rsma_gym.wrappers.vector import lane_spaces


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    env_kwargs: Mapping[str, Any] | None = None,
    *,
    action: str | None = None,
    price: wrappers.Pricing = True,
    wrap: bool = True,
    vary_scenario: bool = False,
    first_seed: int | None = None,
    **kwargs: Any,
) -> SB3VecEnv:
    """A `VecEnv` ready for `PPO("MlpPolicy", venv)`.

    Args:
        env_id: A Gymnasium or PettingZoo id, or `my_module:My-v0`. Of a PettingZoo id, every agent of each of the
            `n_envs` copies is a lane, so that one policy plays them all.
        n_envs: The number of episodes that run side by side.
        seed: Chooses the training episodes. Different seeds share none, and none is an episode that is scored.
        env_kwargs: The env's arguments. Other keywords go to the env too.
        action: As in `wrappers.for_rl`. An id whose own wrappers have changed its spaces gets only the price.
        price: As in `wrappers.for_rl`.
        wrap: False leaves the env bare.
        vary_scenario: Draw a new `scenario_seed` for every episode of every lane. None is a scored one.
        first_seed: If given, lane i plays the plain seed `first_seed` + `seed` + i, as is wanted for scoring.
    """
    module, _, env_id = env_id.rpartition(":")
    if module:
        importlib.import_module(module)
    envs = _lanes(env_id, checks.integer("n_envs", n_envs), {**(env_kwargs or {}), **kwargs}, vary_scenario)
    venv = SB3VecEnv(_for_training(envs, action, price) if wrap else envs, first_seed)
    venv.seed(seed)
    return venv


def has_own_spaces(env: AnyEnv) -> bool:
    """Whether a single or vector env still has its problem's spaces, which the family's wrappers need."""
    known = problem(env)
    return lane_spaces(env) == (known.observation_space, known.action_space)


def _lanes(env_id: str, n_envs: int, kwargs: dict[str, Any], vary_scenario: bool) -> VectorEnv:
    parallel, spec = env_id in pettingzoo.parallel_registry, gym.registry.get(env_id)
    native = spec is None or (spec.vector_entry_point is not None and not spec.additional_wrappers)
    if native and not parallel and not vary_scenario:
        return gym.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.DISABLED, **kwargs)
    make = partial(pettingzoo.make, "parallel", env_id, **kwargs) if parallel else partial(gym.make, env_id, **kwargs)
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


def _varied_parts(make: Callable[..., Any], env_id: str, kwargs: Mapping[str, Any]) -> list[str]:
    """The entries of the problem's signature that the scenario decides."""
    if "scenario_seed" in kwargs:
        raise ValueError("vary_scenario draws a scenario_seed for each episode; leave one of the two out")
    if family(make()).scenario is None:
        raise ValueError(f"{env_id} has no scenario to vary, since its episodes share nothing; leave vary_scenario out")
    envs = [make(scenario_seed=FIRST_TRAINING_SEED + n) for n in range(2)]
    first, second = (problem(env, getattr(env.unwrapped, "possible_agents", [None])[0]).signature() for env in envs)
    return [name for name in first if first[name] != second[name]]


def _for_training(envs: VectorEnv, action: str | None, price: wrappers.Pricing) -> VectorEnv:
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
