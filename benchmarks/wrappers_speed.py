"""Times each `-RL-` twin beside its bare id, and each family's RL wrappers through every interface.

It prints two Markdown tables, of which the second needs Stable-Baselines3 for its last two columns. With the names of
some bare ids as arguments, it times only their twins.
"""

import importlib.util
import math
import sys
from functools import partial

import timing

# isort: split
import gymnasium as gym
import numpy as np

import rsma_gym
from rsma_gym.wrappers import for_rl

STEPS = 12  # shorter than any episode, and a whole number of slots under the `picks` wrapper
LANES = (16, 256)
TWINS = {bare: twin for family in rsma_gym.FAMILIES.values() for twin, bare in family.rl_ids.items()}
TWIN_STEPS, TWIN_ROUNDS = 48, 15  # the steps are fewer than any episode has


def stepping(env, action, n_lanes):
    """A builder's result that times the steps, and leaves out the reset."""

    def work():
        env.reset()
        began = timing.clock()
        for _ in range(STEPS):
            env.step(action)
        return timing.clock() - began

    return work, STEPS * n_lanes


def random_play(env_id, n_lanes=None):
    """Builds the start of one episode with random actions, from `gym.make` or for some lanes from `gym.make_vec`.

    Every round plays the same steps, and each step counts with its best time so far. A whole round would seldom escape
    the machine's other work.
    """
    env = gym.make(env_id) if n_lanes is None else gym.make_vec(env_id, n_lanes)
    env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(TWIN_STEPS)]
    best = [math.inf] * TWIN_STEPS

    def work():
        env.reset(seed=0)
        for step, action in enumerate(actions):
            began = timing.clock()
            env.step(action)
            spent = timing.clock() - began
            best[step] = min(best[step], spent)
        return sum(best)

    return work, TWIN_STEPS * (n_lanes or 1)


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


def time_twins(env_ids):
    print("A step of one lane in µs, and the twin's over the bare id's.")
    headings = [f"{form}: {cell}" for form in ("Single", f"{LANES[0]} lanes") for cell in ("bare", "twin", "ratio")]
    timing.table("Env", *headings)
    for env_id in env_ids:
        cells = []
        for n_lanes in (None, LANES[0]):
            builders = [partial(random_play, each, n_lanes) for each in (env_id, TWINS[env_id])]
            bare, twin = timing.side_by_side(*builders, rounds=TWIN_ROUNDS)
            cells += [f"{bare:.1f}", f"{twin:.1f}", f"{twin / bare:.1f}"]
        timing.row(f"`{env_id}`", *cells)


def time_wrappers():
    batched = {"lanes": vector} | ({"SB3 lanes": adapter} if importlib.util.find_spec("stable_baselines3") else {})
    print("\nA step of one lane under `for_rl`, in steps of CartPole-v1.")
    timing.table("Env", "`action`", "Single", *(f"{n_lanes} {name}" for name in batched for n_lanes in LANES))
    for family in rsma_gym.FAMILIES.values():
        env_id = next(iter(family.ids))
        for action in family.rl_actions:
            builders = [partial(build, env_id, action, n_lanes) for build in batched.values() for n_lanes in LANES]
            unit, *times = timing.side_by_side(timing.cartpole, partial(single, env_id, action), *builders, rounds=3)
            timing.row(f"`{env_id}`", f"`{action}`", *(f"{each / unit:.2f}" for each in times))


if __name__ == "__main__":
    if sys.argv[1:]:
        time_twins(sys.argv[1:])
    else:
        time_twins(TWINS)
        time_wrappers()
