"""Train SAC, which needs continuous actions, to score the precoders. Needs the sb3 extra."""

import argparse

from stable_baselines3 import SAC

import rsma_agents
from rsma_gym.sb3 import make_vec_env

SETTINGS = {"gamma": 0, "learning_rate": 1e-3, "buffer_size": 50_000, "learning_starts": 1000}
PRICE = {"rate": 0.02}  # the price of power rises while the policy overspends, and falls otherwise


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--env", default="RSMA-Small-v0")
    parser.add_argument("--steps", type=int, default=50_000)
    parser.add_argument("--seed", type=int, default=0, help="of the training")
    parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
    parser.add_argument("--out", default="sac-sensing.zip", help="the file for the model")
    options = parser.parse_args()

    # The precoders with the N highest scores are sensed.
    venv = make_vec_env(options.env, n_envs=16, seed=options.seed, action="scores", price=PRICE)
    model = SAC("MlpPolicy", venv, seed=options.seed, **SETTINGS)
    model.learn(options.steps)
    model.save(options.out)

    agents = {"pbr": "pbr", "random": "random", "sac": f"sb3:{options.out},vec_normalize=false"}
    print(rsma_agents.tabulate(rsma_agents.evaluate(options.env, agents, options.seeds)))


if __name__ == "__main__":
    main()
