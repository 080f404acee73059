"""The two usual plots of a reflecting surface: the sum-rate against the power, and against the number of elements.

python surface_curves.py     # writes surface-curves.png
"""

import argparse

import gymnasium as gym
import pandas as pd
from matplotlib.figure import Figure

import rsma_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=100, help="episodes for each point, each with its own places")
SEEDS = parser.parse_args().seeds
POWERS_DBM, ELEMENTS = [20, 30, 40, 50], [16, 36, 64, 100, 144]
SCENARIO = {"power_dbm": 40, "n_elements": 100, "max_episode_steps": 2}
# Each line's agent, and what it changes in the scenario.
SCHEMES = {
    "optimised phases, RSMA": ("direct", {}),
    "optimised phases, SDMA": ("direct,rate_splitting=False", {}),
    "random phases, RSMA": ("random-phases", {}),
    "no surface, RSMA": ("direct", {"n_elements": 0}),
}


def curves(argument, values, heading):
    """The mean sum-rate of each scheme. A seed keeps its places and its direct links at every point."""
    table = pd.DataFrame(index=pd.Index(values, name=heading), columns=list(SCHEMES), dtype=float)
    for value in values:
        for label, (agent, changes) in SCHEMES.items():
            scenario = SCENARIO | {argument: value} | changes
            envs = gym.make_vec("RSMA-RIS-v0", SEEDS, **scenario)
            table.loc[value, label] = rsma_agents.run(envs, rsma_agents.make(agent, envs, 0), 0)["reward"].mean()
    print(table.round(2).T, end="\n\n")
    return table


figure = Figure(figsize=(10, 4), layout="constrained")
left, right = figure.subplots(1, 2)
style = {"marker": "o", "grid": True, "ylabel": "sum-rate (bit/s/Hz)"}
curves("power_dbm", POWERS_DBM, "transmit power (dBm)").plot(ax=left, title="100 elements", **style)
curves("n_elements", ELEMENTS, "number of elements").plot(ax=right, title="40 dBm", legend=False, **style)
figure.savefig("surface-curves.png")
