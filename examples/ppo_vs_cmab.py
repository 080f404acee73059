"""Train PPO to rank video tiles, and compare it with the CMAB. Needs the sb3 extra."""

import sys

from stable_baselines3 import PPO

import rsma_agents
from rsma_gym.sb3 import make_vec_env

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
SEEDS = int(sys.argv[2]) if len(sys.argv) > 2 else 10
ENV_ID = "VR-Tiles-v0"

venv = make_vec_env(ENV_ID, n_envs=16, seed=0)  # a priority per tile in, a feasible allocation out
model = PPO(
    "MlpPolicy", venv, gamma=0.7, gae_lambda=0.8, learning_rate=1e-3, n_steps=128, batch_size=256, n_epochs=5, seed=0
)
model.learn(STEPS)

agents = {"ppo": rsma_agents.from_sb3(model), "cmab": "cmab", "reactive": "reactive"}
results = rsma_agents.evaluate(ENV_ID, agents, seeds=SEEDS)
print(results.groupby("agent", sort=False)[["reward", "waste", "regret"]].mean().round(4))
