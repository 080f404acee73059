"""Train PPO to choose precoders within the power budget, and compare it with PBR. Needs the sb3 extra."""

import argparse

from stable_baselines3 import PPO

import rsma_agents
from rsma_gym.sb3 import make_vec_env

# gamma=0: a slot's choice changes nothing later but the queue, and the reward already prices power.
SETTINGS = {"gamma": 0, "learning_rate": 3e-3, "n_steps": 64, "batch_size": 256, "n_epochs": 4, "ent_coef": 0.01}
PRICE = {"rate": 0.02}  # the price of power rises while the policy overspends, and falls otherwise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="RSMA-PBR-v0")
    parser.add_argument("--steps", type=int, default=200_000)
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
    parser.add_argument("--out", default="ppo-sensing.zip", help="the file for the model")
    options = parser.parse_args()

    venv = make_vec_env(options.env, n_envs=16, seed=options.seed, price=PRICE)
    model = PPO("MlpPolicy", venv, seed=options.seed, **SETTINGS)
    model.learn(options.steps)
    model.save(options.out)

    # `constant` searches for the twin's best fixed action. Only a lead over it shows that PPO has learned something.
    agents = {"pbr": "pbr", "constant": "constant,runs=1", "ppo": f"sb3:{options.out}"}
    print(rsma_agents.tabulate(rsma_agents.evaluate(options.env, agents, options.seeds)))


if __name__ == "__main__":
    main()
