"""The one loop that runs every agent."""

from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

import rsma_gym

INFO_KEYS = {"precoding": ("power", "queue"), "streaming": ("bandwidth", "spent", "wasted")}


def run(env: Any, agent: Any, seed: int | None = None, options: dict[str, Any] | None = None) -> dict[str, np.ndarray]:
    """Play one episode, in every lane of a vector env, and return its per-slot metrics.

    The keys are `reward`, with `power` and `queue` or with `bandwidth`, `spent` and `wasted`. Arrays are
    (slots,) for a single env and (slots, lanes) for a vector env, NaN after a lane's episode has ended.
    """
    problem = rsma_gym.problem(env)
    if problem.kind == "precoding" and problem.horizon is None:
        raise ValueError("this env's episodes never end; make it with max_episode_steps=")
    vector = isinstance(env, VectorEnv)
    if vector and env.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP:
        raise ValueError("under SAME_STEP run() would miss the last step; use autoreset_mode='Disabled'")
    keys = INFO_KEYS[problem.kind]
    rows = []
    lengths = np.zeros(env.num_envs if vector else 1, int)
    obs, info = env.reset(seed=seed, options=options)
    agent.reset(obs, info)
    while True:
        obs, reward, terminated, truncated, info = env.step(agent.act(obs))
        agent.learn(obs, reward, terminated, truncated, info)
        rows.append([reward, *[info[key] for key in keys]])
        ended = terminated | truncated
        if ended.any() if vector else ended:
            lengths[ended & (lengths == 0)] = len(rows)
            if lengths.all():
                break
            # Lanes that finish early play on unrecorded, since a batch steps as one.
            obs, info = env.reset(options={"reset_mask": ended})
            agent.reset(obs, info, mask=ended)
    table = np.array(rows, float).swapaxes(0, 1)
    if vector:
        table[:, np.arange(len(rows))[:, None] >= lengths] = np.nan
    return dict(zip(("reward", *keys), table, strict=True))
