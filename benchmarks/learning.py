"""Trains the learners and prints the tables of docs/rl.md.

    python benchmarks/learning.py [--jobs N] [NAME...]

A NAME is a row of the first table, or an `-RL-` id for the second. Every model is scored on seeds 0–29. The row
`urban-micro` needs RSMA_GYM_DATA, a folder of the published data.
"""

from timing import row, table  # first: it holds torch to one thread

# isort: split
import argparse
import os
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
from stable_baselines3 import PPO

import rsma_agents
import rsma_gym

SEEDS, STOCK_STEPS = 30, 100_000
URBAN = {
    "channel": Path(os.environ.get("RSMA_GYM_DATA", "")) / "channels/umi_3p5GHz_ula64.npz",
    "channel_key": "H",
    "channel_axes": "user,slot,antenna",
    "normalize": "user",
    "channel_slots": (700, 1000),
}


class Comparison(NamedTuple):
    env_id: str
    agents: tuple[str, ...]
    arguments: dict | None = None


SHIPPED = {
    "rayleigh": Comparison("RSMA-PBR-v0", ("pbr", "ppo")),
    "urban-micro": Comparison("RSMA-PBR-v0", ("pbr", "ppo,steps=100000"), arguments=URBAN),
    "small": Comparison("RSMA-Small-v0", ("pbr", "ppo,steps=50000", "sac,steps=50000", "dqn,steps=50000")),
}
BASELINES = {"precoding": "pbr", "beamforming": "rs-rzf", "streaming": "cmab", "ladder": "knapsack", "scheduling": "pf"}
TWINS = {twin: bare for family in rsma_gym.FAMILIES.values() for twin, bare in family.rl_ids.items()}


def cell(summary, agent, key, with_interval=True):
    if key not in summary or summary[key, "mean"].isna()[agent]:
        return ""
    mean, ci95 = summary.loc[agent, key][["mean", "ci95"]]
    return f"{mean:.3f}" + f" ± {ci95:.3f}" * with_interval


def shipped(names, n_jobs):
    """What `rsma-gym compare` finds for each row's agents."""
    table("Env", "Agent", "Reward", "Lead over the first", "Untrained", "Power (W)")
    for name in names:
        env_id, agents, arguments = SHIPPED[name]
        results = rsma_agents.evaluate(env_id, agents, SEEDS, arguments, n_jobs=n_jobs)
        summary = rsma_agents.summarize(results)
        title = f"`{env_id}`" + ", urban micro" * bool(arguments)
        for agent in agents:
            row(
                title if agent == agents[0] else "",
                f"`{agent}`",
                cell(summary, agent, "reward"),
                "" if agent == agents[0] else cell(summary, agent, "difference"),
                *(cell(summary, agent, key, with_interval=False) for key in ("untrained", "power")),
            )


def stock(twins, n_jobs):
    """One run of PPO as Stable-Baselines3 ships it."""
    table("Trained on", "Stock PPO", "Power (W)", "`random`", "A classic baseline")
    for twin in twins:
        model = PPO("MlpPolicy", env := gym.make(twin), seed=0).learn(STOCK_STEPS)
        family = rsma_gym.family(env)
        first = "edf" if twin == "RSMA-XR-RL-v0" else BASELINES[family.name]  # edf needs deadlines
        agents = {"ppo": rsma_agents.from_sb3(model), "random": "random", first: first}
        summary = rsma_agents.summarize(rsma_agents.evaluate(TWINS[twin], agents, SEEDS, n_jobs=n_jobs))
        ppo, random, baseline = (cell(summary, agent, "reward", with_interval=agent == "ppo") for agent in agents)
        power = cell(summary, "ppo", "power", with_interval=False) if family.constraint else ""
        row(f"`{twin}`", ppo, power, random, f"`{first}` {baseline}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", help=f"rows to measure, of {', '.join(SHIPPED | TWINS)}")
    parser.add_argument("--jobs", type=int, help="worker processes; all cores by default")
    options = parser.parse_args()
    possible = [name for name in SHIPPED | TWINS if name != "urban-micro" or URBAN["channel"].exists()]
    if unknown := set(options.names) - set(possible):
        parser.error(f"cannot measure {', '.join(unknown)}; choose from {', '.join(possible)}")
    for measure, rows in ((shipped, SHIPPED), (stock, TWINS)):
        if names := [name for name in options.names or possible if name in rows]:
            measure(names, options.jobs)
