"""The RL wrappers: one shell for single envs and one for vector envs, around any batch transform."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from rsma_gym.access import family, problem
from rsma_gym.core import checks
from rsma_gym.core.arrays import copy_batch, copy_lane, with_lane_axis
from rsma_gym.core.common_transforms import Price, SeatFlags
from rsma_gym.core.family import Family
from rsma_gym.core.lazy import load
from rsma_gym.core.seeding import lane_seeds, masked_lanes
from rsma_gym.core.simulator import ONLY_LANE
from rsma_gym.core.transform import Transform
from rsma_gym.registry import FAMILIES, family_named


def wrap(env: Any, name: str, **kwargs: Any) -> Any:
    """`env`, single or vector, under the transform of that name."""
    return (VectorTransformed if isinstance(env, VectorEnv) else Transformed)(env, name, **kwargs)


def for_rl(env: Any, action: str | None = None, price: bool | dict[str, Any] = True) -> Any:
    """`env`, single or vector, ready for an RL library.

    `action` is one of the family's `rl_actions`, by default the first. Where the family has a budget, `price` is
    False or the arguments of that wrapper.
    """
    actions = family(env).rl_actions
    default = next(iter(actions.values()), ())
    for name in default if action is None else actions[checks.choice("action", action, actions)]:
        if name != "price":
            env = wrap(env, name)
        elif price is not False:
            env = wrap(env, name, **(price if isinstance(price, dict) else {}))
    return env


def make_transform(name: str, kwargs: dict[str, Any], known: Any, spaces: tuple[Any, Any], n_lanes: int) -> Transform:
    """The transform, with itself added to the recipe that its observation space carries."""
    target = _find(name, family_named(known.kind))
    checks.keywords(target, kwargs, f"the wrapper {name}", reserved=["problem", "spaces", "n_lanes", "constraint"])
    transform = target(known, spaces, n_lanes, **kwargs)
    transform.observation_space = copy.copy(transform.observation_space)
    if recipe := getattr(spaces[0], "recipe", None):
        transform.observation_space.recipe = recipe | {"wrappers": [*recipe["wrappers"], [name, kwargs]]}
    return transform


def _find(name: str, owner: Family) -> Callable[..., Transform]:
    offered = _offered(owner)
    if name not in offered and (others := [each.name for each in FAMILIES.values() if name in _offered(each)]):
        raise ValueError(f"the wrapper {name} is for {' and '.join(others)} envs, but this is a {owner.name} env")
    return load(offered[checks.choice("the wrapper", name, offered)])


def _offered(owner: Family) -> dict[str, Any]:
    """Saved models name their wrappers, so what a name does must never change."""
    priced = {"price": partial(Price, constraint=owner.constraint)} if owner.constraint else {}
    return {**owner.wrappers, **priced, "identity": SeatFlags}


class Transformed(gym.Wrapper[Any, Any, Any, Any], gym.utils.RecordConstructorArgs):
    """A single env under a transform. A step's info gains `true_reward`, the env's own."""

    def __init__(self, env: gym.Env[Any, Any], name: str, **kwargs: Any) -> None:
        gym.utils.RecordConstructorArgs.__init__(self, name=name, **kwargs)
        gym.Wrapper.__init__(self, env)
        self.transform = make_transform(name, kwargs, problem(env), (env.observation_space, env.action_space), 1)
        self.observation_space, self.action_space = self.transform.observation_space, self.transform.action_space

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        obs, info = self.env.reset(seed=seed, options=options)
        self.transform.reset(ONLY_LANE, [seed])
        return self._observation(obs, info), info

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        actions = self.transform.action(with_lane_axis(action))
        if actions is None:
            return copy_lane(self.transform.interim_observation(), 0), 0.0, False, False, {"true_reward": 0.0}
        obs, reward, terminated, truncated, info = self.env.step(actions[0])
        info.setdefault("true_reward", reward)
        reward = self.transform.reward(np.array([reward]), info).item()
        return self._observation(obs, info), reward, terminated, truncated, info

    def _observation(self, obs: Any, info: dict[str, Any]) -> Any:
        return copy_lane(self.transform.observation(with_lane_axis(obs), info), 0)


class VectorTransformed(VectorWrapper[Any, Any, Any, Any, Any]):
    """A vector env under a transform. A step's info gains `true_reward`, the env's own."""

    def __init__(self, env: VectorEnv[Any, Any, Any], name: str, **kwargs: Any) -> None:
        super().__init__(env)
        self._resets_next_step = env.metadata.get("autoreset_mode") is AutoresetMode.NEXT_STEP
        if name == "picks" and self._resets_next_step:
            raise ValueError("under NEXT_STEP a reset would take a whole slot's picks; use autoreset_mode='SameStep'")
        spaces = env.single_observation_space, env.single_action_space
        self.transform = make_transform(name, kwargs, problem(env), spaces, env.num_envs)
        self.single_observation_space = self.transform.observation_space
        self.single_action_space = self.transform.action_space
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.action_space = batch_space(self.single_action_space, env.num_envs)
        self._info: dict[str, Any] = {}

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        mask = (options or {}).get("reset_mask")
        lanes, seeds = masked_lanes(mask, self.num_envs), lane_seeds(seed, self.num_envs)
        self.transform.reset(lanes, [seeds[lane] for lane in lanes])
        obs, info = self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]
        self.transform.playing = np.union1d(self.transform.playing, lanes)
        # Lanes that play on are not in this info, so they keep that of their last step.
        self._info = info if len(lanes) == self.num_envs else _overlay(self._info, info, np.asarray(mask))
        return self.transform.observation(obs, self._info), info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        actions = self.transform.action(actions)
        if actions is None:
            nothing, running = np.zeros(self.num_envs), np.zeros(self.num_envs, bool)
            info = {"true_reward": nothing.copy(), "_true_reward": ~running}
            return self.transform.interim_observation(), nothing, running, running.copy(), info
        obs, reward, terminated, truncated, info = self.env.step(actions)
        if "true_reward" not in info:
            info |= {"true_reward": reward.copy(), "_true_reward": np.ones(self.num_envs, bool)}
        self._info = info
        if self._resets_next_step:
            self.transform.playing = np.flatnonzero(~(terminated | truncated))
        final: Any = info.get("final_info")
        played = _overlay(info, final, info["_final_info"]) if final else info
        reward = self.transform.reward(reward, played)
        if "final_obs" in info:
            self._transform_final(obs, info["final_obs"], np.flatnonzero(info["_final_obs"]), played)
        return self.transform.observation(obs, info), reward, terminated, truncated, info

    def _transform_final(self, obs: Any, final: np.ndarray, lanes: np.ndarray, info: dict[str, Any]) -> None:
        last = copy_batch(obs)
        for lane in lanes:
            for key, part in last.items() if isinstance(last, dict) else [(..., last)]:
                part[lane] = final[lane][key]
        last = self.transform.observation(last, info)
        for lane in lanes:
            final[lane] = copy_lane(last, lane)


def _overlay(info: dict[str, Any], other: dict[str, Any], mask: np.ndarray) -> dict[str, Any]:
    """The per-lane scalars of `info`, with those of `other` in the lanes of `mask`."""
    scalars = {key: value for key, value in other.items() if np.ndim(value) == 1}
    return info | {key: np.where(mask, value, info.get(key, False)) for key, value in scalars.items()}
