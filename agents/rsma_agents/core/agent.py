"""The agent interface, and the base of the built-in agents."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

import rsma_gym
from rsma_gym.core import InputError
from rsma_gym.core.arrays import SharesArrays, with_lane_axis
from rsma_gym.core.seeding import lane_seeds, masked_lanes


class AgentLike(Protocol):
    """All that the loop asks of an agent. `reset` is given `mask` only on a vector env."""

    def reset(self, obs: Any, info: dict[str, Any], mask: np.ndarray | None = None) -> None:
        """A new episode starts."""

    def act(self, obs: Any) -> Any:
        """The next action."""

    def learn(self, obs: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]) -> None:
        """What `env.step` returned."""


class Agent(ABC):
    """Subclass this and write `act`; add `reset` and `learn` if the agent keeps state.

    `evaluate` hands an agent a single env unless `batched` is true. Then it gets a vector env, in which
    lane i stands for seed + i.
    """

    batched: ClassVar[bool] = False
    problem: Any
    """`rsma_gym.problem(env)`. Declare it as your family's class, and a type checker knows its fields."""

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None = None) -> None:
        self.problem = rsma_gym.problem(env)
        self.seed = seed

    def reset(self, obs: Any, info: dict[str, Any], mask: np.ndarray | None = None) -> None:  # noqa: B027
        """A new episode starts, in the lanes that `mask` picks."""

    @abstractmethod
    def act(self, obs: Any) -> Any:
        """The next action."""

    def learn(self, obs: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]) -> None:  # noqa: B027
        """What `env.step` returned."""


def refuse_same_step(env: rsma_gym.AnyEnv) -> None:
    if isinstance(env, VectorEnv) and env.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP:
        raise InputError("under SAME_STEP an agent misses each episode's last step; use autoreset_mode='Disabled'")


class BatchAgent(SharesArrays, Agent):
    """Drives a single env or a vector env with the same code: state leads with the lane.

    Each episode starts from nothing. Subclasses write `start`, `choose` and `update`; assigning an env's
    value to a (lanes, ...) buffer serves both kinds of env, and `lanes_of` adds the axis where that is wanted.
    """

    batched = True
    kind: ClassVar[str | None] = None

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None = None) -> None:
        from rsma_gym.numerics.randomness import Purpose, Streams

        super().__init__(env, seed)
        if self.kind not in (None, self.problem.kind):
            raise InputError(f"{type(self).__name__} is a {self.kind} agent, but this is a {self.problem.kind} env")
        self._single = not isinstance(env, VectorEnv)
        refuse_same_step(env)
        self.n_lanes: int = env.num_envs if isinstance(env, VectorEnv) else 1
        self.streams = Streams(self.n_lanes, Purpose.AGENT)
        if seed is not None:
            self.streams.seed(range(self.n_lanes), lane_seeds(seed, self.n_lanes))
        self._idle = np.ones(self.n_lanes, bool)
        self._ready = False

    def reset(self, obs: Any, info: dict[str, Any], mask: np.ndarray | None = None) -> None:
        lanes = masked_lanes(mask, self.n_lanes)
        self.streams.seed(lanes.tolist(), [None] * len(lanes))
        self.start(lanes, obs, info)
        self._idle[lanes] = False
        self._ready = not self._idle.any()

    def act(self, obs: Any) -> Any:
        if not self._ready:
            raise RuntimeError(
                f"no episode is running in lanes {np.flatnonzero(self._idle).tolist()}; after env.reset(), call "
                "agent.reset(obs, info), with mask= for some lanes of a vector env"
            )
        actions = self.choose(obs)
        return (actions[0] if self._single else actions).copy()

    def learn(self, obs: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]) -> None:
        self.update(obs, info)
        # Without this, a vector env's automatic reset would pass for a step.
        if not self._single and (ended := terminated | truncated).any():
            self._idle[...] = ended
            self._ready = False

    def lanes_of(self, value: Any) -> Any:
        """An env's array, or dict of arrays, with a leading lane axis."""
        return with_lane_axis(value) if self._single else value

    def start(self, lanes: np.ndarray, obs: Any, info: dict[str, Any]) -> None:
        """Forget the last episode in `lanes`."""

    @abstractmethod
    def choose(self, obs: Any) -> np.ndarray:
        """Actions (lanes, ...), in an array that may be reused."""

    def update(self, obs: Any, info: dict[str, Any]) -> None:
        """Learn from one step of every lane."""
