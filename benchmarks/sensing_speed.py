"""The time and memory of an episode of each precoder-sensing planner, at the default size and ten times each size.
Then what `vary_scenario` costs a training.

python benchmarks/sensing_speed.py

An agent is built anew for each episode, as under `--vary-scenario`, so its tables and its plan count.
"""

from functools import partial

import timing

# isort: split
import gymnasium as gym
import numpy as np

import rsma_agents
import rsma_gym
from rsma_gym.sb3 import make_vec_env

AGENTS = ("covariance", "oracle", "genie")
LANES = 16
SIZES = {
    "Small": ("RSMA-Small-v0", {}),
    "PBR": ("RSMA-PBR-v0", {}),
    "Clustered": ("RSMA-Clustered-v0", {}),
    "Mobile": ("RSMA-Mobile-v0", {}),
    "PBR, slow fading": ("RSMA-PBR-v0", {"slot_correlation": 0.99}),
    "PBR, L = 640": ("RSMA-PBR-v0", {"n_antennas": 640}),
    "Clustered, L = 640": ("RSMA-Clustered-v0", {"n_antennas": 640}),
    "Clustered, J = 10,000": ("RSMA-Clustered-v0", {"n_precoders": 10_000}),
    "Clustered, K = 13 (ten times the gains)": ("RSMA-Clustered-v0", {"n_users": 13}),
}


def playing(name, env_id, arguments):
    """Builds an episode of a new agent."""
    env = gym.make(env_id, **arguments)
    return lambda: rsma_agents.run(env, rsma_agents.make(name, env, 0), 0), 1


def training_episode(env_id, vary_scenario):
    """Builds an episode of `LANES` lanes on rows, with the reset that ends it."""
    venv = make_vec_env(env_id, LANES, 0, action="rows", vary_scenario=vary_scenario)
    venv.reset()
    problem = rsma_gym.problem(venv)
    actions = np.random.default_rng(0).integers(problem.n_precoders, size=(problem.horizon, LANES, problem.n_sensed))

    def play():
        for each in actions:
            venv.step(each)

    return play, 1


def varied_scenarios():
    timing.table(f"An episode of {LANES} lanes on rows", "One scenario, ms", "`vary_scenario`, ms", "Ratio")
    for env_id in rsma_gym.FAMILIES["precoding"].ids:
        builders = (partial(training_episode, env_id, vary) for vary in (False, True))
        one, varied = (each / 1e3 for each in timing.side_by_side(*builders, rounds=6))
        timing.row(f"`{env_id}`", f"{one:.0f}", f"{varied:.0f}", f"{varied / one:.2f}")


def planners():
    timing.table("Scenario", *(f"`{name}`, ms (MB)" for name in AGENTS))
    for size, (env_id, arguments) in SIZES.items():
        cells = []
        for name in AGENTS:
            build = partial(playing, name, env_id, arguments)
            try:
                cells.append(f"{timing.best_time(build) / 1e3:.0f} ({timing.peak_memory(build):.0f})")
            except rsma_agents.NotApplicableError:
                cells.append("does not apply")
        timing.row(size, *cells)


if __name__ == "__main__":
    planners()
    varied_scenarios()
