"""Three interfering base stations: PBR in each, against one PPO policy for all. Needs the sb3 extra."""

import argparse

from stable_baselines3 import PPO

import rsma_agents
from rsma_gym.sb3 import make_vec_env

ENV_ID = "rsma/multi_cell-v0"
SCENARIO = {
    "n_antennas": 8,
    "n_users": 2,
    "n_precoders": 32,
    "n_sensed": 2,
    "channel": "clustered",
    "codebook": "beams",
}
SETTINGS = {"gamma": 0, "learning_rate": 3e-3, "n_steps": 64, "batch_size": 256, "n_epochs": 4}
PRICE = {"rate": 0.02}  # the price of power rises while the policy overspends, and falls otherwise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
    parser.add_argument("--out", default="ppo-cells.zip", help="the file for the model")
    options = parser.parse_args()

    # Every cell of every copy is a lane. Cells have their own codebooks, so the observation says which one it is.
    venv = make_vec_env(ENV_ID, n_envs=4, seed=options.seed, env_kwargs=SCENARIO, price=PRICE)
    model = PPO("MlpPolicy", venv, seed=options.seed, **SETTINGS)
    model.learn(options.steps)
    model.save(options.out)

    agents = {"pbr": "pbr", "random": "random", "ppo": f"sb3:{options.out}"}
    print(rsma_agents.tabulate(rsma_agents.evaluate(ENV_ID, agents, options.seeds, SCENARIO)))


if __name__ == "__main__":
    main()
