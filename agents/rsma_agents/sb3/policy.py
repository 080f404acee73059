"""Our agents under Stable-Baselines3's `evaluate_policy`."""

from typing import Any

import gymnasium as gym
import numpy as np
from stable_baselines3.common.env_util import is_wrapped
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecEnv, unwrap_vec_normalize

import rsma_gym
from rsma_agents.core.catalogue import AgentSpec, make
from rsma_gym.core import InputError
from rsma_gym.core.arrays import copy_lane
from rsma_gym.core.recipe import Recipe
from rsma_gym.core.seeding import lane_seeds
from rsma_gym.training.agent_lanes import AgentLanes
from rsma_gym.training.lanes import has_own_spaces
from rsma_gym.wrappers.infos import withheld_keys

# What SB3 adds to an env's info.
_SB3_KEYS = frozenset({"TimeLimit.truncated", "terminal_observation", "episode"})


class SB3Policy:
    """Gives an agent the `predict` of a model: `evaluate_policy(policy, policy.env, callback=policy.callback)`.

    `env` is a bare single env or `VecEnv`. Lane i gets its own agent, seeded `seed` + i, and of a PettingZoo id its own
    seat. The callback is what lets it learn, and `policy.env` where it finds the reset info, so both are required.
    """

    def __init__(self, agent: AgentSpec, env: gym.Env[Any, Any] | VecEnv, seed: int | None = None) -> None:
        if not isinstance(env, VecEnv):
            single = env if is_wrapped(env, Monitor) else Monitor(env)
            env = DummyVecEnv([lambda: single])
            env.seed(seed)
        self.env = env
        if not has_own_spaces(env) or unwrap_vec_normalize(env):
            raise InputError("agents play the bare env, not one with RL wrappers; use make_vec_env(..., wrap=False)")
        if isinstance(env.unwrapped, SubprocVecEnv):
            raise InputError("agents need their envs in this process; use DummyVecEnv or rsma_gym.sb3.make_vec_env")
        if (recipe := Recipe.find(env.observation_space)) and recipe.varied is not None:
            raise InputError("an agent is built for one scenario; use rsma_agents.evaluate(..., vary_scenario=True)")
        seats = _seats(env)
        self._n_seats = seats[0].n_players
        self._agents = [make(agent, *pair) for pair in zip(seats, lane_seeds(seed, env.num_envs), strict=True)]
        self._hidden = withheld_keys(rsma_gym.problem(env)) | _SB3_KEYS
        self._learned = True

    def predict(
        self, observation: Any, state: Any = None, episode_start: np.ndarray | None = None, deterministic: bool = True
    ) -> tuple[np.ndarray, None]:
        """Each lane's next action."""
        starts = np.zeros(len(self._agents), bool) if episode_start is None else episode_start
        if not (self._learned or starts.all()):
            raise InputError("the agent was not told of its last step; pass callback=policy.callback")
        actions = []
        for lane, agent in enumerate(self._agents):
            obs = copy_lane(observation, lane)
            if starts[lane]:
                agent.reset(obs, self._visible(self.env.unwrapped.reset_infos[lane]))
            actions.append(agent.act(obs))
        self._learned = False
        return np.array(actions), None

    def callback(self, variables: dict[str, Any], _: dict[str, Any]) -> None:
        """Tell one lane's agent of its last step."""
        lane, info, done = variables["i"], variables["info"], bool(variables["done"])
        obs = info["terminal_observation"] if done else copy_lane(variables["new_observations"], lane)
        truncated = done and bool(info["TimeLimit.truncated"])
        if self._n_seats > 1 and variables["n_eval_episodes"] % self._n_seats:
            raise InputError(
                f"n_eval_episodes={variables['n_eval_episodes']} would leave some seats untold of their steps, which "
                f"changes what the others earn; give a multiple of the {self._n_seats} seats"
            )
        self._agents[lane].learn(
            obs, float(variables["reward"]), done and not truncated, truncated, self._visible(info)
        )
        self._learned = True

    def _visible(self, info: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in info.items() if key not in self._hidden}


def _seats(env: VecEnv) -> list[rsma_gym.Seat]:
    core = getattr(env.unwrapped, "vector_env", env).unwrapped
    if isinstance(core, AgentLanes):
        return core.seats()
    horizon = rsma_gym.problem(env).horizon
    return [rsma_gym.Seat(each, horizon, lane=n % each.n_lanes) for n, each in enumerate(env.get_attr("simulator"))]
