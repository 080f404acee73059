"""Run PBR for one episode, then compare it with two baselines on paired seeds."""

import sys

import gymnasium as gym

import rsma_agents

SEEDS = int(sys.argv[1]) if len(sys.argv) > 1 else 10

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
