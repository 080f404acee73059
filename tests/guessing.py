"""A made-up family with all that the built-in ones do not exercise, and a transform that notes what it is shown."""

from dataclasses import dataclass

import gymnasium as gym
import numpy as np

import rsma_gym

SPACE = gym.spaces.Dict({"left": gym.spaces.Box(-9, 9, (2,)), "side": gym.spaces.Discrete(2)})


@dataclass(kw_only=True, eq=False)
class GuessSettings(rsma_gym.Settings):
    scenario_seed: int = 0


@dataclass(frozen=True, eq=False)
class GuessProblem(rsma_gym.Problem):
    kind = "guess"
    scenario: int


class Guess(rsma_gym.Simulator):
    """Naming the side that is shown pays 1. An episode terminates after two to five steps."""

    settings_class = GuessSettings

    def __init__(self, n_lanes, settings):
        problem = GuessProblem(SPACE, gym.spaces.Discrete(2), 5, settings.scenario_seed)
        super().__init__(
            n_lanes, settings, problem, rsma_gym.InfoTable(n_lanes, {"hint": 2, "hit": None, "next": None})
        )
        self.observation = {"left": np.zeros((n_lanes, 2), np.float32), "side": np.zeros(n_lanes, np.int64)}
        self.streams = rsma_gym.Streams(n_lanes, rsma_gym.Purpose.WORLD)

    def reset(self, lanes, seeds, options):
        self.streams.seed(lanes, seeds)
        self.elapsed[lanes] = 0
        hint = np.zeros((self.n_lanes, 2))
        for lane in lanes:
            self.observation["left"][lane] = self.streams.generators[lane].integers(2, 6), 0
            self.observation["side"][lane] = 0
            hint[lane] = self.streams.generators[lane].random(2)
        return {"hint": hint, "next": hint[:, 0].copy()}

    def step(self, actions, lanes, batched):
        left, side = self.observation.values()
        self.reward[lanes] = self.info["hit"][lanes] = (np.reshape(actions, -1) == side)[lanes]
        self.elapsed[lanes] += 1
        for lane in lanes:
            self.info["hint"][lane] = left[lane, 1], side[lane] = self.streams.generators[lane].random(2) * 2
            left[lane, 0] -= 1
        self.terminated[:] = left[:, 0] == 0


@rsma_gym.environment
class GuessEnv(GuessSettings, rsma_gym.SingleEnv):
    simulator_class = Guess


@rsma_gym.environment
class GuessVectorEnv(GuessSettings, rsma_gym.NativeVectorEnv):
    simulator_class = Guess


class Tally(rsma_gym.Transform):
    """Shows the episode's steps, its sum of hints, the last hint, hit and reward, and the scenario."""

    def __init__(self, problem, spaces, n_lanes):
        super().__init__(problem, spaces, n_lanes)
        self.observation_space = gym.spaces.Box(0, np.inf, (8,), np.float64)
        self.sums = np.zeros((n_lanes, 3))

    def start(self, lanes, obs, info):
        self.sums[lanes] = np.column_stack([0 * obs["side"], info["hint"]])[lanes]

    def update(self, lanes, obs, info):
        self.sums[lanes] += np.column_stack([1 + 0 * obs["side"], info["hint"]])[lanes]

    def observation(self, obs, info):
        assert "next" not in info and "_next" not in info
        zeros = np.zeros(self.n_lanes)
        last = [info.get(key, zeros) for key in ("hit", "true_reward")]
        return np.column_stack([self.sums, info["hint"], *last, zeros + self.problem.scenario])


def register_guess():
    """Registers the family and returns its id. It has no suite, no budget and no `rl_actions`."""
    family = rsma_gym.Family(
        name="guess",
        ids={"Guess-v0": rsma_gym.Variant("")},
        env=GuessEnv,
        vector_env=GuessVectorEnv,
        withheld=("next",),
        scenario="a number",
        wrappers={"tally": Tally},
    )
    rsma_gym.register_family(family)
    return "Guess-v0"
