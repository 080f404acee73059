"""Trains PPO and SAC on the `powers` wrapper with the shipped settings, and prints the table of docs/beamforming.md.

Each is set against the best fixed split of power over the same beams, on seeds 0–29. Training uses seeds from 1000 up.
Name algorithms on the command line to run only those.
"""

import sys
import time

import gymnasium as gym
import numpy as np
import pandas as pd
import torch
from rsma_agents.sb3.training import build, shipped_settings
from scipy.optimize import minimize

import rsma_agents
import rsma_gym
from rsma_agents.core.intervals import estimate
from rsma_gym.radio.beams import split_beams, squared
from rsma_gym.wrappers import wrap
from timing import row, table

ENV_ID, N_SEEDS, TRAINING_SEEDS = "RSMA-Beamforming-v0", 30, (1000, 2000, 3000)


def best_fixed_shares():
    """The best constant shares of the power on 10,000 channels, searched from each number of private streams."""
    envs = gym.make_vec(ENV_ID, 10_000)
    problem, (obs, _) = rsma_gym.problem(envs), envs.reset(seed=1000)
    beams = split_beams(*problem.belief(obs), problem.max_power)
    gains = problem.max_power * squared(rsma_gym.privileged(envs).channels() @ beams.mT)

    def loss(amplitudes):
        return -problem.objective.of_gains(gains * amplitudes**2 / (amplitudes**2).sum(), problem.max_power).mean()

    users = np.arange(problem.n_users)
    found = [minimize(loss, np.append(1, 0.2 * (users <= last))) for last in users]
    powers = min(found, key=lambda result: result.fun).x ** 2
    return powers / powers.sum()


def fixed_rewards(shares):
    envs = wrap(gym.make_vec(ENV_ID, N_SEEDS), "powers")
    envs.reset(seed=0)
    snr = rsma_gym.problem(envs).max_power
    actions = np.tile(2 * np.log1p(snr * shares) / np.log1p(snr) - 1, (N_SEEDS, 1))
    return np.mean([envs.step(actions)[1] for _ in range(rsma_gym.problem(envs).horizon)], axis=0)


def rewards(agent):
    envs = gym.make_vec(ENV_ID, N_SEEDS)
    return rsma_agents.run(envs, rsma_agents.make(agent, envs, 0), 0)["reward"].mean(axis=0)


def report(name, steps, values, fixed, seconds=""):
    gain = estimate(pd.Series(values - fixed))
    row(name, steps, f"{values.mean():.2f}", f"{gain.mean:+.2f} ± {gain.ci95:.2f}", seconds)


if __name__ == "__main__":
    torch.set_num_threads(1)
    shares = best_fixed_shares()
    fixed = fixed_rewards(shares)
    table("Policy", "Steps", "Sum-rate", "Gain over the fixed split", "Core seconds")
    row(f"the best fixed split ({shares[0]:.1%} common)", "", f"{fixed.mean():.2f}", "", "")
    report("`rs-rzf`", "", rewards("rs-rzf"), fixed)
    for algo in sys.argv[1:] or ["ppo", "sac"]:
        steps = shipped_settings("beamforming", algo).steps
        for seed in TRAINING_SEEDS:
            began = time.process_time()
            model, callbacks = build(ENV_ID, algo, {}, seed)
            model.learn(steps, callback=callbacks)
            seconds = f"{time.process_time() - began:.0f}"
            report(f"{algo.upper()}, seed {seed}", f"{steps:,}", rewards(rsma_agents.from_sb3(model)), fixed, seconds)
