"""Times each family's RL wrappers through every interface, and prints a Markdown table.

The last two columns need Stable-Baselines3.
"""

import importlib.util
from functools import partial

import timing

# isort: split
import gymnasium as gym
import numpy as np

import rsma_gym
from rsma_gym.wrappers import for_rl

STEPS = 12  # shorter than any episode, and a whole number of slots under the `picks` wrapper
LANES = (16, 256)


def stepping(env, action, n_lanes):
    """A builder's result that times the steps, and leaves out the reset."""

    def work():
        env.reset()
        began = timing.clock()
        for _ in range(STEPS):
            env.step(action)
        return timing.clock() - began

    return work, STEPS * n_lanes


def single(env_id, action):
    env = for_rl(gym.make(env_id), action)
    return stepping(env, env.action_space.sample(), 1)


def vector(env_id, action, n_lanes):
    envs = for_rl(gym.make_vec(env_id, n_lanes, autoreset_mode="Disabled"), action)
    return stepping(envs, envs.action_space.sample(), n_lanes)


def adapter(env_id, action, n_lanes):
    from rsma_gym.sb3 import make_vec_env

    venv = make_vec_env(env_id, n_lanes, action=action)
    return stepping(venv, np.array([venv.action_space.sample() for _ in range(n_lanes)]), n_lanes)


if __name__ == "__main__":
    batched = {"lanes": vector} | ({"SB3 lanes": adapter} if importlib.util.find_spec("stable_baselines3") else {})
    print("A step of one lane under `for_rl`, in steps of CartPole-v1.")
    timing.table("Env", "`action`", "Single", *(f"{n_lanes} {name}" for name in batched for n_lanes in LANES))
    for family in rsma_gym.FAMILIES.values():
        env_id = next(iter(family.ids))
        for action in family.rl_actions:
            builders = [partial(build, env_id, action, n_lanes) for build in batched.values() for n_lanes in LANES]
            unit, *times = timing.side_by_side(timing.cartpole, partial(single, env_id, action), *builders, rounds=3)
            timing.row(f"`{env_id}`", f"`{action}`", *(f"{each / unit:.2f}" for each in times))
