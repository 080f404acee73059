"""The agent interface, and the base of the built-in agents."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, Protocol

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv

import rsma_gym
from rsma_agents.core.spaces import fits
from rsma_agents.core.suite import NotApplicableError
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

    def predict(self, *args: Any, **kwargs: Any) -> Any:
        """Raise an error that says what to do. Stable-Baselines3 calls this when it takes an agent for a model."""
        raise InputError(
            f"{type(self).__name__} is an agent, which must be told of each step, and has no predict(); make "
            f"policy = rsma_agents.SB3Policy({type(self).__name__}, env), and call "
            "evaluate_policy(policy, policy.env, callback=policy.callback)"
        )


def refuse_same_step(env: rsma_gym.AnyEnv) -> None:
    """Refuse a vector env that resets a lane within the step that ends it."""
    if isinstance(env, VectorEnv) and env.metadata.get("autoreset_mode") is AutoresetMode.SAME_STEP:
        raise InputError("under SAME_STEP an agent misses each episode's last step; use autoreset_mode='Disabled'")


class BatchAgent(SharesArrays, Agent):
    """An agent that plays a single env or a vector env with the same code. Its arrays have the lane as first axis.

    Each episode starts from nothing. Subclasses write `start`, `choose` and `update`. To serve both kinds of env,
    assign what the env gave to a (lanes, ...) array, or let `lanes_of` add the axis.
    """

    batched = True
    kind: ClassVar[str | None] = None
    """The family that it is written for. It then refuses other families, and wrappers that reshape their spaces."""
    reads_observations: ClassVar[bool] = True
    """False if it learns from the info alone, so that a wrapper may reshape the observations."""

    def __init__(self, env: rsma_gym.AnyEnv, seed: int | None = None) -> None:
        from rsma_gym.numerics.randomness import Purpose, Streams

        super().__init__(env, seed)
        if self.kind is not None:
            self._require_own_problem(env)
        self._single = not isinstance(env, VectorEnv)
        refuse_same_step(env)
        self.n_lanes: int = env.num_envs if isinstance(env, VectorEnv) else 1
        self.streams = Streams(self.n_lanes, Purpose.AGENT)
        if seed is not None:
            self.streams.seed(range(self.n_lanes), lane_seeds(seed, self.n_lanes))
        self._idle = np.ones(self.n_lanes, bool)
        self._ready = False
        self._learns = type(self).update is not BatchAgent.update
        self._acted_on: Any = None  # the observation of an action whose outcome it has yet to learn

    def _require_own_problem(self, env: Any) -> None:
        name, problem = type(self).__name__, self.problem
        if self.kind != problem.kind:
            raise InputError(f"{name} is a {self.kind} agent, but this is a {problem.kind} env")
        if isinstance(env, rsma_gym.Seat):  # which lies beneath all wrappers
            return
        if isinstance(env, VectorEnv):
            observations, actions = env.single_observation_space, env.single_action_space
        else:
            observations, actions = env.observation_space, env.action_space
        if not fits(actions, problem.action_space):
            changed = "actions"
        elif self.reads_observations and not fits(observations, problem.observation_space):
            changed = "observations"
        else:
            return
        raise NotApplicableError(
            f"{name} plays the bare env, but a wrapper has changed this one's {changed}; make the env without "
            "wrappers, from an id that has no -RL- in it"
        )

    def reset(self, obs: Any, info: dict[str, Any], mask: np.ndarray | None = None) -> None:
        lanes = masked_lanes(mask, self.n_lanes)
        self.streams.seed(lanes.tolist(), [None] * len(lanes))
        self.start(lanes, obs, info)
        self._idle[lanes] = False
        self._ready = not self._idle.any()
        self._acted_on = None

    def act(self, obs: Any) -> Any:
        if not self._ready:
            raise RuntimeError(
                f"no episode is running in lanes {np.flatnonzero(self._idle).tolist()}; after env.reset(), call "
                "agent.reset(obs, info), with mask= for some lanes of a vector env"
            )
        if self._learns:
            if self._acted_on is not None and self._acted_on is not obs:
                raise RuntimeError(
                    f"{type(self).__name__} was not told what its last action led to; after each env.step(), call "
                    "agent.learn(obs, reward, terminated, truncated, info), or let rsma_agents.run play the episode"
                )
            self._acted_on = obs
        actions = self.choose(obs)
        return (actions[0] if self._single else actions).copy()

    def learn(self, obs: Any, reward: Any, terminated: Any, truncated: Any, info: dict[str, Any]) -> None:
        self.update(obs, info)
        self._acted_on = None
        # Lanes that have ended wait for `reset`, or a vector env's automatic reset would pass for a step.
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
