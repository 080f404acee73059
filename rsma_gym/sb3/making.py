"""From an id to a `VecEnv`."""

from collections.abc import Mapping
from typing import Any

from rsma_gym import wrappers
from rsma_gym.core import InputError, checks
from rsma_gym.sb3.vec_env import SB3VecEnv
from rsma_gym.training import twins
from rsma_gym.training.lanes import find_spec, training_envs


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
        vary_scenario: Draw a new `scenario_seed` for every episode of every lane. None is a scored one. In a
            family that has no scenario, it changes nothing.
        first_seed: If given, lane i plays the plain seed `first_seed` + `seed` + i, as is wanted for scoring.
    """
    spec, arguments = find_spec(env_id), {**(env_kwargs or {}), **kwargs}
    vary_scenario = checks.flag("vary_scenario", arguments.pop("vary_scenario", vary_scenario))  # a twin's argument
    if bare_id := spec.kwargs.get("twin_of"):
        if (action, price, wrap) != (None, True, True):
            raise InputError(f"{env_id} has its wrappers already; name {bare_id} to choose action, price or wrap")
        envs = training_envs([(find_spec(bare_id), arguments)], n_envs, wrap=False, vary_scenario=vary_scenario)
        envs = wrappers.wrap(envs, twins.twin_wrappers(envs))
    else:
        sources = [(spec, arguments)]
        envs = training_envs(sources, n_envs, action=action, price=price, wrap=wrap, vary_scenario=vary_scenario)
    venv = SB3VecEnv(envs, first_seed)
    venv.seed(seed)
    return venv
