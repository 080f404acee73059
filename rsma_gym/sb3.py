"""The native vector envs as Stable-Baselines3 `VecEnv`s."""

import time
from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode

try:
    from stable_baselines3.common.callbacks import BaseCallback
    from stable_baselines3.common.monitor import Monitor
    from stable_baselines3.common.vec_env import VecEnv
except ModuleNotFoundError as error:
    raise ImportError(
        "this needs Stable-Baselines3; in the rsma-gym folder, run: pip install '.[sb3]'", name=error.name
    ) from error

from rsma_gym import wrappers
from rsma_gym.core import checks
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.common_transforms import Price
from rsma_gym.registry import parallel_family

FIRST_TRAINING_SEED = 1_000_000


def make_vec_env(
    env_id: str,
    n_envs: int = 1,
    seed: int | None = None,
    env_kwargs: dict[str, Any] | None = None,
    *,
    action: str | None = None,
    price: bool | dict[str, Any] = True,
    wrap: bool = True,
    first_seed: int = FIRST_TRAINING_SEED,
    **kwargs: Any,
) -> "SB3VecEnv":
    """A `VecEnv` ready for `PPO("MlpPolicy", venv)`. Other keywords go to the env, as `env_kwargs` do.

    `action` and `price` are those of `wrappers.for_rl`; `wrap=False` leaves the env bare. For a PettingZoo id
    every agent of each of the `n_envs` copies is a lane, so that one policy plays them all.
    """
    env_kwargs = (env_kwargs or {}) | kwargs
    if parallel_family(env_id):
        from rsma_gym.core.agent_lanes import AgentLanes

        envs: Any = AgentLanes(env_id, n_envs, **env_kwargs)
        n_scenarios = len(envs.single_observation_space.recipe["signatures"])
    else:
        envs, n_scenarios = gym.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.DISABLED, **env_kwargs), 1
    if wrap:
        envs = wrappers.for_rl(envs, action, price)
        envs = wrappers.wrap(envs, "identity", n_agents=n_scenarios) if n_scenarios > 1 else envs
    venv = SB3VecEnv(envs, first_seed)
    venv.seed(seed)
    return venv


class SB3VecEnv(VecEnv):
    """Adapts a Gymnasium vector env whose autoreset is disabled.

    Seeded s, by `seed` or by a model, lane i plays seed `first_seed` + s + i, so that training never meets
    the episodes it is scored on. Like SB3's `Monitor` it reports each `episode`, with the env's own reward,
    before any price.
    """

    def __init__(self, envs: gym.vector.VectorEnv[Any, Any, Any], first_seed: int = FIRST_TRAINING_SEED) -> None:
        if envs.metadata.get("autoreset_mode") is not AutoresetMode.DISABLED:
            raise ValueError("the vector env resets itself, which SB3 must do; make it with autoreset_mode='Disabled'")
        self.vector_env = envs
        self._first_seed = checks.integer("first_seed", first_seed, 0)
        self._returns, self._lengths = np.zeros(envs.num_envs), np.zeros(envs.num_envs, int)
        self._started = time.time()
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = envs.metadata

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        return super().seed(None if seed is None else self._first_seed + checks.integer("seed", seed, 0))

    def reset(self) -> Any:
        if any(options != self._options[0] for options in self._options):
            raise ValueError("the lanes of a native vector env share their reset options; give set_options one dict")
        obs, info = self.vector_env.reset(seed=self._seeds, options=self._options[0])  # type: ignore[arg-type]
        self.reset_infos = _by_lane(info, self.num_envs)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        return obs

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[Any, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        obs, reward, terminated, truncated, info = self.vector_env.step(self._actions)
        done = terminated | truncated
        self._returns += info.get("true_reward", reward)
        self._lengths += 1
        infos = _by_lane(info | {"TimeLimit.truncated": truncated & ~terminated}, self.num_envs)
        if done.any():
            last, (obs, reset_info) = obs, self.vector_env.reset(options={"reset_mask": done})
            reset_infos, elapsed = _by_lane(reset_info, self.num_envs), round(time.time() - self._started, 6)
            for lane in np.flatnonzero(done).tolist():
                episode = {"r": float(self._returns[lane]), "l": int(self._lengths[lane]), "t": elapsed}
                infos[lane] |= {"terminal_observation": copy_lane(last, lane), "episode": episode}
                self.reset_infos[lane] = reset_infos[lane]
            self._returns[done], self._lengths[done] = 0, 0
        return obs, reward.astype(np.float32), done, infos

    def close(self) -> None:
        self.vector_env.close()

    def get_images(self) -> Sequence[np.ndarray | None]:
        return list(self.vector_env.render())  # type: ignore[arg-type]

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        """The lanes share one env, so each gets the same value."""
        return [getattr(self._owner(attr_name), attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        self._require_all(indices)
        setattr(self._owner(attr_name), attr_name, value)

    def env_method(self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any) -> list[Any]:
        self._require_all(indices)
        return [getattr(self._owner(method_name), method_name)(*args, **kwargs)] * self.num_envs

    def env_is_wrapped(self, wrapper_class: type[Any], indices: Any = None) -> list[bool]:
        wrapped = wrapper_class is Monitor or any(isinstance(layer, wrapper_class) for layer in self.layers())
        return [wrapped for _ in self._get_indices(indices)]

    def layers(self) -> list[Any]:
        """The wrappers, each followed by its transform, and then the env."""
        layers: list[Any] = []
        env: Any = self.vector_env
        while isinstance(env, gym.vector.VectorWrapper):
            layers += [env, getattr(env, "transform", None)]
            env = env.env
        return [*layers, env]

    def _owner(self, name: str) -> Any:
        return next((layer for layer in self.layers() if hasattr(layer, name)), self.vector_env)

    def _require_all(self, indices: Any) -> None:
        if sorted(self._get_indices(indices)) != list(range(self.num_envs)):
            raise ValueError(f"indices={indices} is not allowed, since the lanes share one env; leave it out")


def _by_lane(info: dict[str, Any], n_lanes: int) -> list[dict[str, Any]]:
    keys = [key for key in info if not key.startswith("_")]
    columns = [info[key].tolist() if info[key].ndim == 1 else info[key] for key in keys]
    return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)] or [{} for _ in range(n_lanes)]


class PowerMultiplier(BaseCallback):
    """Learns the price of power by dual ascent, for a precoding env from `make_vec_env`.

    Every `period` slots of all lanes together, the multiplier moves by `rate` times the relative overspend.
    """

    def __init__(self, rate: float = 0.02, period: int = 1024) -> None:
        super().__init__()
        self._rate, self._period = checks.positive("rate", rate), checks.integer("period", period)
        self._powers: list[float] = []

    def _init_callback(self) -> None:
        layers: list[Any] = getattr(self.training_env.unwrapped, "layers", list)()
        prices = [layer for layer in layers if isinstance(layer, Price)]
        if not prices:
            raise ValueError("PowerMultiplier finds no price wrapper; use make_vec_env on a precoding env")
        self.price = prices[0]

    def _on_step(self) -> bool:
        key = self.price.constraint.key
        self._powers += [info[key] for info in self.locals["infos"] if key in info]
        if len(self._powers) >= self._period:
            overspend = float(np.mean(self._powers)) / self.price.budget - 1
            self.price.multiplier = max(self.price.multiplier + self._rate * overspend, 0.0)
            self._powers.clear()
        return True
