"""Trains with the shipped settings and prints the tables of docs/rl.md.

    python benchmarks/learning.py [--runs N] [--jobs N] [NAME...]

Every model is scored on seeds 0–29. The row `urban-micro` needs RSMA_GYM_DATA, a folder of the published data.
"""

import argparse
import os
import time
from pathlib import Path
from typing import NamedTuple

import joblib
import torch
from rsma_agents.sb3.training import build, shipped_settings

import rsma_agents
from rsma_agents.core.intervals import estimate

SEEDS = 30
URBAN = {
    "channel": Path(os.environ.get("RSMA_GYM_DATA", "")) / "channels/umi_3p5GHz_ula64.npz",
    "channel_key": "H",
    "channel_axes": "user,slot,antenna",
    "normalize": "user",
}


class Run(NamedTuple):
    env_id: str
    algo: str
    steps: int
    baselines: tuple[str, ...] = ()
    train_on: dict | None = None
    score_on: dict | None = None


ONE_SCENARIO = {
    "rayleigh": Run("RSMA-PBR-v0", "ppo", 200_000, ("pbr", "oracle")),
    "tiles": Run("VR-Tiles-v0", "ppo", 200_000, ("reactive", "cmab")),
    "small-ppo": Run("RSMA-Small-v0", "ppo", 50_000),
    "small-sac": Run("RSMA-Small-v0", "sac", 50_000),
    "small-dqn": Run("RSMA-Small-v0", "dqn", 50_000, ("random", "pbr", "oracle")),
    "urban-micro": Run(
        "RSMA-PBR-v0",
        "ppo",
        100_000,
        ("pbr", "oracle"),
        URBAN | {"channel_slots": (0, 700)},
        URBAN | {"channel_slots": (700, 1000)},
    ),
}
MANY_SCENARIOS = {"any-rayleigh": "RSMA-PBR-v0", "any-clustered": "RSMA-Clustered-v0"}


def train(env_id, algo, steps, seed, env_kwargs=None, vary_scenario=False):
    """A trained model as an agent, and the CPU seconds that it took."""
    torch.set_num_threads(1)
    start = time.process_time()
    model, callbacks = build(env_id, algo, env_kwargs or {}, seed, vary_scenario)
    model.learn(steps, callback=callbacks)
    return rsma_agents.from_sb3(model), time.process_time() - start


def train_each_seed(options, *arguments, **keywords):
    """The agents of training seeds 0, 1, … by label, and the least CPU seconds."""
    jobs = (joblib.delayed(train)(*arguments, seed, **keywords) for seed in range(options.runs))
    agents, seconds = zip(*joblib.Parallel(options.jobs)(jobs), strict=True)
    return {f"seed {seed}": agent for seed, agent in enumerate(agents)}, min(seconds)


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def one_scenario(names, options):
    """Trained and scored on the same codebook and users."""
    row("Env", "Agent", "Steps", "Reward", "Power or waste")
    row(*["---"] * 5)
    for name in names:
        run = ONE_SCENARIO[name]
        models, _ = train_each_seed(options, run.env_id, run.algo, run.steps, env_kwargs=run.train_on)
        agents = models | {each: each for each in run.baselines}
        results = rsma_agents.evaluate(run.env_id, agents, SEEDS, run.score_on, n_jobs=1)
        means = results.groupby("agent")[["reward", "power" if "power" in results else "waste"]].mean()
        cells = [", ".join(f"{value:.3f}" for value in means.loc[list(models), column]) for column in means]
        row(f"`{run.env_id}`" + ", urban micro" * bool(run.score_on), run.algo.upper(), f"{run.steps:,}", *cells)
        for baseline in run.baselines:
            row("", f"`{baseline}`", "", *(f"{value:.3f}" for value in means.loc[baseline]))


def many_scenarios(names, options):
    """Trained with --vary-scenario, and scored on scenarios that it has not seen."""
    row("Env", "Agent", "Reward", "Lead over `pbr`", "Regret", "Power (W)", "CPU seconds")
    row(*["---"] * 7)
    for name in names:
        env_id, steps = MANY_SCENARIOS[name], shipped_settings("precoding", "ppo", vary_scenario=True).steps
        models, seconds = train_each_seed(options, env_id, "ppo", steps, vary_scenario=True)
        agents = models | {"pbr": "pbr"}
        results = rsma_agents.evaluate(env_id, agents, SEEDS, vary_scenario=True, n_jobs=1).set_index(["agent", "seed"])
        for label in agents:
            own = results.loc[label]
            lead, regret, power = (
                "{0.mean:.3f} ± {0.ci95:.3f}".format(estimate(each))
                for each in (own["reward"] - results.loc["pbr", "reward"], own["regret"], own["power"])
            )
            reward = f"{own['reward'].mean():.3f}"
            if label in models:
                row(f"`{env_id}`", f"PPO, {label}", reward, lead, regret, power, f"{seconds:.0f}")
            else:
                row("", "`pbr`", reward, "", regret, power, "")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"rows to measure, of {', '.join(ONE_SCENARIO | MANY_SCENARIOS)}")
    parser.add_argument("--runs", type=int, default=3, help="training seeds for each row")
    parser.add_argument("--jobs", type=int, default=-1, help="trainings at a time")
    options = parser.parse_args()
    possible = [name for name in ONE_SCENARIO | MANY_SCENARIOS if name != "urban-micro" or URBAN["channel"].exists()]
    if unknown := set(options.names) - set(possible):
        parser.error(f"cannot measure {', '.join(unknown)}; choose from {', '.join(possible)}")
    for table, rows in ((one_scenario, ONE_SCENARIO), (many_scenarios, MANY_SCENARIOS)):
        if names := [name for name in options.names or possible if name in rows]:
            print()
            table(names, options)
