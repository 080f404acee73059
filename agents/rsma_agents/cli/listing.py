"""`rsma-gym list`."""

from typing import Any

import rsma_gym
from rsma_agents.core.catalogue import AGENTS


def list_all() -> None:
    """List the environments and the agents."""
    families = rsma_gym.FAMILIES.values()
    sections: dict[str, Any] = {
        "Gymnasium environments": {name: entry for each in families for name, entry in each.ids.items()},
        "PettingZoo environments": {name: entry for each in families for name, entry in each.parallel_ids.items()},
    }
    sections |= {f"Agents for {kind}": entries for kind, entries in AGENTS.items()}
    for title, entries in sections.items():
        print(title, *(f"  {name:<22}{entry.summary}" for name, entry in entries.items()), "", sep="\n")
