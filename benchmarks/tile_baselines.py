"""Whether the ranking baselines' default chance of arrival is fair: its QoE beside that of the best fixed chance.

    python benchmarks/tile_baselines.py

The recorded links need RSMA_GYM_DATA to name the folder of published data.
"""

import os
from pathlib import Path

import gymnasium as gym

import rsma_agents
from timing import row, table

N_SEEDS = 30
CHANCES = (0.7, 0.8, 0.85, 0.9, 0.95, 0.99)
AGENTS = ("probdash", "flare", "random")

scenarios = {
    "`VR-Tiles-v0`": ("VR-Tiles-v0", {}),
    "`VR-Blockage-v0`": ("VR-Blockage-v0", {}),
    **{f"{mhz} MHz": ("VR-Tiles-v0", {"bandwidth_mhz": mhz}) for mhz in (350, 450, 550)},
}
if "RSMA_GYM_DATA" in os.environ:
    for name, folder, format, rate in (("Ghent", "ghent", "ghent", 3), ("Lumos5G", "lumos5g", "pensieve", 150)):
        link = {"link_traces": Path(os.environ["RSMA_GYM_DATA"], "link", folder), "link_format": format}
        scenarios[f"{name}, {rate} Mbit/s per tile"] = "VR-Tiles-v0", link | {"tile_rate_mbps": rate}


def qoe(envs, agent, chance):
    return rsma_agents.run(envs, rsma_agents.make(agent, envs, 0, chance=chance), 0)["reward"].mean()


table("Link", *(f"`{agent}`" for agent in AGENTS))
for name, (env_id, arguments) in scenarios.items():
    envs, cells = gym.make_vec(env_id, N_SEEDS, **arguments), []
    for agent in AGENTS:
        best, chance = max((qoe(envs, agent, chance), chance) for chance in CHANCES)
        cells.append(f"{qoe(envs, agent, None) - best:+.3f} ({chance})")
    row(name, *cells)
