"""A user's family whose results are known in closed form, and which needs no compiler.

A step's reward is gain * action + luck + scenario_seed + offset, where luck is the seed's next uniform number.
"""

import pkgutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium.spaces import Box

import rsma_agents
import rsma_gym


@dataclass(kw_only=True, eq=False)
class DialSettings(rsma_gym.Settings):
    gain: float = 1.0
    budget: float = 0.6
    n_steps: int = 6
    scenario_seed: int = 0
    offset: Any = "zero"
    """A file that holds a number, or a function that gives one."""
    ends_at_zero: bool = False


@dataclass(frozen=True, eq=False)
class DialProblem(rsma_gym.Problem):
    kind = "dial"
    gain: float
    budget: float
    scale: list


class DialSimulator(rsma_gym.Simulator):
    settings_class = DialSettings

    def __init__(self, n_lanes, settings):
        spaces = Box(0, 1, (1,)), Box(0, 1, (1,))
        problem = DialProblem(*spaces, settings.n_steps, settings.gain, settings.budget, scale=[1.0])
        super().__init__(n_lanes, settings, problem, rsma_gym.InfoTable(n_lanes, {"cost": None, "pair": 2}))
        self.settings, self.observation = settings, np.zeros((n_lanes, 1), np.float32)
        self.seeds, self.luck = [0] * n_lanes, [None] * n_lanes
        offset = settings.offset
        if self.data_files():
            self.offset = float(Path(offset).read_text())
        else:
            self.offset = 0 if offset == "zero" else (offset if callable(offset) else pkgutil.resolve_name(offset))()

    def reset(self, lanes, seeds, options):
        for lane, seed in zip(lanes, seeds, strict=True):
            self.seeds[lane], self.luck[lane] = seed or 0, np.random.default_rng(seed)
        self.elapsed[lanes] = 0
        return {}

    def step(self, actions, lanes, batched):
        levels = np.reshape(actions, self.n_lanes)[lanes].astype(float)
        luck = np.array([self.luck[lane].random() for lane in lanes])
        earned = self.problem.gain * self.problem.scale[0] * levels
        self.reward[lanes] = earned + luck + self.settings.scenario_seed + self.offset
        self.info["cost"][lanes], self.info["pair"][lanes] = levels, np.stack([levels, 2 * levels], axis=1)
        self.terminated[lanes] = self.settings.ends_at_zero & (levels == 0)
        self.elapsed[lanes] += 1

    def describe(self, lane):
        return {"take": ["007", "NA"][self.seeds[lane] % 2]}

    def data_files(self):
        return [Path(self.settings.offset)] if str(self.settings.offset).endswith(".txt") else []


@rsma_gym.environment
class DialEnv(DialSettings, rsma_gym.SingleEnv):
    simulator_class = DialSimulator


@rsma_gym.environment
class DialVectorEnv(DialSettings, rsma_gym.NativeVectorEnv):
    simulator_class = DialSimulator


class Steady(rsma_agents.Agent):
    batched = True

    def __init__(self, env, seed=None, level=0.5):
        super().__init__(env, seed)
        self.level = level

    def act(self, obs):
        return np.full_like(obs, self.level)


class Picky(Steady):
    def __init__(self, env, seed=None):
        super().__init__(env, seed, 1.0)
        if self.problem.gain < 0:
            raise rsma_agents.NotApplicableError("it needs a positive gain")


rsma_gym.register_family(
    rsma_gym.Family(
        name="dial",
        ids={"Dial-v0": rsma_gym.Variant("a dial")},
        env=DialEnv,
        vector_env=DialVectorEnv,
        metrics=(rsma_gym.Metric("pair", "pair"), rsma_gym.Metric("cost", "cost", headline=True)),
        series=("cost",),
        details=("pair",),
        constraint=rsma_gym.Constraint("cost", budget="budget"),
        scenario="constant",
        recordings=("take",),
        file_arguments={"offset": ("zero",)},
        code_arguments=("offset",),
    )
)
rsma_agents.register_suite(
    rsma_agents.Suite(
        family="dial",
        agents={"steady": rsma_agents.Listing(Steady), "full": rsma_agents.Listing(Picky)},
        references=("full",),
    )
)
