"""Who plays which id: the agents that were asked for, and those that the protocol adds."""

from collections.abc import Sequence

import rsma_gym
from rsma_agents.core.catalogue import GENERAL_AGENTS, learner_names, suite_named
from rsma_agents.core.parsing import parse_agent
from rsma_agents.experiments.commands.benchmark.protocol import CONSTANT, CONSTANTS, FLOOR, LEARNING_IDS, REFERENCES
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.planning.plan import Plan
from rsma_gym.core import InputError, checks

ALL = "all"
"""Among the agents, this stands for the built-in ones that can play."""


def family_of(env_id: str) -> str:
    """The name of the family that has an id of the protocol."""
    return next(name for name, family in rsma_gym.FAMILIES.items() if env_id in family.ids)


def lineups(env_ids: Sequence[str], agents: Sequence[str], learning: bool = False) -> dict[str, list[str]]:
    """The agents of each id that is played, in the protocol's order of ids. The frozen constant plays beside them.

    Without `env_ids`, each agent plays the ids whose family knows its name. With `learning`, only the learning ids
    are played, and the two agents that set the other scale are not added.
    """
    offered, title = (LEARNING_IDS, "the learning id") if learning else (REFERENCES, "the benchmark's id")
    asked = {checks.choice(title, env_id, offered) for env_id in env_ids}
    if not (asked or learning) and (own := [agent for agent in agents if _is_users(agent)]):
        raise InputError(f"which ids can {own[0]} play? Name them, as in rsma-gym benchmark {next(iter(REFERENCES))} …")
    families = {env_id: family_of(env_id) for env_id in offered if env_id in asked or not asked}
    names = dict.fromkeys(name for family in families.values() for name in _names_in(family))
    for agent in agents:
        if not _is_users(agent):
            checks.choice("the agent", parse_agent(agent)[0], names)

    found = {}
    for env_id, family in families.items():
        playing = [agent for agent in agents if _is_users(agent) or parse_agent(agent)[0] in _names_in(family)]
        if not (playing or asked):
            continue
        has_newcomer = any(agent != ALL and is_newcomer(agent, family) for agent in playing)
        if learning and not has_newcomer:
            continue
        added = [LEARNING_IDS[env_id]] if has_newcomer and env_id in LEARNING_IDS else []
        added += [] if learning else [FLOOR, REFERENCES[env_id]]
        found[env_id] = [agent for agent in dict.fromkeys([*playing, *added]) if agent != CONSTANT]
    if not found:
        raise InputError("--learning needs a learner, or an agent of your own, to score; add one, as in --agent ppo")
    return found


def is_newcomer(agent: str, family: str) -> bool:
    """Whether an agent gets a learning score: it is neither one of the family's own nor the frozen constant."""
    return agent != CONSTANT and agent.partition(",")[0] not in suite_named(family).agents


def plan_of(env_id: str, lineup: Sequence[str], n_seeds: int) -> Plan:
    """The plan in which an id's lineup and its frozen constant play the protocol's seeds."""
    sweep = {"env": env_id, "seeds": n_seeds, "vary_scenario": True, "regret": False}
    built_in = plan_sweep(sweep | {"seeds": 1}) if ALL in lineup else None
    names = [*(each.label for each in built_in.entrants), *lineup] if built_in else lineup
    frozen = {"name": f"fixed,values={CONSTANTS[env_id]}", "label": CONSTANT}
    try:
        plan = plan_sweep(sweep | {"agents": [*(name for name in dict.fromkeys(names) if name != ALL), frozen]})
    except ValueError as error:
        if "vary_scenario" not in str(error):
            raise
        # A model of one scenario asks to be scored without `vary_scenario`, which is no choice here.
        raise InputError(
            f"a model was trained on one scenario, or on another id than {env_id}. The benchmark gives each seed its "
            "own scenario; train the model with --vary-scenario, or score it with rsma-gym compare"
        ) from error
    if built_in:
        plan.left_out |= built_in.left_out
    return plan


def _names_in(family: str) -> list[str]:
    return [*suite_named(family).agents, *learner_names(family), *GENERAL_AGENTS, ALL]


def _is_users(agent: str) -> bool:
    return ":" in parse_agent(agent)[0]
