"""Sum-rate against SNR for rate splitting, SDMA and NOMA, where the estimates' error shrinks as the power to the −0.6.

python rate_vs_snr.py     # writes rate-vs-snr.png
"""

import argparse

import pandas as pd

import rsma_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10, help="episodes for each point")
SEEDS = parser.parse_args().seeds
SNRS_DB = [0, 10, 20, 30, 40]
SCENARIO = {"n_antennas": 2, "n_users": 2, "csi_error_exponent": 0.6}
# One optimiser serves all three schemes, so that they differ only in which streams they may use.
SCHEMES = {"RSMA": "direct", "SDMA": "direct,rate_splitting=False", "NOMA": "noma"}

rows = {}
for snr_db in SNRS_DB:
    results = rsma_agents.evaluate("RSMA-Beamforming-v0", SCHEMES, SEEDS, SCENARIO | {"snr_db": snr_db}, n_jobs=1)
    rows[snr_db] = results.groupby("agent", sort=False)["reward"].mean()
table = pd.DataFrame(rows).rename_axis(index=None, columns="SNR (dB)")
print(table.round(2))

axes = table.T.plot(marker="o", grid=True, ylabel="sum-rate (bit/s/Hz)", title="Two antennas and two users")
axes.figure.savefig("rate-vs-snr.png")
