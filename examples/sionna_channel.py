"""Precoder sensing on 3GPP urban micro channels, which Sionna draws anew for each episode.

It needs `pip install sionna-no-rt`.
"""

import argparse

from sionna.phy import config
from sionna.phy.channel import gen_single_sector_topology
from sionna.phy.channel.tr38901 import PanelArray, UMi

import rsma_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--slots", type=int, default=300, help="in an episode")
SLOTS = parser.parse_args().slots
SEEDS = 3
ROWS, COLUMNS = 2, 8  # of antennas, half a wavelength apart
USERS = 4
CARRIER_HZ = 3.5e9
SLOT_S = 0.01
SPEED_MPS = 3.0


def urban_micro(rng, n_slots):
    """One episode's channels, as complex (slots, users, antennas)."""
    config.seed = int(rng.integers(2**32))  # so that the episode's seed fixes Sionna's draws
    station = PanelArray(ROWS, COLUMNS, "single", "V", "38.901", CARRIER_HZ)
    handset = PanelArray(1, 1, "single", "V", "omni", CARRIER_HZ)
    model = UMi(CARRIER_HZ, "low", ut_array=handset, bs_array=station, direction="downlink")
    topology = gen_single_sector_topology(1, USERS, "umi", min_ut_velocity=SPEED_MPS, max_ut_velocity=SPEED_MPS)
    model.set_topology(*topology)
    # The axes are batch, user, user's antenna, base station, its antenna, path and slot.
    paths, _ = model(n_slots, 1 / SLOT_S)
    # At the carrier itself, the channel is the sum of the paths.
    return paths.cpu().numpy()[0, :, 0, 0].sum(axis=2).transpose(2, 0, 1)


scenario = {"channel": urban_micro, "normalize": "user", "codebook": "dft", "max_episode_steps": SLOTS}
# Sionna numbers the antennas column by column, from the top.
scenario |= {"array_shape": (ROWS, COLUMNS), "antenna_order": "columns-down"}
results = rsma_agents.evaluate("RSMA-PBR-v0", ["random", "pbr", "genie"], SEEDS, scenario, n_jobs=1)
print(results.groupby("agent", sort=False)[["reward", "power", "regret"]].mean().round(2))
