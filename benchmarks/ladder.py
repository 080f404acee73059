"""Measures the claims of docs/ladder.md: how `blend` and PPO compare with the baselines.

    python benchmarks/ladder.py DATA [blend] [ppo]

DATA holds video/wu and link/ghent4g. Nothing was tuned on the seeds or the real videos that are scored here.
Intervals are 95%, paired, and on real data clustered by viewing and by link trace.
"""

import sys
from pathlib import Path

import rsma_agents
import timing
from ladder_tuning import BASELINES, ENV_ID, TUNING_VIDEO, real_data
from rsma_agents.core.intervals import estimate, indexed, ratio_samples
from rsma_gym.ladder.family import FAMILY

HELD_OUT = ("conan", "front")
SYNTHETIC_SEEDS, REAL_SEEDS = 30, 96  # three episodes of each of the 32 real viewings
TRAINING_SEEDS = (0, 1, 2)
HALF_OF_THE_TRACES = {"split_by": "trace", "test_fraction": 0.5}


def scored(agents, seeds, arguments):
    """Each agent's episodes, as samples for an interval."""
    results = rsma_agents.evaluate(ENV_ID, agents, seeds, arguments, n_jobs=1)
    return {name: indexed(rows, FAMILY.recordings) for name, rows in results.groupby("agent", sort=False)}


def shown(samples, form="+.3f"):
    mean, half_width, _ = estimate(samples)
    return f"{mean:{form}} ± {half_width:{form.lstrip('+')}}"


def blend(data):
    headings = "Best baseline", "`blend`'s gain in QoE", "Its regret over the baseline's", "Change in stall ratio"
    timing.table("Scenario", *headings)
    scenarios = {"synthetic": (SYNTHETIC_SEEDS, {}), " and ".join(HELD_OUT): (REAL_SEEDS, real_data(data, *HELD_OUT))}
    for title, (seeds, arguments) in scenarios.items():
        runs = scored([*BASELINES, "blend"], seeds, arguments)
        best = max(BASELINES, key=lambda name: runs[name]["reward"].mean())
        ours, theirs = runs["blend"], runs[best]
        gain, stalls = (ours[key] - theirs[key] for key in ("reward", "stall_ratio"))
        regret = ratio_samples(ours["regret"], theirs["regret"])
        timing.row(title, f"`{best}`", shown(gain), shown(regret, ".2f"), shown(stalls, "+.4f"))


def ppo(data):
    import torch
    from rsma_agents.sb3.training import build, shipped_settings

    torch.set_num_threads(1)
    train_on = real_data(data, TUNING_VIDEO) | HALF_OF_THE_TRACES | {"split": "train"}
    score_on = real_data(data, *HELD_OUT) | HALF_OF_THE_TRACES | {"split": "test"}
    agents = {f"`{name}`": name for name in ("pyramid", "knapsack", "blend")}
    agents["PPO, untrained"] = rsma_agents.from_sb3(build(ENV_ID, "ppo", train_on, TRAINING_SEEDS[0])[0])
    for seed in TRAINING_SEEDS:
        model, callbacks = build(ENV_ID, "ppo", train_on, seed)
        model.learn(shipped_settings(FAMILY.name, "ppo").steps, callback=callbacks)
        agents[f"PPO, seed {seed}"] = rsma_agents.from_sb3(model)
    runs = scored(agents, REAL_SEEDS, score_on)
    timing.table("Agent", "QoE", "Gain over `pyramid`", "Stall ratio")
    for name, rows in runs.items():
        gain = "" if name == "`pyramid`" else shown(rows["reward"] - runs["`pyramid`"]["reward"])
        timing.row(name, f"{rows['reward'].mean():.3f}", gain, f"{rows['stall_ratio'].mean():.3f}")


if __name__ == "__main__":
    for part in (blend, ppo):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(Path(sys.argv[1]))
