"""The one loop that runs every agent.

It copies what it keeps before the agent sees it, so that nothing an agent does to its arguments reaches the record.
"""

from collections.abc import Iterator, Mapping
from time import perf_counter
from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

import rsma_gym
from rsma_agents.core.agent import AgentLike, refuse_same_step
from rsma_gym.access import describe, pieces, plan_length
from rsma_gym.core import InputError

Players = AgentLike | Mapping[str, AgentLike]
"""An agent, or for a parallel PettingZoo env a dict of agents by name."""


def run(
    env: rsma_gym.AnyEnv, agent: Players, seed: int | None = None, options: dict[str, Any] | None = None
) -> dict[str, np.ndarray]:
    """Play one episode, in every lane of a vector env, and return the `reward` and the family's series by step.

    Arrays are (steps,) for a single env and (steps, lanes) for a vector env, NaN after a lane's episode has ended.
    For a parallel PettingZoo env, `agent` is a dict of agents by name, and each has a lane in that order.
    """
    return Match(env, agent, seed, options).finish()


class Match:
    """One episode in every lane, with its record. Iterating it plays a step at a time.

    The record holds the reward and the family's series, and with `details` all that its metrics read. Once it has
    started, `played` names each lane's recordings and `pieces` has their marks. On a vector env, `lengths` has each
    lane's number of steps once it has ended. `agent_seconds` is the time spent in the agent, over all lanes.
    """

    def __init__(
        self,
        env: Any,
        agent: Players,
        seed: int | None = None,
        options: dict[str, Any] | None = None,
        details: bool = False,
    ) -> None:
        place = rsma_gym.seat(env, next(iter(agent))) if isinstance(agent, Mapping) else env
        if rsma_gym.problem(place).horizon is None:
            raise InputError("this env's episodes never end; make it with max_episode_steps=")
        refuse_same_step(env)
        plan_length(place)
        family = rsma_gym.family(place)
        self._env, self._seed, self._options = env, seed, options
        self._keys = list(dict.fromkeys(family.series + (family.details if details else ())))
        self._withheld = [*family.withheld, *(f"_{key}" for key in family.withheld)]
        self._rows: list[list[Any]] = []
        self.lengths: np.ndarray | None = None
        self.played: list[dict[str, str]] = []
        self.pieces: list[dict[str, np.ndarray]] = []
        self.agent_seconds = 0.0
        self._steps = self._play_parallel(agent) if isinstance(agent, Mapping) else self._play(agent)

    def __iter__(self) -> Iterator[None]:
        return self._steps

    def finish(self) -> dict[str, np.ndarray]:
        """Play the steps that are left, and return the record."""
        for _ in self._steps:
            pass
        columns = zip(("reward", *self._keys), zip(*self._rows, strict=True), strict=True)
        record = {key: np.array(column, float) for key, column in columns}
        if self.lengths is not None:
            over = np.arange(len(self._rows))[:, None] >= self.lengths
            for values in record.values():
                values[over] = np.nan
        return record

    def _play(self, agent: AgentLike) -> Iterator[None]:
        """A lane that has finished plays on, unrecorded, until all have."""
        env, vector = self._env, isinstance(self._env, VectorEnv)
        obs, info = env.reset(seed=self._seed, options=self._options)
        self.played, self.pieces = describe(env), pieces(env)
        lengths = self.lengths = np.zeros(env.num_envs, int) if vector else None
        began = perf_counter()
        agent.reset(obs, info)
        while True:
            action = agent.act(obs)
            self.agent_seconds += perf_counter() - began
            obs, reward, terminated, truncated, info = env.step(action)
            self._rows.append(self._take(reward, info))
            ended = terminated | truncated
            began = perf_counter()
            agent.learn(obs, reward, terminated, truncated, info)
            self.agent_seconds += perf_counter() - began
            yield
            if lengths is None:
                if ended:
                    return
            elif ended.any():
                lengths[ended & (lengths == 0)] = len(self._rows)
                if lengths.all():
                    return
                obs, info = env.reset(options={"reset_mask": ended.copy()})
                agent.reset(obs, info, mask=ended)
            began = perf_counter()

    def _play_parallel(self, agents: Mapping[str, AgentLike]) -> Iterator[None]:
        env = self._env
        obs, infos = env.reset(seed=self._seed, options=self._options)
        self.played = [describe(rsma_gym.seat(env, name))[0] for name in agents]
        self.pieces = [pieces(rsma_gym.seat(env, name))[0] for name in agents]
        began = perf_counter()
        for name, agent in agents.items():
            agent.reset(obs[name], infos[name])
        while env.agents:
            actions = {name: agent.act(obs[name]) for name, agent in agents.items()}
            self.agent_seconds += perf_counter() - began
            obs, rewards, terminated, truncated, infos = env.step(actions)
            self._rows.append(list(zip(*(self._take(rewards[name], infos[name]) for name in agents), strict=True)))
            began = perf_counter()
            for name, agent in agents.items():
                agent.learn(obs[name], rewards[name], terminated[name], truncated[name], infos[name])
            self.agent_seconds += perf_counter() - began
            yield
            began = perf_counter()

    def _take(self, reward: Any, info: dict[str, Any]) -> list[Any]:
        """Copy a step's part of the record, and remove from `info` what the agent may not see."""
        row = [reward.copy() if isinstance(reward, np.ndarray) else reward]
        for key in self._keys:
            value = info[key]
            row.append(value.copy() if isinstance(value, np.ndarray) else value)
        for key in self._withheld:
            info.pop(key, None)
        return row
