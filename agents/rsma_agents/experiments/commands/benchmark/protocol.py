"""What the benchmark runs. Papers cite it by `VERSION`, so any change to these constants needs a new one."""

from collections.abc import Sequence

import rsma_gym
from rsma_agents.core.catalogue import LEARNERS, suite_named
from rsma_agents.core.parsing import parse_agent
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_gym.core import InputError, checks

VERSION = 2
N_SEEDS = 30
FLOOR = "random"
"""The agent that scores 0."""
REFERENCES = {
    "RSMA-PBR-v0": "oracle",
    "RSMA-Clustered-v0": "oracle",
    "RSMA-Small-v0": "oracle",
    "RSMA-Mobile-v0": "genie",
    "RSMA-Beamforming-v0": "oracle",
    "RSMA-Overloaded-v0": "oracle",
    "RSMA-Aging-v0": "genie",
    "RSMA-XR-v0": "genie",
    "RSMA-Goodput-v0": "genie",
    "VR-Tiles-v0": "clairvoyant",
    "VR-Blockage-v0": "clairvoyant",
    "VR-Delayed-v0": "clairvoyant",
    "VR-Ladder-v0": "clairvoyant",
}
"""The ids, each with the agent that scores 1 on it."""
SOLVED = 0.98
"""An id is solved when an agent's whole interval is at this score or above."""
N_RUNS, MOST_STEPS = 3, 5_000_000
"""A learner competes with just so many training runs, of at most so many steps each."""
ALL = "all"
"""Among the agents, this stands for the built-in ones that can play."""


def descriptions(env_ids: Sequence[str], agents: Sequence[str], n_seeds: int) -> dict[str, dict[str, object]]:
    """A sweep's description for each id that is played. Without `agents`, all of its suite play."""
    asked = {checks.choice("the benchmark's id", env_id, REFERENCES) for env_id in env_ids}
    if not asked and (own := [agent for agent in agents if _is_users(agent)]):
        raise InputError(f"which ids can {own[0]} play? Name them, as in rsma-gym benchmark {next(iter(REFERENCES))} …")
    owners = {env_id: family for family in rsma_gym.FAMILIES.values() for env_id in family.ids}
    families = {env_id: owners[env_id] for env_id in REFERENCES if env_id in asked or not asked}
    names = dict.fromkeys(name for family in families.values() for name in suite_named(family.name).agents)
    for agent in agents:
        if not _is_users(agent):
            checks.choice("the agent", parse_agent(agent)[0], [*names, *LEARNERS, ALL])

    sweeps: dict[str, dict[str, object]] = {}
    for env_id, family in families.items():
        sweep = {"env": env_id, "seeds": n_seeds, "vary_scenario": True, "regret": False}
        suite = suite_named(family.name).agents
        entrants = [agent for agent in agents if _is_users(agent) or parse_agent(agent)[0] in (*suite, *LEARNERS)]
        if ALL in agents:
            entrants = [*(each.label for each in plan_sweep(sweep | {"seeds": 1}).entrants), *entrants]
        if not agents:
            sweeps[env_id] = sweep
        elif entrants or asked:
            sweeps[env_id] = sweep | {"agents": list(dict.fromkeys([*entrants, FLOOR, REFERENCES[env_id]]))}
    return sweeps


def _is_users(agent: str) -> bool:
    return ":" in parse_agent(agent)[0]
