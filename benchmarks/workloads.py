"""The work to time, as the builders that timing.py describes. Resets are included."""

import itertools
import time

import gymnasium as gym
import numpy as np
import pettingzoo

import rsma_agents
import rsma_gym

N_ACTIONS = 61
SHORT = {"max_episode_steps": 100}

# Each family's arguments at a small, the default and a large size.
SIZES = {
    "precoding": [
        {"n_antennas": 8, "n_users": 2, "n_precoders": 50},
        {},
        {"n_antennas": 200, "n_users": 10, "n_precoders": 3000},
    ],
    "beamforming": [{"n_antennas": 2, "n_users": 2}, {}, {"n_antennas": 32, "n_users": 8}],
    "scheduling": [
        {"n_antennas": 2, "n_users": 2} | SHORT,
        SHORT,
        {"n_antennas": 32, "n_users": 24} | SHORT,
    ],
    "surface": [{"n_antennas": 2, "n_users": 2, "n_elements": 16}, {}, {"n_antennas": 16, "n_elements": 400}],
    "streaming": [
        {"n_columns": 4, "n_rows": 2, "max_window": 2},
        {},
        {"n_columns": 20, "n_rows": 12, "tile_rate_mbps": 15},
    ],
    "ladder": [{"n_columns": 4, "n_rows": 4}, {}, {"n_columns": 32, "n_rows": 20}],
}


def actions_for(space, n=N_ACTIONS):
    """Random actions. Those for tiles serve about ten, as agents do."""
    space.seed(0)
    actions = [space.sample() for _ in range(n)]
    if space.dtype == np.float32 and space.low.min() == 0 and len(space.shape) > 2:
        chance = 10 / np.prod(space.shape[-3:])
        actions = [np.float32(0.09) * (action < chance) for action in actions]
    return itertools.cycle(actions)


def single(env_id, steps=500, **kwargs):
    env = gym.make(env_id, **kwargs)
    env.reset(seed=0)
    actions = actions_for(env.action_space)

    def work():
        for _ in range(steps):
            _, _, terminated, truncated, _ = env.step(next(actions))
            if terminated or truncated:
                env.reset()

    return work, steps


def vector(env_id, lanes=256, **kwargs):
    envs = gym.make_vec(env_id, lanes, **kwargs)
    actions, horizon = actions_for(envs.action_space, 11), rsma_gym.problem(envs).horizon
    envs.reset(seed=0)

    def work():
        envs.reset()
        for _ in range(horizon):
            envs.step(next(actions))

    return work, horizon * lanes


def sb3(env_id, lanes=16, action=None, vary_scenario=False, **kwargs):
    from rsma_gym.sb3 import make_vec_env

    venv = make_vec_env(env_id, lanes, 0, kwargs, action=action, vary_scenario=vary_scenario)
    actions, horizon = actions_for(venv.vector_env.action_space, 11), rsma_gym.problem(venv).horizon
    venv.reset()

    def work():
        for _ in range(horizon):
            venv.step(next(actions))

    return work, horizon * lanes


def parallel(env_id, **kwargs):
    env = pettingzoo.make("parallel", env_id, **kwargs)
    names = env.possible_agents
    actions = actions_for(env.action_space(names[0]))

    def work():
        env.reset()
        while env.agents:
            env.step({name: next(actions) for name in names})

    return work, rsma_gym.problem(env, names[0]).horizon * len(names)


def agent(name, env_id, lanes=None, **kwargs):
    """`reset`, `act` and `learn` over an episode. The clock's own cost, two readings a step, counts against us."""
    env = gym.make(env_id, **kwargs) if lanes is None else gym.make_vec(env_id, lanes, **kwargs)
    player, horizon, clock = rsma_agents.make(name, env, 0), rsma_gym.problem(env).horizon, time.perf_counter
    env.reset(seed=0)

    def work():
        obs, info = env.reset()
        start, total = clock(), 0.0
        player.reset(obs, info)
        for _ in range(horizon):
            action = player.act(obs)
            total += clock() - start
            obs, reward, terminated, truncated, info = env.step(action)
            start = clock()
            player.learn(obs, reward, terminated, truncated, info)
        return total + clock() - start

    return work, horizon * (lanes or 1)


def newcomer(name, env_id, **kwargs):
    """An episode on a new scenario each time, so that the agent's construction and its planning count."""
    scenarios = itertools.count()

    def work():
        env = gym.make(env_id, scenario_seed=next(scenarios), **kwargs)
        start = time.perf_counter()
        rsma_agents.run(env, rsma_agents.make(name, env, 0), 0)
        return time.perf_counter() - start

    return work, 1
