"""Write a viewport predictor, and compare it with the built-in ones where poses arrive late."""

import argparse

import numpy as np
import pandas as pd

import rsma_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
SEEDS = parser.parse_args().seeds


def levelling(known, ahead, viewing):
    """Keep turning, ever more slowly, and drift back to the horizon. Poses are (yaw, pitch) in radians."""
    step = known[-1] - known[max(len(known) - 2, 0)]
    step[0] = (step[0] + np.pi) % (2 * np.pi) - np.pi  # crossing ±180° is no jump
    poses = known[-1] + np.outer(4 * (1 - 0.8**ahead), step)
    poses[:, 1] *= 0.95**ahead
    return poses


rows = {}
for name, predictor in {"hold": "hold", "linear": "linear", "levelling": levelling}.items():
    results = rsma_agents.evaluate("VR-Delayed-v0", ["predicted"], SEEDS, {"predictor": predictor}, n_jobs=1)
    rows[name] = results[["reward", "waste", "regret"]].mean()
print(pd.DataFrame(rows).T.round(4))
