"""Stable-Baselines3 with the settings that each family ships."""

from collections.abc import Mapping
from typing import Any

import rsma_gym
from rsma_gym.core import InputError
from rsma_gym.sb3 import PowerMultiplier, make_vec_env  # before SB3 itself: it says what to install

# isort: split
import stable_baselines3 as sb3
from gymnasium import spaces
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import LinearSchedule

from rsma_agents.core.catalogue import suite_named
from rsma_agents.core.suite import Training
from rsma_gym.core import checks
from rsma_gym.core.lazy import load
from rsma_gym.sb3.callbacks import find_price
from rsma_gym.training.lanes import has_own_spaces

ALGORITHMS: dict[str, Any] = {"ppo": sb3.PPO, "sac": sb3.SAC, "dqn": sb3.DQN}
_ACTION_SPACES: dict[str, tuple[type, ...]] = {
    "ppo": (spaces.Box, spaces.Discrete, spaces.MultiDiscrete, spaces.MultiBinary),
    "sac": (spaces.Box,),
    "dqn": (spaces.Discrete,),
}

# For a family that ships none: SB3's own defaults suit one lane and long horizons, and learn slowly on sixteen.
_GENERAL = {
    "ppo": Training(model={"gamma": 0.9, "learning_rate": 1e-3, "n_steps": 128, "batch_size": 256, "n_epochs": 5})
}
_LANES_PER_COPY = 4  # roughly, for a PettingZoo id, whose every seat is a lane


def build(
    env_id: str, algo: str, env_kwargs: Mapping[str, Any], seed: int, vary_scenario: bool = False
) -> tuple[BaseAlgorithm, list[BaseCallback]]:
    """An untrained model with the shipped settings, and the callbacks that its `learn` needs."""
    algo = checks.choice("algo", algo.lower(), ALGORITHMS)
    bare = make_vec_env(env_id, 1, env_kwargs=env_kwargs, wrap=False, vary_scenario=vary_scenario)
    family = rsma_gym.family(bare).name
    settings = shipped_settings(family, algo, vary_scenario)
    wrapping, policy = dict(settings.wrapping), settings.policy
    if not has_own_spaces(bare):  # the id's own wrappers take the place of the family's
        wrapping.pop("action", None)
        policy = None
    elif vary_scenario and (parts := bare.observation_space.recipe["varied"]):  # type: ignore[attr-defined]
        _require_varied(family, algo, parts)
    n_envs = settings.n_envs if bare.num_envs == 1 else max(settings.n_envs // _LANES_PER_COPY, 1)
    venv = make_vec_env(env_id, n_envs, seed, env_kwargs, vary_scenario=vary_scenario, **wrapping)
    venv.observation_space.recipe["raw_observations"] = True  # type: ignore[attr-defined]
    if policy is None:
        policy = "MultiInputPolicy" if isinstance(venv.observation_space, spaces.Dict) else "MlpPolicy"
    _require_actions(algo, venv.action_space)
    arguments = dict(settings.model)
    if settings.anneal:
        arguments["learning_rate"] = LinearSchedule(arguments["learning_rate"], end=0, end_fraction=1)
    model = ALGORITHMS[algo](load(policy) if ":" in policy else policy, venv, seed=seed, device="cpu", **arguments)
    return model, [PowerMultiplier(settings.multiplier_rate)] if find_price(venv) else []


def shipped_settings(family: str, algo: str, vary_scenario: bool = False) -> Training:
    """A family's settings for one algorithm."""
    shipped = suite_named(family).training or _GENERAL
    if algo not in shipped:
        raise InputError(f"the {family} envs have no settings for {algo}; use --algo {' or '.join(shipped)}")
    return (vary_scenario and shipped[algo].varied) or shipped[algo]


def _require_varied(family: str, algo: str, parts: list[str]) -> None:
    able = [name for name, settings in suite_named(family).training.items() if settings.varied]
    if algo not in able:
        remedy = f"use --algo {' or '.join(able)}" if able else "give the family's Training its `varied` settings"
        raise InputError(
            f"{algo}'s policy belongs to one {' and '.join(parts)}, which --vary-scenario changes; {remedy}"
        )


def _require_actions(algo: str, space: spaces.Space[Any]) -> None:
    if not isinstance(space, _ACTION_SPACES[algo]):
        raise InputError(f"{algo} cannot learn the actions {space}; use another --algo, or a wrapper that changes them")
