"""3GPP's XR capacity with and without rate splitting: the most users of whom 90% get over 99% of their frames on time.

python xr_capacity.py --seeds 300     # writes xr-capacity.png
"""

import argparse

import pandas as pd

import rsma_agents

SATISFIED_PERCENT = 90

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--agent", default="index", help="a scheduling rule")
parser.add_argument("--aim", default="users", choices=["users", "frames"], help="satisfied users, or frames on time")
parser.add_argument("--seeds", type=int, default=300)
parser.add_argument("--most-users", type=int, default=7)
parser.add_argument("--slots", type=int, default=2000, help="120 frames for each user, of which it may lose one")
parser.add_argument("--sic-error", type=float, default=0.0, help="the share of the common stream that is not cancelled")
options = parser.parse_args()
if options.seeds < 2:
    parser.error("an interval needs at least 2 seeds")


def capacity(satisfied):
    """In words, the number of users before the first that falls short."""
    too_many = satisfied.index[satisfied < SATISFIED_PERCENT]
    return f"{too_many[0] - 1}" if len(too_many) else f"at least {satisfied.index[-1]}"


agent = f"{options.agent},aim={options.aim}"
schemes = {"RSMA": agent, "SDMA": f"{agent},rate_splitting=False"}
means, margins = {}, {}
for n_users in range(1, options.most_users + 1):
    scenario = {"n_users": n_users, "sic_error": options.sic_error, "max_episode_steps": options.slots}
    summary = rsma_agents.summarize(rsma_agents.evaluate("RSMA-XR-v0", schemes, options.seeds, scenario, n_jobs=1))
    means[n_users], margins[n_users] = 100 * summary["satisfied", "mean"], 100 * summary["satisfied", "ci95"]
means, margins = (pd.DataFrame(each).T.rename_axis(index="users", columns=None) for each in (means, margins))

print("Satisfied users in percent, with 95% intervals")
print((means.round(1).astype(str) + " ± " + margins.round(1).astype(str)).to_string())
for scheme in schemes:
    mean, margin = means[scheme], margins[scheme]
    print(
        f"The capacity of {scheme} is {capacity(mean)} users. "
        f"The intervals' lower ends give {capacity(mean - margin)}, and their upper ends {capacity(mean + margin)}."
    )

axes = means.plot(yerr=margins, marker="o", capsize=3, grid=True, ylabel="satisfied users (%)", xticks=means.index)
axes.axhline(SATISFIED_PERCENT, color="black", linestyle="--", linewidth=1)
axes.figure.savefig("xr-capacity.png")
