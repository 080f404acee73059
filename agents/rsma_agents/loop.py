"""The one loop that runs every agent."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

import rsma_gym
from rsma_agents.base import refuse_same_step

INFO_KEYS = {"precoding": ("power", "queue"), "streaming": ("bandwidth", "spent", "wasted")}


def run(env: Any, agent: Any, seed: int | None = None, options: dict[str, Any] | None = None) -> dict[str, Any]:
    """Play one episode, in every lane of a vector env, and return its per-slot metrics.

    The keys are `reward`, with `power` and `queue` or with `bandwidth`, `spent` and `wasted`. Arrays are
    (slots,) for a single env and (slots, lanes) for a vector env, NaN after a lane's episode has ended.
    For a parallel PettingZoo env, `agent` is a dict of agents by name, and each has a lane in that order.
    """
    parallel = isinstance(agent, Mapping)
    problem = rsma_gym.problem(env, next(iter(agent)) if parallel else None)
    if problem.horizon is None:
        raise ValueError("this env's episodes never end; make it with max_episode_steps=")
    keys = INFO_KEYS[problem.kind]
    if parallel:
        slots = play_parallel(env, agent, seed, options)
        rows = [[[r[name] for name in agent], *([i[name][key] for name in agent] for key in keys)] for r, i in slots]
    else:
        rows = [[reward, *[info[key] for key in keys]] for reward, info in play(env, agent, seed, options)]
    table = np.array(rows, float).swapaxes(0, 1)
    table[:, np.isnan(table[0])] = np.nan
    return dict(zip(("reward", *keys), table, strict=True))


def play(env: Any, agent: Any, seed: int | None, options: dict[str, Any] | None = None) -> Iterator[tuple[Any, Any]]:
    """Each slot's reward and info. A lane that has finished plays on, with NaN rewards, until all have."""
    vector = isinstance(env, VectorEnv)
    refuse_same_step(env)
    obs, info = env.reset(seed=seed, options=options)
    agent.reset(obs, info)
    finished = None
    while True:
        obs, reward, terminated, truncated, info = env.step(agent.act(obs))
        agent.learn(obs, reward, terminated, truncated, info)
        yield reward if finished is None else np.where(finished, np.nan, reward), info
        ended = terminated | truncated
        if ended.any() if vector else ended:
            finished = ended if finished is None else finished | ended
            if np.all(finished):
                return
            obs, info = env.reset(options={"reset_mask": ended})
            agent.reset(obs, info, mask=ended)


def play_parallel(
    env: Any, agents: Mapping[str, Any], seed: int | None, options: dict[str, Any] | None = None
) -> Iterator[tuple[Any, Any]]:
    """Each slot's rewards and infos, by name."""
    obs, infos = env.reset(seed=seed, options=options)
    for name, agent in agents.items():
        agent.reset(obs[name], infos[name])
    while env.agents:
        obs, *outcome = env.step({name: agent.act(obs[name]) for name, agent in agents.items()})
        for name, agent in agents.items():
            agent.learn(obs[name], *(part[name] for part in outcome))
        yield outcome[0], outcome[-1]
