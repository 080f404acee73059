"""Trains PPO and SAC on the `powers` action with the shipped settings, and prints the table of docs/beamforming.md.

Each is set against the best fixed split of power over the same beams, on seeds 0–29. Training uses seeds from 1000 up.
Options name other algorithms, training seeds or another id, as in `--algo ppo --seed 1000 --id RSMA-Aging-v0`.
"""

import argparse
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
from rsma_gym.wrappers import for_rl
from timing import row, table

N_SEEDS, N_FITTED_EPISODES = 30, 100
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--id", default="RSMA-Beamforming-v0")
parser.add_argument("--algo", nargs="+", default=["ppo", "sac"])
parser.add_argument("--seed", nargs="+", type=int, default=[1000, 2000, 3000])
OPTIONS = parser.parse_args()
ENV_ID = OPTIONS.id


def best_fixed_shares():
    """The best constant shares of the power on 10,000 channels, searched from each number of private streams."""
    envs = gym.make_vec(ENV_ID, N_FITTED_EPISODES)
    problem, (obs, info), agent = rsma_gym.problem(envs), envs.reset(seed=1000), rsma_agents.make("rzf", envs)
    agent.reset(obs, info)
    slots = []
    for _ in range(problem.horizon):
        beams = split_beams(*agent.belief(obs), problem.max_power)
        slots.append(problem.max_power * squared(rsma_gym.privileged(envs).channels() @ beams.mT))
        agent.learn(*(outcome := envs.step(agent.act(obs))))
        obs = outcome[0]
    gains = np.concatenate(slots)

    def loss(amplitudes):
        return -problem.objective.of_gains(gains * amplitudes**2 / (amplitudes**2).sum(), problem.max_power).mean()

    users = np.arange(problem.n_users)
    found = [minimize(loss, np.append(1, 0.2 * (users <= last))) for last in users]
    powers = min(found, key=lambda result: result.fun).x ** 2
    return powers / powers.sum()


def fixed_rewards(shares):
    envs = for_rl(gym.make_vec(ENV_ID, N_SEEDS), "powers")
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
    for algo in OPTIONS.algo:
        steps = shipped_settings("beamforming", algo).steps
        for seed in OPTIONS.seed:
            began = time.process_time()
            model, callbacks = build(ENV_ID, algo, {}, seed)
            model.learn(steps, callback=callbacks)
            seconds = f"{time.process_time() - began:.0f}"
            report(f"{algo.upper()}, seed {seed}", f"{steps:,}", rewards(rsma_agents.from_sb3(model)), fixed, seconds)
