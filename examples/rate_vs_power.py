"""Sum-rate against the transmit power in dBm, for four users at random places in a disc 60 m from the base station.

python rate_vs_power.py     # writes rate-vs-power.png
"""

import argparse

import pandas as pd

import rsma_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=30, help="episodes for each point, each with its own places")
SEEDS = parser.parse_args().seeds
POWERS_DBM = [10, 20, 30, 40, 50]
SCENARIO = {
    "bs_position": (0, 0, 10),
    "user_area": {"centre": (60, 0, 1.5), "radius": 30},
    "path_loss": (32.6, 36.7),
    "noise_dbm": -90,
    "csi_error": 0.05,
    "max_episode_steps": 20,
}
SCHEMES = {"RSMA": "direct", "SDMA": "direct,rate_splitting=False", "RZF": "rzf", "MRT": "mrt"}

# A seed keeps its places and its fading at every power, so the curves are smooth with few episodes.
rows = {}
for power_dbm in POWERS_DBM:
    scenario = SCENARIO | {"power_dbm": power_dbm}
    results = rsma_agents.evaluate("RSMA-Beamforming-v0", SCHEMES, SEEDS, scenario, n_jobs=1)
    rows[power_dbm] = results.groupby("agent", sort=False)["reward"].mean()
table = pd.DataFrame(rows).rename_axis(index=None, columns="transmit power (dBm)")
print(table.round(2))

axes = table.T.plot(marker="o", grid=True, ylabel="sum-rate (bit/s/Hz)", title="Four antennas and four users")
axes.figure.savefig("rate-vs-power.png")
