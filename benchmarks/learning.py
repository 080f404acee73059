"""Trains each algorithm with the shipped settings and prints the tables of docs/rl.md and docs/own-data.md.

Three training seeds each, scored on seeds 0–29. The channel file's rows need RSMA_GYM_DATA.
"""

import os
import sys
import time
from pathlib import Path

import joblib
import torch

import rsma_agents
from rsma_agents.experiments.training import build

RUNS = [
    ("RSMA-PBR-v0", "ppo", 200_000, ["pbr", "oracle"], {}, {}),
    ("VR-Tiles-v0", "ppo", 200_000, ["reactive", "cmab"], {}, {}),
    ("RSMA-Small-v0", "ppo", 50_000, [], {}, {}),
    ("RSMA-Small-v0", "sac", 50_000, [], {}, {}),
    ("RSMA-Small-v0", "dqn", 50_000, ["random", "pbr", "oracle"], {}, {}),
]
if "RSMA_GYM_DATA" in os.environ:
    file = Path(os.environ["RSMA_GYM_DATA"]) / "channels/umi_3p5GHz_ula64.npz"
    umi = {"channel": file, "channel_key": "H", "channel_axes": "user,slot,antenna", "normalize": "user"}
    parts = umi | {"channel_slots": (0, 700)}, umi | {"channel_slots": (700, 1000)}
    RUNS.append(("RSMA-PBR-v0", "ppo", 100_000, ["pbr", "oracle"], *parts))


def score(env_id, agent, env_kwargs):
    return rsma_agents.evaluate(env_id, [agent], 30, env_kwargs, n_jobs=1).iloc[:, 2:4].mean().tolist()


def train_and_score(env_id, algo, steps, seed, train_on, score_on):
    torch.set_num_threads(1)
    start = time.process_time()
    model, callbacks = build(env_id, algo, train_on, seed)
    model.learn(steps, callback=callbacks)
    seconds = time.process_time() - start
    return *score(env_id, rsma_agents.from_sb3(model), score_on), seconds


if __name__ == "__main__":
    runs = [run for run in RUNS if run[0] in (sys.argv[1:] or [run[0]])]
    jobs = [(env_id, algo, steps, seed, *parts) for env_id, algo, steps, _, *parts in runs for seed in range(3)]
    outcomes = joblib.Parallel(-1, return_as="generator")(joblib.delayed(train_and_score)(*job) for job in jobs)
    print("| Env | Agent | Steps | Reward | Power or waste | Core seconds |\n" + "| --- " * 6 + "|")
    for env_id, algo, steps, baselines, _, score_on in runs:
        name = f"`{env_id}`" + ", urban micro" * bool(score_on)
        rewards, costs, seconds = zip(*(next(outcomes) for _ in range(3)), strict=True)
        cells = [", ".join(f"{value:.3f}" for value in values) for values in (rewards, costs)]
        print(f"| {name} | {algo.upper()} | {steps:,} | {cells[0]} | {cells[1]} | {min(seconds):.0f} |", flush=True)
        for baseline in baselines:
            print("| | `{}` | | {:.3f} | {:.3f} | |".format(baseline, *score(env_id, baseline, score_on)), flush=True)
