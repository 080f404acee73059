"""Write an agent for the quality ladder, and compare it with two built-in ones."""

import argparse

import rsma_agents
from rsma_gym.ladder import knapsack

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=30, help="episodes to score on")
SEEDS = parser.parse_args().seeds
CROWD_SHARE = 0.6  # the rest of the expected view comes from the viewer's own motion
RESERVE_S = 1.5  # the buffer to aim for; above it the agent spends more than the link carries, and below it less


class Mixer(rsma_agents.Agent):
    """Mixes the two views that the player offers, and spends the bits that the last downloads suggest."""

    def reset(self, obs, info):
        self.utility = info["utility"]

    def act(self, obs):
        measured = obs["throughput_mbps"][obs["throughput_mbps"] > 0]
        rate_mbps = len(measured) / (1 / measured).sum() if len(measured) else 0
        time_s = self.problem.segment_s + 0.2 * (obs["buffer_s"][0] - RESERVE_S)
        weights = CROWD_SHARE * obs["crowd"] + (1 - CROWD_SHARE) * obs["predicted"]
        return knapsack(weights, obs["sizes_mbit"], obs.get("utility", self.utility), rate_mbps * time_s)


if __name__ == "__main__":
    agents = {"mixer": Mixer, "pyramid": "pyramid", "blend": "blend"}
    results = rsma_agents.evaluate("VR-Ladder-v0", agents, seeds=SEEDS, n_jobs=1)
    print(results.groupby("agent", sort=False)[["reward", "quality", "stall_ratio", "variation"]].mean().round(3))
