"""Finds the defaults of the quality ladder's baselines, and of `blend`.

    python benchmarks/ladder_tuning.py DATA [AGENT...]

DATA holds video/wu and link/ghent4g. The score is the mean reward on the synthetic default and on the video
`football`, over seeds from 1000 up. From an agent's defaults, one argument at a time moves to a neighbouring value,
until no such move gains. The defaults are tuned if this prints them back.
"""

import inspect
import sys
from functools import cache
from pathlib import Path

import gymnasium as gym
import numpy as np

import rsma_agents
import timing
from rsma_gym.core.lazy import load

ENV_ID = "VR-Ladder-v0"
BASELINES = ("uniform", "pyramid", "knapsack", "bola360", "mpc")
TUNING_VIDEO = "football"
FIRST_SEED, N_SEEDS = 1000, 64
LEAST_GAIN = 2e-4
VALUES = {
    "view": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1],
    "safety": [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1.0],
    "buffer_gain": [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4, 0.5, 0.6],
    "window": [1, 2, 3, 5, 8],
    "radius_deg": [0, 15, 30, 45, 60, 75, 90],
    "step_deg": [5, 10, 15, 20, 25, 30, 45],
    "caution": [0, 0.1, 0.25, 0.5, 1],
    "buffer_value": [0, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5],
    # With less of these two, mpc falls far below a constant level once variation is dear.
    "doubt": [0.025, 0.05, 0.1, 0.15, 0.2, 0.3],
    "noise": [0.25, 0.5, 1],
    "v": [0.6, 0.8, 0.9, 0.95, 1.0, 1.05, 1.1, 1.2, 1.3, 1.5, 2.0, 3.0],
    "gamma": [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.4, 0.5, 0.7, 1.0, 2.0],
    "link_spread": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6],
    "habit": [0, 0.1, 0.2, 0.3, 0.4, 0.5],
    "blur": [0, 0.15, 0.3, 0.45, 0.6, 0.8],
}
# These trade against each other along a ridge, so they also move together.
PAIRS = [("safety", "buffer_gain"), ("radius_deg", "step_deg"), ("v", "gamma")]


def real_data(data, *videos):
    """The arguments for these videos of Wu et al. over the Ghent 4G logs at half their rate."""
    return {
        "videos": [data / "video" / "wu" / video for video in videos],
        "tile_order": "rows",
        "head_format": "sabre360",
        "link_traces": data / "link" / "ghent4g",
        "link_format": "sabre",
        "link_scale": 0.5,
    }


def neighbours(setting):
    """The settings that are one move away."""
    moves = [{name: step} for name in setting for step in (-1, 1)]
    moves += [{one: step, other: -step} for one, other in PAIRS if one in setting for step in (-1, 1)]
    for move in moves:
        places = {name: VALUES[name].index(setting[name]) + step for name, step in move.items()}
        if all(0 <= place < len(VALUES[name]) for name, place in places.items()):
            yield setting | {name: VALUES[name][place] for name, place in places.items()}


def tune(name, envs):
    """The best setting that the search reaches, and its reward on each env."""

    @cache
    def rewards(**setting):
        runs = [rsma_agents.run(env, rsma_agents.make(name, env, FIRST_SEED, **setting), FIRST_SEED) for env in envs]
        return np.array([np.nanmean(run["reward"]) for run in runs])

    parameters = inspect.signature(load(rsma_agents.AGENTS["ladder"][name].target)).parameters
    setting = {key: parameter.default for key, parameter in parameters.items() if key in VALUES}
    while True:
        best = max(neighbours(setting), key=lambda each: rewards(**each).mean())
        if rewards(**best).mean() < rewards(**setting).mean() + LEAST_GAIN:
            return setting, rewards(**setting)
        setting = best


def main(data, *names):
    scenarios = {}, real_data(Path(data), TUNING_VIDEO)
    envs = [gym.make_vec(ENV_ID, N_SEEDS, autoreset_mode="Disabled", **scenario) for scenario in scenarios]
    timing.table("agent", "arguments", "synthetic", TUNING_VIDEO)
    for name in names or (*BASELINES, "blend"):
        setting, rewards = tune(name, envs)
        arguments = ",".join(f"{key}={value}" for key, value in setting.items())
        timing.row(f"`{name}`", arguments, *(f"{reward:.4f}" for reward in rewards))


if __name__ == "__main__":
    main(*sys.argv[1:])
