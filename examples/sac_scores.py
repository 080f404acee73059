"""Train SAC, which needs continuous actions, to score the precoders. Needs the sb3 extra."""

import sys

from stable_baselines3 import SAC

import rsma_agents
from rsma_gym.sb3 import PowerMultiplier, make_vec_env

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 50_000
SEEDS = int(sys.argv[2]) if len(sys.argv) > 2 else 10
ENV_ID = "RSMA-Small-v0"

venv = make_vec_env(ENV_ID, n_envs=16, seed=0, action="scores")  # the N highest scores are sensed
model = SAC("MlpPolicy", venv, gamma=0, learning_rate=1e-3, buffer_size=50_000, learning_starts=1000, seed=0)
model.learn(STEPS, callback=PowerMultiplier())

results = rsma_agents.evaluate(ENV_ID, {"sac": rsma_agents.from_sb3(model), "random": "random"}, seeds=SEEDS)
print(results.groupby("agent", sort=False)[["reward", "power", "regret"]].mean().round(3))
