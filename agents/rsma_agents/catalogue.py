"""Agents by name."""

import importlib
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import rsma_gym
from rsma_agents.parsing import parse_agent
from rsma_gym import checks


class Entry(NamedTuple):
    module: str
    class_name: str
    summary: str


# The first of each kind is its paper's agent.
AGENTS = {
    "precoding": {
        "pbr": Entry("precoding.pbr", "PBR", "the paper's Algorithm 1"),
        "pbr-ucbt": Entry("precoding.pbr", "PBRTuned", "PBR with a bonus scaled by each precoder's spread"),
        "pbr-greedy": Entry("precoding.pbr", "PBRGreedy", "PBR with ε-greedy exploration"),
        "fast-ucb": Entry("precoding.unconstrained", "FastUCB", "UCB with elimination; ignores power"),
        "mexp3": Entry("precoding.unconstrained", "MEXP3", "exponential weights; ignores power"),
        "thompson": Entry("precoding.pbr", "Thompson", "PBR with posterior sampling"),
        "covariance": Entry("precoding.covariance", "Covariance", "ours: learns the channels from the gains"),
        "prior": Entry("precoding.planned", "Prior", "plans for Rayleigh fading and learns nothing"),
        "random": Entry("precoding.unconstrained", "RandomPrecoders", "distinct precoders at random"),
        "oracle": Entry("precoding.planned", "Oracle", "knows the channel's distribution; the reference"),
    },
    "streaming": {
        "cmab": Entry("streaming.cmab", "CMAB", "the paper's context-aware bandit"),
        "reactive": Entry("streaming.planned", "Reactive", "frame t only, split optimally"),
        "probdash": Entry("streaming.heuristics", "ProbDASH", "by viewing probability, in playback order"),
        "flare": Entry("streaming.heuristics", "Flare", "by class of angle, then playback order"),
        "predicted": Entry("streaming.planned", "Predicted", "the planner on the predicted poses"),
        "calibrated": Entry("streaming.calibrated", "Calibrated", "ours: learns the predictor's errors"),
        "random": Entry("streaming.heuristics", "RandomTiles", "feasible allocations to random tiles"),
        "clairvoyant": Entry("streaming.planned", "Clairvoyant", "the planner on the true poses; the reference"),
    },
}
REFERENCE = {"precoding": "oracle", "streaming": "clairvoyant"}


@dataclass(frozen=True)
class Factory:
    """An agent's constructor with its arguments. Call it with `(env, seed)`."""

    target: Callable[..., Any]
    kwargs: dict[str, Any] = field(default_factory=dict)

    @property
    def batched(self) -> bool:
        return getattr(self.target, "batched", False) is True

    def __call__(self, env: Any, seed: int | None) -> Any:
        agent = self.target(env, seed, **self.kwargs)
        for method in ("reset", "act", "learn"):
            if not callable(getattr(agent, method, None)):
                raise ValueError(f"the agent {agent!r} has no {method}(); add it, or subclass rsma_agents.Agent")
        return agent


def resolve(agent: Any, kind: str, **kwargs: Any) -> Factory:
    """The factory for `NAME[,key=value...]` or for a callable `(env, seed) -> agent`."""
    if not isinstance(agent, str):
        if not callable(agent):
            raise ValueError(f"{agent!r} is not an agent's name or a callable (env, seed) -> agent; give one of those")
        return Factory(agent, kwargs)
    name, typed = parse_agent(agent)
    target = _find(name, kind)
    checks.keywords(target, typed | kwargs, f"the agent {name}", reserved=["env", "seed"])
    return Factory(target, typed | kwargs)


def make(name: Any, env: Any, seed: int | None = None, *, agent: str | None = None, **kwargs: Any) -> Any:
    """Build an agent for `env`. For a PettingZoo env, `agent` says whose part it plays.

    `name` is `NAME[,key=value...]`, where NAME is built in, `my_module:MyAgent` or `sb3:FILE`.
    """
    env = env if agent is None else rsma_gym.seat(env, agent)
    return resolve(name, rsma_gym.problem(env).kind, **kwargs)(env, seed)


def _find(name: str, kind: str) -> Callable[..., Any]:
    if name.startswith("sb3:"):
        from rsma_agents.models import from_sb3

        return from_sb3(name.removeprefix("sb3:"))
    if ":" in name:
        return checks.importable("the agent", name)
    if name not in AGENTS[kind]:
        raise ValueError(f"{name!r} is not a {kind} agent; {checks.suggestion(name, AGENTS[kind])}")
    entry = AGENTS[kind][name]
    return getattr(importlib.import_module(f"rsma_agents.{entry.module}"), entry.class_name)
