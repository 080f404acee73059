"""A Gymnasium vector env as a Stable-Baselines3 `VecEnv`."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvObs, VecEnvStepReturn

from rsma_gym.core import InputError, checks
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.recipe import Recipe, episode_entry
from rsma_gym.core.seeding import LARGEST_RUN_SEED, training_seed
from rsma_gym.wrappers import VectorTransformed

_SPACES = ("observation_space", "action_space")


class SB3VecEnv(VecEnv):
    """Adapts a Gymnasium vector env whose autoreset is disabled.

    Each seed, given to `seed` or to a model, has training episodes of its own, none of which is ever scored. With
    `first_seed`, lane i plays the plain seed `first_seed` + seed + i instead. Like SB3's `Monitor` it reports each
    `episode`, with the env's own reward, before any price. A model is saved with its last episodes, so each of those
    tells which env it was played on.
    """

    def __init__(self, envs: gym.vector.VectorEnv, first_seed: int | None = None) -> None:
        if envs.metadata.get("autoreset_mode") is not AutoresetMode.DISABLED:
            raise InputError("the vector env resets itself, which SB3 must do; make it with autoreset_mode='Disabled'")
        self.vector_env = envs
        self._core: Any = envs.unwrapped
        self._first_seed = None if first_seed is None else checks.integer("first_seed", first_seed, 0)
        space = envs.single_observation_space
        if recipe := Recipe.find(space):
            space = replace(recipe, first_seed=self._first_seed).attached_to(space)
        self._returns, self._lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        self._started = time.time()
        super().__init__(envs.num_envs, space, envs.single_action_space)
        self.metadata = envs.metadata

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        """Seed the next reset, and return each lane's seed."""
        seed = int(np.random.default_rng().integers(LARGEST_RUN_SEED)) if seed is None else seed
        first = self._first_seed
        return super().seed(training_seed(seed) if first is None else first + checks.integer("seed", seed, 0))

    def reset(self) -> VecEnvObs:
        """Start new episodes in all lanes."""
        if any(options != self._options[0] for options in self._options):
            raise InputError("the lanes of a native vector env share their reset options; give set_options one dict")
        obs, info = self.vector_env.reset(seed=self._seeds, options=self._options[0])  # type: ignore[arg-type]
        self.reset_infos = _by_lane(info, self.num_envs)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        """Take the actions that `step_wait` will play."""
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        """Play them, and restart the lanes that end."""
        obs, reward, terminated, truncated, info = self.vector_env.step(self._actions)
        done = terminated | truncated
        self._returns += info.get("true_reward", reward)
        self._lengths += 1
        infos = _by_lane(info | {"TimeLimit.truncated": truncated > terminated}, self.num_envs)
        if np.count_nonzero(done):
            last, (obs, reset_info) = obs, self.vector_env.reset(options={"reset_mask": done})
            reset_infos, elapsed = _by_lane(reset_info, self.num_envs), round(time.time() - self._started, 6)
            for lane in np.flatnonzero(done).tolist():
                episode = {"r": float(self._returns[lane]), "l": int(self._lengths[lane]), "t": elapsed}
                episode |= episode_entry(self.observation_space)
                infos[lane] |= {"terminal_observation": copy_lane(last, lane), "episode": episode}
                self.reset_infos[lane] = reset_infos[lane]
            self._returns[done], self._lengths[done] = 0, 0
        return obs, reward.astype(np.float32), done, infos

    def close(self) -> None:
        """Close the env."""
        self.vector_env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        """A picture of each lane."""
        return list(self.vector_env.render())  # type: ignore[arg-type]

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """Each lane's value. Lanes that share one env all get the same, apart from a varied `scenario_seed`."""
        if attr_name == "scenario_seed" and (own := getattr(self._core, "scenario_seeds", None)):
            return [own.get(lane, self._core.scenario_seed) for lane in self._get_indices(indices)]
        owner = self if attr_name in _SPACES else self._owner(attr_name)
        values = [getattr(owner, attr_name)] * self.num_envs if owner else self._core.get_attr(attr_name)
        return [values[lane] for lane in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute for all lanes."""
        self._require_all(indices)
        if owner := self._owner(attr_name):
            setattr(owner, attr_name, value)
        else:
            self._core.set_attr(attr_name, [value] * self.num_envs)

    def env_method(self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any) -> list[Any]:
        """Call a method for all lanes. Those by which a single env reaches its wrappers' attributes work too."""
        if method_name == "get_wrapper_attr":
            return self.get_attr(_attribute(*args, **kwargs)[0], indices)
        if method_name == "has_wrapper_attr":
            return [self.has_attr(_attribute(*args, **kwargs)[0]) for _ in self._get_indices(indices)]
        if method_name == "set_wrapper_attr":
            self.set_attr(*_attribute(*args, **kwargs), indices)
            return [True] * self.num_envs
        self._require_all(indices)
        if owner := self._owner(method_name):
            return [getattr(owner, method_name)(*args, **kwargs)] * self.num_envs
        return list(self._core.call(method_name, *args, **kwargs))

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        """True for `Monitor` too, whose work this class does."""
        wrapped = wrapper_class is Monitor or any(isinstance(layer, wrapper_class) for layer in self.layers())
        return [wrapped for _ in self._get_indices(indices)]

    def layers(self) -> list[Any]:
        """The wrappers, outermost first and each followed by its transforms, and then the env."""
        layers: list[Any] = []
        env: Any = self.vector_env
        while isinstance(env, gym.vector.VectorWrapper):
            layers.append(env)
            if isinstance(env, VectorTransformed):
                layers += reversed(env.chain.transforms)
            env = env.env
        return [*layers, env]

    def _owner(self, name: str) -> Any:
        """The layer with this attribute, or None if it is for lanes that are separate envs to have."""
        fallback = None if hasattr(self._core, "get_attr") else self.vector_env
        return next((layer for layer in self.layers() if hasattr(layer, name)), fallback)

    def _require_all(self, indices: VecEnvIndices) -> None:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise InputError(f"indices={indices} is not allowed, since the lanes share one env; leave it out")


def _attribute(name: str, value: object = None) -> tuple[str, object]:
    """The arguments of Gymnasium's `get_wrapper_attr` and its kin, however they were passed."""
    return name, value


def _by_lane(info: dict[str, Any], n_lanes: int) -> list[dict[str, Any]]:
    """Gymnasium's dict of arrays as SB3's list of dicts. The mask `_key` says which lanes have `key`."""
    keys = [key for key in info if key[0] != "_"]
    blank, everywhere = dict.fromkeys(keys), bytes([True]) * n_lanes
    infos = [blank.copy() for _ in range(n_lanes)]
    for key in keys:
        for lane_info, value in zip(infos, _column(info[key], n_lanes)):  # noqa: B905 (strict costs a tenth of the time)
            lane_info[key] = value
        mask = info.get("_" + key)
        if mask is not None and mask.tobytes() != everywhere:  # several times faster than mask.all()
            for lane in np.flatnonzero(~mask):
                del infos[lane][key]
    return infos


def _column(value: Any, n_lanes: int) -> Any:
    if isinstance(value, dict):
        return _by_lane(value, n_lanes)
    return value.tolist() if value.ndim == 1 else value
