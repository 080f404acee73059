"""A transform around a vector env."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from rsma_gym.access import Seat, problem
from rsma_gym.core import InputError
from rsma_gym.core.arrays import copy_batch, copy_lane
from rsma_gym.core.problem import Problem
from rsma_gym.core.seeding import lane_seeds, masked_lanes
from rsma_gym.core.transform import Info, Spaces
from rsma_gym.wrappers.infos import interim_info, overlay, withheld_keys, without
from rsma_gym.wrappers.lookup import make_transform

_FINAL_KEYS = frozenset({"final_obs", "_final_obs", "final_info", "_final_info"})


def lane_problems(env: VectorEnv) -> list[Problem]:
    """Each lane's problem. They may differ where the lanes are separate envs."""
    first, core = problem(env), env.unwrapped
    if not hasattr(core, "get_attr"):
        return [first] * env.num_envs
    return [problem(Seat(simulator, first.horizon)) for simulator in core.get_attr("simulator")]


def lane_spaces(env: Any) -> Spaces:
    """The observation and action space of one lane of a single or vector env."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


class VectorTransformed(VectorWrapper):
    """A vector env under the wrapper `name`. A step's info gains `true_reward`, the env's own."""

    def __init__(self, env: VectorEnv, name: str, **kwargs: Any) -> None:
        super().__init__(env)
        self.transform = make_transform(name, kwargs, partial(lane_problems, env), lane_spaces(env))
        self.autoreset_mode = env.metadata.get("autoreset_mode")  # TorchRL reads it from the outermost env
        self._resets_next_step = self.autoreset_mode is AutoresetMode.NEXT_STEP
        if self._resets_next_step and self.transform.defines("interim_observation"):
            raise InputError(
                f"the wrapper {name} takes several steps for one of the env's, which under NEXT_STEP a reset would "
                "use up; use autoreset_mode='SameStep'"
            )
        self.single_observation_space = self.transform.observation_space
        self.single_action_space = self.transform.action_space
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.action_space = batch_space(self.single_action_space, env.num_envs)
        self._withheld = withheld_keys(self.transform.problem)
        self._all_lanes, self._everywhere = np.arange(env.num_envs), np.ones(env.num_envs, bool)
        self._shown: Info = {}

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new episodes, in all lanes or in those of `options["reset_mask"]`."""
        mask, transform = (options or {}).get("reset_mask"), self.transform
        lanes, seeds = masked_lanes(mask, self.num_envs), lane_seeds(seed, self.num_envs)
        transform.reset(lanes, [seeds[lane] for lane in lanes])
        obs, info = self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]
        if getattr(self.unwrapped, "uniform_info", False):
            _keep_true_reward(info, np.zeros(self.num_envs), np.isin(self._all_lanes, lanes))
        transform.playing = np.union1d(transform.playing, lanes)
        shown = without(self._withheld, info)
        # Lanes that play on are not in this info, so they keep that of their last step.
        self._shown = shown if len(lanes) == self.num_envs else overlay(self._shown, shown, np.asarray(mask))
        transform.start(lanes, obs, self._shown)
        return transform.observation(obs, self._shown), info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action in each lane."""
        transform = self.transform
        actions = transform.action(actions)
        if actions is None:
            n_lanes, running = self.num_envs, np.zeros(self.num_envs, bool)
            return transform.interim_observation(), np.zeros(n_lanes), running, running.copy(), interim_info(n_lanes)
        obs, reward, terminated, truncated, info = self.env.step(actions)
        if "final_obs" in info:
            reward = self._end_within_step(obs, reward, info)
            return transform.observation(obs, self._shown), reward, terminated, truncated, info
        _keep_true_reward(info, reward, self._everywhere)
        self._shown = shown = without(self._withheld, info)
        reward = transform.reward(reward, shown)
        if len(transform.playing):
            transform.update(transform.playing, obs, shown)
        if self._resets_next_step:
            if len(transform.playing) < len(self._all_lanes):
                self._restart(np.setdiff1d(self._all_lanes, transform.playing), obs)
            transform.playing = self._all_lanes[~(terminated | truncated)]
        return transform.observation(obs, shown), reward, terminated, truncated, info

    def _end_within_step(self, obs: Any, reward: np.ndarray, info: dict[str, Any]) -> np.ndarray:
        """Under SAME_STEP, `obs` and `info` already belong to the next episode in the lanes that ended."""
        final, ended = info["final_obs"], info["_final_obs"]
        lanes, last = np.flatnonzero(ended), copy_batch(obs)
        for lane in lanes.tolist():
            for key, part in last.items() if isinstance(last, dict) else [(..., last)]:
                part[lane] = final[lane][key]
        _keep_true_reward(info, reward, self._everywhere)
        _keep_true_reward(info["final_info"], reward * ended, ended)
        running = {"true_reward": np.where(ended, 0, info["true_reward"]), "_true_reward": ~ended}
        self._shown = without(self._withheld | _FINAL_KEYS, info | running)
        played = overlay(self._shown, without(self._withheld, info["final_info"]), ended)
        reward = self.transform.reward(reward, played)
        self.transform.update(self._all_lanes, last, played)
        last = self.transform.observation(last, played)
        for lane in lanes.tolist():
            final[lane] = copy_lane(last, lane)
        self._restart(lanes, obs)
        return reward

    def _restart(self, lanes: np.ndarray, obs: Any) -> None:
        self.transform.reset(lanes, [None] * len(lanes))
        self.transform.start(lanes, obs, self._shown)


def _keep_true_reward(info: dict[str, Any], reward: np.ndarray, mask: np.ndarray) -> None:
    if "true_reward" not in info:
        info["true_reward"] = reward.copy()
        info["_true_reward"] = mask.copy()
