"""Add a problem of your own, and it gets `compare`, `sweep`, `train` and the RL wrappers.

A sensor sees how good its channel is, and chooses a transmit power. Its mean power must stay within a budget. From a
shell in this folder, try: rsma-gym compare own_family:PowerControl-v0
"""

from dataclasses import dataclass

import numpy as np
from gymnasium.spaces import Box

import rsma_agents
import rsma_gym

PEAK_POWER = 4.0
N_QUANTILES = 1000


@dataclass(kw_only=True, eq=False)
class PowerSettings(rsma_gym.Settings):
    budget: float = 0.5
    """The most power that may be spent on average, in W."""


@dataclass(frozen=True, eq=False)
class PowerProblem(rsma_gym.Problem):
    kind = "power-control"
    budget: float


class PowerSimulator(rsma_gym.Simulator):
    """The observation is the channel's gain, and the reward the rate log₂(1 + gain·power)."""

    settings_class = PowerSettings

    def __init__(self, n_lanes, settings):
        problem = PowerProblem(Box(0, np.inf, (1,)), Box(0, 1, (1,)), horizon=None, budget=settings.budget)
        super().__init__(n_lanes, settings, problem, rsma_gym.InfoTable(n_lanes, {"power": None}))
        self.streams = rsma_gym.Streams(n_lanes, rsma_gym.Purpose.WORLD)
        self.observation = np.zeros((n_lanes, 1), np.float32)

    def reset(self, lanes, seeds, options):
        self.streams.seed(lanes, seeds)
        self.elapsed[lanes] = 0
        self.fade(lanes)
        return {}

    def step(self, actions, lanes, batched):
        shares = np.reshape(actions, self.n_lanes)[lanes]
        if not ((shares >= 0) & (shares <= 1)).all():
            raise ValueError(f"the action {actions} is not allowed; give a share of the peak power, from 0 to 1")
        self.info["power"][lanes] = PEAK_POWER * shares
        self.reward[lanes] = np.log2(1 + self.observation[lanes, 0] * self.info["power"][lanes])
        self.elapsed[lanes] += 1
        self.fade(lanes)

    def fade(self, lanes):
        self.observation[lanes, 0] = [self.streams.generators[lane].exponential() for lane in lanes]


@rsma_gym.environment
class PowerEnv(PowerSettings, rsma_gym.SingleEnv):
    simulator_class = PowerSimulator


@rsma_gym.environment
class PowerVectorEnv(PowerSettings, rsma_gym.NativeVectorEnv):
    simulator_class = PowerSimulator


class Steady(rsma_agents.Agent):
    """Spends the budget in every slot."""

    def act(self, obs):
        return np.float32([min(self.problem.budget / PEAK_POWER, 1)])


class WaterFilling(rsma_agents.Agent):
    """The best policy: the power is a fixed level less 1/gain, with the level that just spends the budget."""

    def __init__(self, env, seed=None):
        super().__init__(env, seed)
        gains = -np.log((np.arange(N_QUANTILES) + 0.5) / N_QUANTILES)
        levels = np.geomspace(0.1, 100, 200)
        spent = [np.clip(level - 1 / gains, 0, PEAK_POWER).mean() for level in levels]
        self.level = np.interp(self.problem.budget, spent, levels)

    def act(self, obs):
        return np.clip((self.level - 1 / obs) / PEAK_POWER, 0, 1).astype(np.float32)


rsma_gym.register_family(
    rsma_gym.Family(
        name=PowerProblem.kind,
        ids={"PowerControl-v0": rsma_gym.Variant("one sensor under Rayleigh fading")},
        env=PowerEnv,
        vector_env=PowerVectorEnv,
        horizon=1000,
        reward=rsma_gym.Metric("reward", "rate", "bit/s/Hz", better="higher", headline=True),
        metrics=(rsma_gym.Metric("power", "power", "W", headline=True),),
        series=("power",),
        constraint=rsma_gym.Constraint("power", budget="budget"),
        rl_actions={"power": ("price",)},
    )
)
rsma_agents.register_suite(
    rsma_agents.Suite(
        family=PowerProblem.kind,
        agents={"steady": rsma_agents.Listing(Steady), "water-filling": rsma_agents.Listing(WaterFilling)},
        references=("water-filling",),
    )
)

if __name__ == "__main__":
    results = rsma_agents.evaluate("PowerControl-v0", seeds=30)
    print(results.groupby("agent", sort=False)[["reward", "power", "regret"]].mean().round(3))
