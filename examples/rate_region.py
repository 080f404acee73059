"""The rates that two users can have together under rate splitting, SDMA and NOMA, with no environment.

Each point of a region's edge is the best weighted sum of the rates, for one pair of weights. Writes rate-region.png.
"""

import matplotlib.pyplot as plt
import numpy as np

from rsma_agents import optimize_precoder

SNR_DB = 20
ANTENNAS = 4
PHASE_STEP = np.pi / 9  # from one antenna to the next, for the second user; small, so the two are hard to tell apart
SECOND_AMPLITUDE = 0.6

channels = np.array([np.ones(ANTENNAS), SECOND_AMPLITUDE * np.exp(1j * PHASE_STEP * np.arange(ANTENNAS))])
ratios = np.concatenate([[1e-3], np.logspace(-1, 1, 40), [1e3]])
weights = np.column_stack([np.ones_like(ratios), ratios])

figure, axes = plt.subplots()
print("scheme  the most for user 1, for user 2, and for both together")
for scheme in ("rsma", "sdma", "noma"):
    edge = optimize_precoder(channels, SNR_DB, scheme=scheme, weights=weights).user_rates
    print(f"{scheme:8}{edge[:, 0].max():.2f}  {edge[:, 1].max():.2f}  {edge.sum(axis=1).max():.2f}")
    axes.plot(*edge.T, ".-", label=scheme.upper())
axes.set(xlabel="rate of user 1 (bit/s/Hz)", ylabel="rate of user 2 (bit/s/Hz)", xlim=0, ylim=0)
axes.legend()
figure.savefig("rate-region.png")
