"""Train PPO to rank video tiles, and compare it with the CMAB. Needs the sb3 extra."""

import argparse

from stable_baselines3 import PPO

import rsma_agents
from rsma_gym.sb3 import RowPolicy, make_vec_env

SETTINGS = {"gamma": 0.9, "learning_rate": 1e-3, "n_steps": 64, "batch_size": 256, "n_epochs": 4}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="VR-Delayed-v0")
    parser.add_argument("--steps", type=int, default=150_000)
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
    parser.add_argument("--out", default="ppo-tiles.zip", help="the file for the model")
    options = parser.parse_args()

    # Each tile is a row of features, and one small network gives every row its priority.
    venv = make_vec_env(options.env, n_envs=16, seed=options.seed, action="rows")
    model = PPO(RowPolicy, venv, seed=options.seed, **SETTINGS)
    model.learn(options.steps)
    model.save(options.out)

    # `constant` searches for the twin's best fixed action. Only a lead over it shows that PPO has learned something.
    agents = {"cmab": "cmab", "reactive": "reactive", "constant": "constant,runs=1", "ppo": f"sb3:{options.out}"}
    print(rsma_agents.tabulate(rsma_agents.evaluate(options.env, agents, options.seeds)))


if __name__ == "__main__":
    main()
