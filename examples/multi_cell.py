"""Three interfering base stations: PBR in each, against one PPO policy for all. Needs the sb3 extra."""

import sys

import pandas as pd
import pettingzoo
from stable_baselines3 import PPO

import rsma_agents
from rsma_gym.sb3 import PowerMultiplier, make_vec_env

STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
ENV_ID = "rsma/multi_cell-v0"
SCENARIO = {
    "n_antennas": 8,
    "n_users": 2,
    "n_precoders": 32,
    "n_sensed": 2,
    "channel": "clustered",
    "codebook": "beams",
}

# Every cell of every copy is a lane. Cells have their own codebooks, so the observation says which one it is.
venv = make_vec_env(ENV_ID, n_envs=4, seed=0, env_kwargs=SCENARIO)
model = PPO("MlpPolicy", venv, gamma=0, learning_rate=3e-3, n_steps=64, batch_size=256, n_epochs=4, seed=0)
model.learn(STEPS, callback=PowerMultiplier())

env = pettingzoo.make("parallel", ENV_ID, **SCENARIO)
rows = {}
for label, player in {"ppo": rsma_agents.from_sb3(model), "pbr": "pbr", "random": "random"}.items():
    agents = {cell: rsma_agents.make(player, env, seed, agent=cell) for seed, cell in enumerate(env.possible_agents)}
    slots = rsma_agents.run(env, agents, seed=0)
    rows[label] = {"reward": slots["reward"].mean(), "power": slots["power"].mean()}
print(pd.DataFrame(rows).T.round(3))
