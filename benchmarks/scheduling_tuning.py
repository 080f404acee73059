"""Tunes the constants in rsma_agents/scheduling/tuned.py, on seeds from 1000.

    python benchmarks/scheduling_tuning.py [xr | full] [NAME...]

Every agent and its twin without rate splitting get the same search, from the constants that they have now: one constant
at a time moves for as long as the reward rises, and then twice more in half steps. Each line of output is an entry.
"""

import sys
from functools import cache

import gymnasium as gym

import rsma_agents
from rsma_agents.scheduling.genie import ToldIndex
from rsma_agents.scheduling.tuned import TUNED

FIRST_SEED = 1000
# Episodes differ mostly by their users' gains, so many short ones tell more than a few long ones.
SCENARIOS = {"xr": ("RSMA-XR-v0", 192, 250), "full": ("RSMA-Goodput-v0", 8, 100)}
LONG_XR = "RSMA-XR-v0", 24, 2000  # for a rule with a memory
STEPS = {"backoff": 0.3, "give_up": 0.16, "bits_power": 0.3, "slots_power": 0.3, "rate_power": 0.6}
FACTORS = {"window": 4.0, "caution": 2.0}
LIMITS = {"backoff": (0, 10), "give_up": (0, 10), "window": (1, 1e6), "caution": (0, 100)}


def tune(envs, name, splitting, best):
    @cache
    def reward(**constants):
        if name == "genie":
            agent = ToldIndex(envs, FIRST_SEED, splitting, **constants)
        else:
            agent = rsma_agents.make(name, envs, FIRST_SEED, rate_splitting=splitting, **constants)
        return rsma_agents.run(envs, agent, FIRST_SEED)["reward"].mean()

    def moved(key, size):
        value = best[key] * FACTORS[key] ** size if key in FACTORS else best[key] + STEPS[key] * size
        low, high = LIMITS.get(key, (-8, 8))
        return best | {key: round(min(max(value, low), high), 2)}

    for size in (1, 0.5, 0.5):
        for key in best:
            for direction in (size, -size):
                while reward(**moved(key, direction)) > reward(**best):
                    best = moved(key, direction)
    return best, reward(**best)


if __name__ == "__main__":
    names = sys.argv[2:]
    for traffic in sys.argv[1:2] or SCENARIOS:
        for (name, splitting), constants in TUNED[traffic].items():
            if name in names or not names:
                env_id, n_lanes, n_slots = LONG_XR if traffic == "xr" and "window" in constants else SCENARIOS[traffic]
                envs = gym.make_vec(env_id, n_lanes, max_episode_steps=n_slots)
                found, value = tune(envs, name, splitting, constants)
                print(f"{(name, splitting)}: {found},  # {value:.4f}", flush=True)
