"""Run PBR for one episode, then compare it with two baselines on paired seeds."""

import argparse

import gymnasium as gym

import rsma_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
SEEDS = parser.parse_args().seeds

env = gym.make("rsma_gym:RSMA-PBR-v0")
agent = rsma_agents.make("pbr", env, seed=0, v=20)

obs, info = env.reset(seed=0)
agent.reset(obs, info)
rates, truncated = [], False
while not truncated:
    obs, reward, terminated, truncated, info = env.step(agent.act(obs))
    agent.learn(obs, reward, terminated, truncated, info)
    rates.append(reward)
print(f"one episode of PBR: {sum(rates) / len(rates):.2f} bit/s/Hz over {len(rates)} slots")

results = rsma_agents.evaluate("RSMA-PBR-v0", ["pbr", "random", "oracle"], seeds=SEEDS)
print(results.groupby("agent", sort=False)[["reward", "power", "regret"]].mean().round(3))
