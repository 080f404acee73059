"""A user's script, which `.ci/run` checks against the installed wheel. Each ignored error must really occur."""

from typing import Any, assert_type

import gymnasium as gym
import numpy as np

import rsma_agents
import rsma_gym
from rsma_gym.precoding import PrecodingEnv, PrecodingProblem

env = gym.make("RSMA-PBR-v0")
assert_type(rsma_gym.problem(env).horizon, int | None)
problem = rsma_gym.problem(env, expect=PrecodingProblem)
assert_type(problem.power_budget, float)
print(problem.power_bugdet)  # type: ignore[attr-defined]
rsma_gym.problem("RSMA-PBR-v0")  # type: ignore[call-overload]

PrecodingEnv(n_users=2, render_mode="rgb_array")
PrecodingEnv(n_user=2)  # type: ignore[call-arg]
PrecodingEnv(n_sensed="three")  # type: ignore[arg-type]


class First(rsma_agents.Agent):
    problem: PrecodingProblem

    def act(self, obs: Any) -> np.ndarray:
        return np.arange(self.problem.n_sensed)


agent = rsma_agents.make("pbr", env, seed=0)
agent.predict(None)  # type: ignore[attr-defined]
rsma_agents.make("pbr", env, seed="0")  # type: ignore[arg-type]
assert_type(rsma_agents.run(env, agent), dict[str, np.ndarray])

results, curves = rsma_agents.evaluate("RSMA-PBR-v0", ["pbr", First], seeds=3, curves=True)
rsma_agents.evaluate("RSMA-PBR-v0", ["pbr"], seeds=3.5)  # type: ignore[call-overload]
rsma_agents.evalute("RSMA-PBR-v0")  # type: ignore[attr-defined]
