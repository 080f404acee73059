"""Our agents under Stable-Baselines3's `evaluate_policy`."""

from typing import Any

import numpy as np
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv

import rsma_gym
from rsma_agents.core.catalogue import make
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.seeding import lane_seeds


class SB3Policy:
    """Gives an agent the `predict` of a model: `evaluate_policy(policy, policy.env, callback=policy.callback)`.

    `env` is a bare single env or `VecEnv`. Lane i gets its own agent, seeded `seed` + i. The callback is what
    lets it learn, and `policy.env` where it finds the reset info, so both are required.
    """

    def __init__(self, agent: Any, env: Any, seed: int | None = None) -> None:
        if not isinstance(env, VecEnv):
            single = env if is_wrapped(env, Monitor) else Monitor(env)
            env = DummyVecEnv([lambda: single])
            env.seed(seed)
        self.env = env
        known = rsma_gym.problem(env)
        if (env.observation_space, env.action_space) != (known.observation_space, known.action_space):
            raise ValueError("agents play the bare env, not one with RL wrappers; use make_vec_env(..., wrap=False)")
        if isinstance(env.unwrapped, SubprocVecEnv):
            raise ValueError("agents need their envs in this process; use DummyVecEnv or rsma_gym.sb3.make_vec_env")
        simulators = enumerate(env.get_attr("simulator"))
        seats = [rsma_gym.Seat(each, known.horizon, lane=n % len(each.reward)) for n, each in simulators]
        self._agents = [make(agent, *pair) for pair in zip(seats, lane_seeds(seed, env.num_envs), strict=True)]
        self._learned = True

    def predict(
        self, observation: Any, state: Any = None, episode_start: np.ndarray | None = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        starts = np.zeros(len(self._agents), bool) if episode_start is None else episode_start
        if not (self._learned or starts.all()):
            raise ValueError("the agent was not told of its last step; pass callback=policy.callback")
        actions = []
        for lane, agent in enumerate(self._agents):
            obs = copy_lane(observation, lane)
            if starts[lane]:
                agent.reset(obs, self.env.unwrapped.reset_infos[lane])
            actions.append(agent.act(obs))
        self._learned = False
        return np.array(actions), None

    def callback(self, variables: dict[str, Any], _: dict[str, Any]) -> None:
        lane, info = variables["i"], variables["info"]
        obs = info["terminal_observation"] if variables["done"] else copy_lane(variables["new_observations"], lane)
        self._agents[lane].learn(obs, float(variables["reward"]), False, bool(variables["done"]), info)
        self._learned = True
