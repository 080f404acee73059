"""`rsma-gym list`."""

from collections.abc import Mapping
from typing import Annotated

import typer

import rsma_gym
from rsma_agents.core.catalogue import GENERAL_AGENTS, GENERAL_LEARNERS, SB3_ALGORITHMS, SUITES
from rsma_agents.core.suite import Listing


def list_all(
    module: Annotated[str | None, typer.Argument(metavar="[MODULE]", help="Import your own families first.")] = None,
) -> None:
    """List the environments and the agents."""
    if module is not None:
        from rsma_agents.experiments.planning.setups import import_module

        import_module(module)
    families = rsma_gym.FAMILIES.values()
    sections: dict[str, Mapping[str, rsma_gym.Variant | rsma_gym.ParallelVariant | Listing]] = {
        "Gymnasium environments": {name: entry for each in families for name, entry in each.ids.items()},
        "Their twins, on which any RL library learns as it is": {
            twin: rsma_gym.Variant(f"for training; score the model on {name}")
            for each in families
            for twin, name in each.rl_ids.items()
        },
        "PettingZoo environments": {name: entry for each in families for name, entry in each.parallel_ids.items()},
    }
    sections |= {f"Agents for {kind}": {**suite.agents, **suite.learners} for kind, suite in SUITES.items()}
    algorithms = {name: Listing(name, f"learns by Stable-Baselines3's {name.upper()}") for name in SB3_ALGORITHMS}
    sections["For every family"] = GENERAL_AGENTS | GENERAL_LEARNERS | algorithms
    width = max(len(name) for entries in sections.values() for name in entries)
    for title, entries in sections.items():
        print(title, *(f"  {name:<{width}}  {entry.summary}" for name, entry in entries.items()), "", sep="\n")
