"""Agents by name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import rsma_gym
from rsma_agents.core.agent import AgentLike
from rsma_agents.core.experience import Experience
from rsma_agents.core.parsing import parse_agent
from rsma_agents.core.suite import Listing, NotApplicableError, Suite
from rsma_gym.core import InputError, checks
from rsma_gym.core.lazy import load
from rsma_gym.registry import BUILT_IN

AgentSpec = str | Callable[..., AgentLike]
"""`NAME[,key=value...]`, or a callable `(env, seed) -> agent`."""

SUITES: dict[str, Suite] = {}
AGENTS: dict[str, Mapping[str, Listing]] = {}
"""Each family's agents by name."""

MODEL_PREFIX = "sb3:"
_MODEL_LOADER = "rsma_agents.sb3.models:from_sb3"


def register_suite(suite: Suite) -> None:
    """Make a family's agents known by name. Registering a family's suite again replaces it."""
    for name in suite.references:
        checks.choice("the reference", name, suite.agents)
    SUITES[suite.family], AGENTS[suite.family] = suite, suite.agents


def register_built_in() -> None:
    """Each built-in family's agents are a folder, whose `suite.py` declares them."""
    for name in BUILT_IN:
        register_suite(load(f"rsma_agents.{name}.suite:SUITE"))


def suite_named(family: str) -> Suite:
    """A family's suite. One that has none has no agents by name and no reference."""
    return SUITES.get(family) or Suite(family=family, agents={})


@dataclass(frozen=True)
class Factory:
    """An agent's constructor with its arguments. Call it with `(env, seed)`.

    `name` is the agent's in its suite, if it has one.
    """

    target: Callable[..., Any]
    kwargs: dict[str, Any] = field(default_factory=dict)
    name: str | None = None

    @property
    def batched(self) -> bool:
        """Whether the agent drives a vector env."""
        return getattr(self.target, "batched", False) is True

    @property
    def is_ours(self) -> bool:
        """Whether this project wrote the agent."""
        return (getattr(self.target, "__module__", None) or "").startswith("rsma_agents.")

    @property
    def experience(self) -> Experience | None:
        """What the agent trained on, if it is a trained one."""
        found = getattr(self.target, "experience", None)
        return found if isinstance(found, Experience) else None

    def __call__(self, env: rsma_gym.AnyEnv, seed: int | None) -> AgentLike:
        agent = self.target(env, seed, **self.kwargs)
        for method in ("reset", "act", "learn"):
            if not callable(getattr(agent, method, None)):
                raise InputError(f"the agent {agent!r} has no {method}(); add it, or subclass rsma_agents.Agent")
        return agent


def resolve(agent: AgentSpec, kind: str, /, **kwargs: Any) -> Factory:
    """The factory of an agent of the family `kind`."""
    if not isinstance(agent, str):
        if not callable(agent):
            raise InputError(f"{agent!r} is not an agent's name or a callable (env, seed) -> agent; give one of those")
        return Factory(agent, kwargs)
    name, typed = parse_agent(agent)
    if name.startswith(MODEL_PREFIX):
        checks.keywords(load(_MODEL_LOADER), typed | kwargs, f"the agent {name}", reserved=["model"])
        return Factory(load(_MODEL_LOADER)(name.removeprefix(MODEL_PREFIX), **typed | kwargs))
    target = _find(name, kind)
    checks.keywords(target, typed | kwargs, f"the agent {name}", reserved=["env", "seed"])
    return Factory(target, typed | kwargs, None if ":" in name else name)


def make(
    name: AgentSpec, env: rsma_gym.AnyEnv, seed: int | None = None, *, agent: str | None = None, **kwargs: Any
) -> AgentLike:
    """Build an agent for `env`. For a PettingZoo env, `agent` says whose part it plays.

    `name` is `NAME[,key=value...]`, where NAME is built in, `my_module:MyAgent` or `sb3:FILE`.
    """
    if agent is not None and not isinstance(env, rsma_gym.Seat):
        env = rsma_gym.seat(env, agent)
    return resolve(name, rsma_gym.problem(env).kind, **kwargs)(env, seed)


def objection(name: str, env: rsma_gym.AnyEnv) -> str | None:
    """Why an agent of the suite does not apply to `env`, or None if it does. Agents are cheap to build."""
    try:
        make(name, env, 0)
    except NotApplicableError as error:
        return str(error)
    return None


def reference_for(env: rsma_gym.AnyEnv) -> str | None:
    """The name of the agent that regret on `env` is measured against, if there is one."""
    references = suite_named(rsma_gym.problem(env).kind).references
    return next((name for name in references if objection(name, env) is None), None)


def _find(name: str, kind: str) -> Callable[..., Any]:
    if ":" in name:
        return checks.importable("the agent", name)
    agents = suite_named(kind).agents
    if name not in agents:
        raise InputError(f"{name!r} is not a {kind} agent; {checks.suggestion(name, agents)}")
    return load(agents[name].target)
