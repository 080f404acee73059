"""Train PPO to choose precoders within the power budget, and compare it with PBR. Needs the sb3 extra."""

import sys

from stable_baselines3 import PPO

import rsma_agents
from rsma_gym.sb3 import PowerMultiplier, make_vec_env

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 200_000
SEEDS = int(sys.argv[2]) if len(sys.argv) > 2 else 10
ENV_ID = sys.argv[3] if len(sys.argv) > 3 else "RSMA-PBR-v0"

venv = make_vec_env(ENV_ID, n_envs=16, seed=0)
# gamma=0: a slot's choice changes nothing later but the queue, and the reward already prices power.
model = PPO("MlpPolicy", venv, gamma=0, learning_rate=3e-3, n_steps=64, batch_size=256, n_epochs=4, seed=0)
model.learn(STEPS, callback=PowerMultiplier())

results = rsma_agents.evaluate(ENV_ID, {"ppo": rsma_agents.from_sb3(model), "pbr": "pbr"}, seeds=SEEDS)
print(f"PPO trained for {model.num_timesteps} steps; PBR starts each episode from nothing.")
print(results.groupby("agent", sort=False)[["reward", "power", "regret"]].mean().round(3))
