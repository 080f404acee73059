"""Tunes the constants in rsma_agents/scheduling/tuned.py, on seeds from 1000.

    python benchmarks/scheduling_tuning.py [xr | full] [NAME...]

Every agent gets the same search with and without rate splitting, from the constants that it has now: one constant at a
time moves for as long as the reward rises, and then twice more in half steps. A rise counts only if it is above its
standard error over the paired episodes, so that the search does not follow luck. Each line of output is an entry.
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
STEPS |= {"overload": 0.16, "backoff_slots": 0.2, "backoff_bits": 0.2, "backoff_crowd": 0.1, "backoff_fade": 0.2}
FACTORS = {"window": 4.0, "caution": 2.0}
LIMITS = {"backoff": (0, 10), "give_up": (0, 10), "overload": (0, 10), "window": (1, 1e6), "caution": (0, 100)}


def tune(envs, name, splitting, best):
    @cache
    def rewards(**constants):
        """Each episode's mean reward."""
        if name == "genie":
            agent = ToldIndex(envs, FIRST_SEED, splitting, **constants)
        else:
            agent = rsma_agents.make(name, envs, FIRST_SEED, rate_splitting=splitting, **constants)
        return rsma_agents.run(envs, agent, FIRST_SEED)["reward"].mean(axis=0)

    def is_better(constants):
        gains = rewards(**constants) - rewards(**best)
        return gains.mean() > gains.std(ddof=1) / len(gains) ** 0.5

    def moved(key, size):
        value = best[key] * FACTORS[key] ** size if key in FACTORS else best[key] + STEPS[key] * size
        low, high = LIMITS.get(key, (-8, 8))
        return best | {key: round(min(max(value, low), high), 2)}

    for size in (1, 0.5, 0.5):
        for key in best:
            for direction in (size, -size):
                while is_better(moved(key, direction)):
                    best = moved(key, direction)
    return best, rewards(**best).mean()


if __name__ == "__main__":
    names = sys.argv[2:]
    for traffic in sys.argv[1:2] or SCENARIOS:
        for (name, splitting), constants in TUNED[traffic].items():
            if name in names or not names:
                env_id, n_lanes, n_slots = LONG_XR if traffic == "xr" and "window" in constants else SCENARIOS[traffic]
                envs = gym.make_vec(env_id, n_lanes, max_episode_steps=n_slots)
                found, value = tune(envs, name, splitting, constants)
                print(f"{(name, splitting)}: {found},  # {value:.4f}", flush=True)
