"""3GPP's XR capacity with and without rate splitting: the most users of whom 90% get 99% of their frames on time.

python xr_capacity.py --seeds 30     # writes xr-capacity.png
"""

import argparse

import pandas as pd

import rsma_agents

SCHEMES = {"RSMA": "index", "SDMA": "index,rate_splitting=False"}
SATISFIED_PERCENT = 90

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=30)
parser.add_argument("--most-users", type=int, default=8)
parser.add_argument("--slots", type=int, default=2000, help="120 frames for each user, of which it may lose one")
options = parser.parse_args()

shares = {}
for n_users in range(1, options.most_users + 1):
    scenario = {"n_users": n_users, "max_episode_steps": options.slots}
    results = rsma_agents.evaluate("RSMA-XR-v0", SCHEMES, options.seeds, scenario, n_jobs=1)
    shares[n_users] = 100 * results.groupby("agent", sort=False)["satisfied"].mean()
table = pd.DataFrame(shares).rename_axis(index=None, columns="users")
print(table.round(1))
for scheme, satisfied in table.iterrows():
    print(f"The capacity of {scheme} is {max(satisfied.index[satisfied >= SATISFIED_PERCENT], default=0)} users.")

axes = table.T.plot(marker="o", grid=True, ylabel="satisfied users (%)", ylim=(0, 102), xticks=table.columns)
axes.axhline(SATISFIED_PERCENT, color="black", linestyle="--", linewidth=1)
axes.figure.savefig("xr-capacity.png")
