"""Agents by name."""

import copy
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from functools import partial
from typing import Any

import rsma_gym
from rsma_agents.core.agent import AgentLike
from rsma_agents.core.experience import Experience
from rsma_agents.core.learner import Learner, Trained
from rsma_agents.core.parsing import parse_agent
from rsma_agents.core.suite import Listing, NotApplicableError, Suite
from rsma_gym.core import InputError, checks
from rsma_gym.core.lazy import load
from rsma_gym.core.seeding import LARGEST_RUN_SEED
from rsma_gym.core.values import name_of
from rsma_gym.registry import BUILT_IN

AgentSpec = str | Callable[..., AgentLike] | Learner | type
"""`NAME[,key=value...]`, a callable `(env, seed) -> agent`, or a learner or its class."""

SUITES: dict[str, Suite] = {}
AGENTS: dict[str, Mapping[str, Listing]] = {}
"""Each family's agents by name."""

SB3_ALGORITHMS = ("ppo", "a2c", "sac", "td3", "ddpg", "dqn")
"""The algorithms of Stable-Baselines3 that have a name as learners."""
GENERAL_LEARNERS = {"constant": Listing("rsma_agents.core.constant:Constant", "searches for the best fixed action")}
"""The other learners that every family has."""
GENERAL_AGENTS = {"fixed": Listing("rsma_agents.core.constant:fixed", "plays the action `values` in every step")}
"""The agents that every family has. They need arguments, and so play only when named."""
LEARNERS = (*SB3_ALGORITHMS, *GENERAL_LEARNERS)
"""The names of the learners that every family has."""
MODEL_LOADERS = {"sb3": "rsma_agents.sb3.models:from_sb3", "pickle": "rsma_agents.core.learner:from_pickle"}
"""By what stands before the colon in `sb3:FILE`."""
_MOST_RUNS = 1000
_SB3_LEARNER = "rsma_agents.sb3.learner:SB3Learner"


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


def learner_names(family: str) -> list[str]:
    """The learners that a family knows by name: those of every family, and its own."""
    return list(dict.fromkeys([*LEARNERS, *suite_named(family).learners]))


@dataclass(frozen=True)
class Factory:
    """An agent's constructor with its arguments. Call it with `(env, seed)`.

    `name` is the agent's in its suite, if it has one, and `untrained` what a learner's agent was before its training.
    """

    target: Callable[..., Any]
    kwargs: dict[str, Any] = field(default_factory=dict)
    name: str | None = None
    untrained: "Factory | None" = None

    @property
    def batched(self) -> bool:
        """Whether the agent drives a vector env."""
        return getattr(self.target, "batched", False) is True

    @property
    def is_ours(self) -> bool:
        """Whether this project wrote the agent."""
        agent = self.target.agent if isinstance(self.target, Trained) else self.target
        return (getattr(agent, "__module__", None) or "").startswith("rsma_agents.")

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
    if _learner_maker(agent, kind) is not None:
        raise InputError(
            f"{agent} is a learner, which has to be trained first; name it in compare, or train it and name its file"
        )
    if not isinstance(agent, str):
        if not callable(agent):
            raise InputError(f"{agent!r} is not an agent's name or a callable (env, seed) -> agent; give one of those")
        return Factory(agent, kwargs)
    name, typed = parse_agent(agent)
    if saved := model_file(name):
        loader = load(MODEL_LOADERS[saved[0]])
        checks.keywords(loader, typed | kwargs, f"the agent {name}", reserved=["model"])
        return Factory(loader(saved[1], **typed | kwargs))
    target = _find(name, kind)
    checks.keywords(target, typed | kwargs, f"the agent {name}", reserved=["env", "seed"])
    return Factory(target, typed | kwargs, name if name in suite_named(kind).agents else None)


def model_file(name: object) -> tuple[str, str] | None:
    """The two parts of a name such as `sb3:FILE`, or None for any other."""
    prefix, colon, file = name.partition(":") if isinstance(name, str) else ("", "", "")
    return (prefix, file) if colon and prefix in MODEL_LOADERS else None


def find_learner(agent: AgentSpec, kind: str, /, **kwargs: Any) -> Learner | None:
    """The learner that `agent` is or names, with its arguments. None for an agent that plays as it is."""
    if (maker := _learner_maker(agent, kind)) is None:
        return None
    kwargs = (parse_agent(agent)[1] if isinstance(agent, str) else {}) | kwargs
    shared = {each.name: kwargs.pop(each.name) for each in fields(Learner) if each.name in kwargs}
    checks.keywords(maker, kwargs, f"the learner {parse_agent(agent)[0] if isinstance(agent, str) else name_of(agent)}")
    learner = maker(**kwargs)
    if "steps" in shared:
        checks.integer("steps", shared["steps"])
    vars(learner).update(shared)
    checks.integer("runs", learner.runs, 1, _MOST_RUNS)
    checks.integer("seed", learner.seed, 0, LARGEST_RUN_SEED - _MOST_RUNS)
    if not isinstance(learner.label, str | None):
        raise InputError(f"label={learner.label!r} is not allowed; give a word, or put the label in quotes")
    if not isinstance(learner.train_on, Mapping | None):
        raise InputError(f'train_on={learner.train_on!r} is not allowed; give env arguments, as in {{"snr_db": 20}}')
    return learner


def _learner_maker(agent: AgentSpec, kind: str) -> Callable[..., Learner] | None:
    found: object = agent
    if isinstance(agent, str):
        name, suite = parse_agent(agent)[0], suite_named(kind)
        if name in suite.agents:
            return None
        if listing := {**GENERAL_LEARNERS, **suite.learners}.get(name):
            return load(listing.target)
        if name in SB3_ALGORITHMS:
            return partial(load(_SB3_LEARNER), f"stable_baselines3:{name.upper()}")
        found = checks.importable("the agent", name) if ":" in name and not model_file(name) else None
    if isinstance(found, Learner):
        return lambda: copy.copy(found)
    if isinstance(found, type) and issubclass(found, Learner):
        return found
    sb3 = sys.modules.get("stable_baselines3.common.base_class")
    is_algorithm = sb3 and isinstance(found, type) and issubclass(found, sb3.BaseAlgorithm)
    return partial(load(_SB3_LEARNER), found) if is_algorithm else None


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
    agents = {**GENERAL_AGENTS, **suite_named(kind).agents}
    if name not in agents:
        known = [*suite_named(kind).agents, *learner_names(kind), *GENERAL_AGENTS]
        raise InputError(f"{name!r} is not a {kind} agent; {checks.suggestion(name, known)}")
    return load(agents[name].target)
