"""What the forecast alone is worth, on seeds 0–29, or 0–4 beyond four antennas, for docs/results.md.

The rows on files need the published channels, in the folder that RSMA_GYM_DATA names.
"""

import os
from pathlib import Path

import gymnasium as gym
import pandas as pd

import rsma_agents
import rsma_gym
from rsma_agents.core.catalogue import objection
from rsma_agents.core.intervals import estimate
from timing import row, table

ID, AGING = "RSMA-Beamforming-v0", "RSMA-Aging-v0"
N_SEEDS, N_SEEDS_OF_LARGE = 30, 5
CLUSTERED = {"channel": "clustered"}
FILES = {
    "measured indoors, line of sight": ("indoor_8x8_los_c.mat", "user,antenna,slot"),
    "measured indoors, no line of sight": ("indoor_8x8_nlos_c.mat", "user,antenna,slot"),
    "ray-traced, independent drops": ("Channels_B_16_U_16_Ch_100.mat", "antenna,user,slot"),
    "simulated urban cell": ("umi_3p5GHz_ula64.npz", "user,slot,antenna"),
}


def cases():
    """Each row's title, agent, id and arguments."""
    yield f"`{ID}`", "direct", ID, {}
    yield f"`{AGING}`", "direct", AGING, {}
    yield "the same for `rs-wmmse`", "rs-wmmse", AGING, {}
    yield "the same with `csi_error=0`", "direct", AGING, {"csi_error": 0}
    correlation = rsma_gym.problem(gym.make(AGING)).delay_correlation
    markov = {"csi_error": 0, "csi_delay": 1, "history": 8, "slot_correlation": correlation}
    yield "Gauss–Markov fading of that correlation, `csi_error=0`", "direct", ID, markov
    yield "`blockage=(0.2, 5, 30)`", "direct", ID, {"blockage": (0.2, 5, 30)}
    yield '`channel="clustered"`', "direct", ID, CLUSTERED
    for size in (16, 64):
        yield f"the same, {size} antennas and 8 users", "direct", ID, CLUSTERED | {"n_antennas": size, "n_users": 8}
    for title, (name, axes) in FILES.items() if "RSMA_GYM_DATA" in os.environ else ():
        file = Path(os.environ["RSMA_GYM_DATA"], "channels", name)
        key = {"channel_key": "H"} if "indoor" not in name else {}
        yield title, "direct", ID, {"channel": file, "channel_axes": axes, "normalize": "user"} | key


def rewards(agent, envs):
    return pd.Series(rsma_agents.run(envs, rsma_agents.make(agent, envs, 0), 0)["reward"].mean(axis=0))


if __name__ == "__main__":
    table("Scenario", "Without the forecast", "With it", "Gain", "`oracle`")
    for title, agent, env_id, arguments in cases():
        is_large = rsma_gym.problem(gym.make(env_id, **arguments)).n_antennas > 4
        envs = gym.make_vec(env_id, N_SEEDS_OF_LARGE if is_large else N_SEEDS, **arguments)
        plain, learned = (rewards(f"{agent},forecast={flag}", envs) for flag in (False, True))
        gain = estimate(learned - plain)
        told = "" if objection("oracle", envs) else f"{rewards('oracle', envs).mean():.2f}"
        row(title, f"{plain.mean():.2f}", f"{learned.mean():.2f}", f"{gain.mean:+.2f} ± {gain.ci95:.2f}", told)
