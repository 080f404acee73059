"""Write an agent, and score it against PBR on the same channels."""

import argparse

import numpy as np

import rsma_agents

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--seeds", type=int, default=10, help="episodes to score on")
SEEDS = parser.parse_args().seeds


class CheapGreedy(rsma_agents.Agent):
    """Senses the precoders with the best mean rate so far, among those that fit the budget on their own."""

    def reset(self, obs, info, mask=None):
        self.totals = info["sweep_rates"].copy()
        self.counts = np.ones(self.problem.n_precoders)

    def act(self, obs):
        affordable = self.problem.powers <= self.problem.power_budget
        means = np.where(affordable, self.totals / self.counts, -np.inf)
        return np.argsort(means)[-self.problem.n_sensed :]

    def learn(self, obs, reward, terminated, truncated, info):
        self.totals[info["sensed"]] += info["sensed_rates"]
        self.counts[info["sensed"]] += 1


results = rsma_agents.evaluate("RSMA-PBR-v0", [CheapGreedy, "pbr", "random"], seeds=SEEDS)
print(results.groupby("agent", sort=False)[["reward", "power", "regret"]].mean().round(3))
