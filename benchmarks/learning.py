"""What Stable-Baselines3's PPO earns with no settings on a twin, beside a fixed action and a classic baseline.

python benchmarks/learning.py [ID...]
"""

from timing import row, table  # first: it holds torch to one thread

# isort: split
import argparse

import gymnasium as gym
from stable_baselines3 import PPO

import rsma_agents
import rsma_gym
from rsma_agents.core.measures import OVERSPEND_TOLERANCE, with_interval
from rsma_agents.experiments.commands.benchmark.protocol import CONSTANTS
from rsma_agents.experiments.commands.evaluate import run_plan
from rsma_agents.experiments.planning.grid import plan_sweep

SEEDS, STEPS = 30, 100_000
BASELINES = {"RSMA-PBR-v0": "pbr", "VR-Tiles-v0": "cmab", "RSMA-RIS-v0": "random-phases"}
TWINS = {bare: twin for family in rsma_gym.FAMILIES.values() for twin, bare in family.rl_ids.items()}


def rewards(env_id, agent):
    """The agent's mean reward with its interval, marked if it overspends."""
    results, _ = run_plan(plan_sweep({"env": env_id, "agents": [agent], "seeds": SEEDS, "regret": False}), 1)
    (summary,) = (each for _, each in rsma_agents.summarize(results).iterrows())
    overspends = "budget" in results and results["power"].mean() > (1 + OVERSPEND_TOLERANCE) * results["budget"].mean()
    text = with_interval(summary["reward", "mean"], summary["reward", "ci95"], ".3f")
    return f"{text}, overspends" if overspends else text


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("env_ids", nargs="*", metavar="ID", help=f"some of {', '.join(BASELINES)}")
    table("Twin", "Stock PPO", "The best fixed action", "A classic baseline")
    for env_id in parser.parse_args().env_ids or BASELINES:
        model = PPO("MlpPolicy", gym.make(TWINS[env_id]), seed=0).learn(STEPS)
        agents = rsma_agents.from_sb3(model), f"fixed,values={CONSTANTS[env_id]}", BASELINES[env_id]
        stock, fixed, baseline = (rewards(env_id, agent) for agent in agents)
        row(f"`{TWINS[env_id]}`", stock, fixed, f"`{BASELINES[env_id]}` {baseline}")
