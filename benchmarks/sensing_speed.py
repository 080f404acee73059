"""The time and memory of an episode of each precoder-sensing planner, at the default size and ten times each size.

python benchmarks/sensing_speed.py

An agent is built anew for each episode, as under `--vary-scenario`, so its tables and its plan count.
"""

from functools import partial

import timing

# isort: split
import gymnasium as gym

import rsma_agents
import rsma_gym  # noqa: F401

AGENTS = ("covariance", "oracle", "genie")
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


def main():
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
    main()
