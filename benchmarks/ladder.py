"""How `blend` compares with the baselines, for docs/results.md.

    python benchmarks/ladder.py DATA [blend] [penalties]

DATA holds video/wu and link/ghent4g. Nothing was tuned on the seeds or the real videos that are scored here.
Intervals are 95%, paired, and on real data clustered by viewing and by link trace.
"""

import sys
from pathlib import Path

import gymnasium as gym
import numpy as np

import rsma_agents
import rsma_gym
import timing
from ladder_tuning import BASELINES, ENV_ID, real_data
from rsma_agents.core.intervals import estimate, indexed, ratio_samples
from rsma_gym.ladder.family import FAMILY

HELD_OUT = ("conan", "front")
SYNTHETIC_SEEDS, REAL_SEEDS = 30, 96  # six episodes of each of a real video's 16 viewings
PLANNERS = ("mpc", "blend", "clairvoyant")
# The penalties for stalls and for variation. MANSY's preferences reach 7 for either.
PENALTIES = [(7, 1), (100, 1), (3, 5), (1, 7), (1, 100)]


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
    scenarios = {"synthetic": (SYNTHETIC_SEEDS, {})} | {name: (REAL_SEEDS, real_data(data, name)) for name in HELD_OUT}
    for title, (seeds, arguments) in scenarios.items():
        runs = scored([*BASELINES, "blend"], seeds, arguments)
        best = max(BASELINES, key=lambda name: runs[name]["reward"].mean())
        ours, theirs = runs["blend"], runs[best]
        gain, stalls = (ours[key] - theirs[key] for key in ("reward", "stall_ratio"))
        regret = ratio_samples(ours["regret"], theirs["regret"])
        timing.row(title, f"`{best}`", shown(gain), shown(regret, ".2f"), shown(stalls, "+.4f"))


def constant_reward(envs, level):
    envs.reset(seed=0)
    action = np.full(envs.action_space.shape, level)
    return np.mean([envs.step(action)[1] for _ in range(rsma_gym.problem(envs).horizon)])


def penalties(data):
    """On the synthetic default. The best constant level is chosen in hindsight."""
    timing.table("`stall_penalty`, `variation_penalty`", "Best constant level", *(f"`{name}`" for name in PLANNERS))
    for stall, variation in PENALTIES:
        envs = gym.make_vec(ENV_ID, SYNTHETIC_SEEDS, stall_penalty=stall, variation_penalty=variation)
        constant = max(constant_reward(envs, level) for level in range(rsma_gym.problem(envs).n_levels))
        planned = [rsma_agents.run(envs, rsma_agents.make(name, envs, 0), 0)["reward"].mean() for name in PLANNERS]
        timing.row(f"{stall}, {variation}", *(f"{reward:.3f}" for reward in (constant, *planned)))


if __name__ == "__main__":
    for part in (blend, penalties):
        if part.__name__ in (sys.argv[2:] or [part.__name__]):
            part(Path(sys.argv[1]))
