"""Trains learners on the `powers` action with the shipped settings, and prints the table of docs/beamforming.md.

Each is set against the best fixed split of power over the same beams, on seeds 0–29. Options name other learners or
another id, as in `--algo ppo sac --id RSMA-Aging-v0`.
"""

import argparse

import gymnasium as gym
import numpy as np
import pandas as pd
from scipy.optimize import minimize

import rsma_agents
import rsma_gym
from rsma_gym.radio.beams import split_beams, squared
from rsma_gym.wrappers import for_rl
from timing import row, table

N_SEEDS, N_FITTED_EPISODES = 30, 100
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--id", default="RSMA-Beamforming-v0")
parser.add_argument("--algo", nargs="+", default=["ppo"])
parser.add_argument("--jobs", type=int, help="worker processes; all cores by default")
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


if __name__ == "__main__":
    shares = best_fixed_shares()
    fixed_name = f"the best fixed split ({shares[0]:.1%} common)"
    fixed = pd.DataFrame({"agent": fixed_name, "seed": range(N_SEEDS), "reward": fixed_rewards(shares)})
    results = rsma_agents.evaluate(ENV_ID, ["rs-rzf", *OPTIONS.algo], N_SEEDS, n_jobs=OPTIONS.jobs)
    seconds = rsma_agents.Context.of(results).training_seconds
    summary = rsma_agents.summarize(pd.concat([fixed, results[["agent", "run", "seed", "reward"]]], ignore_index=True))
    table("Policy", "Sum-rate", "Gain over the fixed split", "CPU seconds of a run")
    for name, found in summary.iterrows():
        gain = "" if name == fixed_name else "{mean:+.2f} ± {ci95:.2f}".format(**found["difference"])
        row(name, f"{found['reward', 'mean']:.2f}", gain, f"{seconds[name]:.0f}" if name in seconds else "")
