"""A chain of transforms around a vector env."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space

from rsma_gym.access import Seat, limited, problem, simulators
from rsma_gym.core import InputError
from rsma_gym.core.arrays import copy_batch, copy_lane
from rsma_gym.core.problem import Problem
from rsma_gym.core.seeding import lane_seeds, masked_lanes
from rsma_gym.core.transform import Info, Spaces
from rsma_gym.wrappers.chain import Chain, Interim
from rsma_gym.wrappers.infos import interim_info, overlay, without
from rsma_gym.wrappers.lookup import WrapperNames, named_wrappers

_FINAL_KEYS = frozenset({"final_obs", "_final_obs", "final_info", "_final_info"})


def lane_problems(env: VectorEnv) -> list[Problem]:
    """Each lane's problem. Lanes that share a scenario in one simulator get the same object."""
    first, core = problem(env), env.unwrapped
    if not hasattr(core, "get_attr"):
        (simulator,) = simulators(env)
        problems = map(simulator.lane_problem, range(env.num_envs))
        return [first if each is simulator.problem else limited(each, first.horizon) for each in problems]
    return [problem(Seat(simulator, first.horizon)) for simulator in core.get_attr("simulator")]


def lane_spaces(env: Any) -> Spaces:
    """The observation and action space of one lane of a single or vector env."""
    if isinstance(env, VectorEnv):
        return env.single_observation_space, env.single_action_space
    return env.observation_space, env.action_space


class VectorTransformed(VectorWrapper):
    """A vector env under one or more RL wrappers, which are named as for `Transformed`.

    A step's info gains `true_reward`, the env's own.
    """

    def __init__(self, env: VectorEnv, name: WrapperNames, **kwargs: Any) -> None:
        super().__init__(env)
        self.chain = chain = Chain(named_wrappers(name, kwargs), partial(lane_problems, env), lane_spaces(env))
        self.autoreset_mode = env.metadata.get("autoreset_mode")  # TorchRL reads it from the outermost env
        self._resets_next_step = self.autoreset_mode is AutoresetMode.NEXT_STEP
        for wrapper, transform in zip(chain.wrappers, chain.transforms, strict=True):
            if self._resets_next_step and transform.defines("interim_observation"):
                raise InputError(
                    f"the wrapper {wrapper.name} takes several steps for one of the env's, which under NEXT_STEP a "
                    "reset would use up; use autoreset_mode='SameStep'"
                )
        self.single_observation_space, self.single_action_space = chain.spaces
        self.observation_space = batch_space(self.single_observation_space, env.num_envs)
        self.action_space = batch_space(self.single_action_space, env.num_envs)
        self._all_lanes, self._everywhere = np.arange(env.num_envs), np.ones(env.num_envs, bool)
        self._shown: Info = {}  # the info that the transforms were last shown

    def reset(
        self, *, seed: int | Sequence[int | None] | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Start new episodes, in all lanes or in those of `options["reset_mask"]`."""
        mask, chain = (options or {}).get("reset_mask"), self.chain
        lanes, seeds = masked_lanes(mask, self.num_envs), lane_seeds(seed, self.num_envs)
        chain.reset(lanes, [seeds[lane] for lane in lanes])
        obs, info = self.env.reset(seed=seed, options=options)  # type: ignore[arg-type]
        if getattr(self.unwrapped, "uniform_info", False):
            _keep_true_reward(info, np.zeros(self.num_envs), np.isin(self._all_lanes, lanes))
        chain.set_playing(np.union1d(chain.playing, lanes))
        shown = without(chain.withheld, info)
        # Lanes that play on are not in this info, so they keep that of their last step.
        self._shown = shown if len(lanes) == self.num_envs else overlay(self._shown, shown, np.asarray(mask))
        return chain.start(lanes, obs, self._shown), info

    def step(self, actions: Any) -> tuple[Any, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        """Play one action in each lane."""
        chain = self.chain
        actions = chain.action(actions)
        if isinstance(actions, Interim):
            nowhere = ~self._everywhere
            return actions.obs, actions.reward, nowhere, nowhere.copy(), interim_info(self.num_envs)
        obs, reward, terminated, truncated, info = self.env.step(actions)
        _keep_true_reward(info, reward, self._everywhere)
        if "final_obs" in info:
            obs, reward = self._end_within_step(obs, reward, info)
            return obs, reward, terminated, truncated, info

        self._shown = shown = without(chain.withheld, info)
        any_restarted = len(chain.playing) < len(self._all_lanes)
        if any_restarted:
            obs, reward = chain.step_and_start(np.setdiff1d(self._all_lanes, chain.playing), obs, reward, shown)
        else:
            obs, reward = chain.step(obs, reward, shown)
        if self._resets_next_step:
            ended = terminated | truncated
            if any_restarted or np.count_nonzero(ended):
                chain.set_playing(self._all_lanes[~ended])
        return obs, reward, terminated, truncated, info

    def _end_within_step(self, obs: Any, reward: np.ndarray, info: dict[str, Any]) -> tuple[Any, np.ndarray]:
        """Transform a step in which some lanes ended under SAME_STEP, and their `final_obs` in `info` too.

        In those lanes `obs` and `info` already belong to the next episode. So the transforms are first shown the step
        as it was played, and then the start of the new episodes.
        """
        chain, final_obs, ended = self.chain, info["final_obs"], info["_final_obs"]
        lanes = np.flatnonzero(ended)
        _keep_true_reward(info["final_info"], reward * ended, ended)
        running = {"true_reward": np.where(ended, 0, info["true_reward"]), "_true_reward": ~ended}
        self._shown = without(chain.withheld | _FINAL_KEYS, info | running)

        played_info = overlay(self._shown, without(chain.withheld, info["final_info"]), ended)
        played_obs, reward = chain.step(_with_final(obs, final_obs, lanes), reward, played_info)
        for lane in lanes.tolist():
            final_obs[lane] = copy_lane(played_obs, lane)

        chain.reset(lanes, [None] * len(lanes))
        return chain.start(lanes, obs, self._shown), reward


def _with_final(obs: Any, final_obs: np.ndarray, lanes: np.ndarray) -> Any:
    """A copy of a batch of observations, in which `lanes` have the last one of the episode that ended."""
    batch = copy_batch(obs)
    for lane in lanes.tolist():
        if isinstance(batch, dict):
            for key, part in batch.items():
                part[lane] = final_obs[lane][key]
        else:
            batch[lane] = final_obs[lane]
    return batch


def _keep_true_reward(info: dict[str, Any], reward: np.ndarray, mask: np.ndarray) -> None:
    """Put the reward into `info` for the lanes of `mask`, unless a wrapper beneath has put the env's own there."""
    if "true_reward" not in info:
        info["true_reward"] = reward.copy()
        info["_true_reward"] = mask.copy()
