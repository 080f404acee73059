"""The ceiling on any policy's sum-rate, and the paper's two theorems."""

from functools import cache

import gymnasium as gym
import numpy as np
import pandas as pd
from scipy.special import zeta

import rsma_gym
from rsma_agents.core.claims import at_least, at_most, exceeds
from rsma_agents.core.paper import Exhibit, Lab, line
from rsma_agents.precoding.paper.scenario import (
    BUDGET_W,
    ENV,
    N_SLOTS,
    PAPERS_RATE,
    RATE,
    RATE_UNIT,
    REGRET,
    by_v,
    sweep,
)
from rsma_gym.precoding import PrecodingProblem, codebook_rates

_N_DRAWS = 200


@cache
def _scenario_facts(n_seeds: int) -> pd.DataFrame:
    """By seed: the mean and the largest rate of the whole codebook's best precoder, and the theorems' D and ε."""
    rows = []
    for seed in range(n_seeds):
        env = gym.make(ENV, scenario_seed=seed)
        problem = rsma_gym.problem(env, expect=PrecodingProblem)
        best = codebook_rates(rsma_gym.privileged(env).sample_channels(_N_DRAWS, seed), problem.codebook).max(axis=1)
        powers = np.sort(problem.powers)
        drift = max((powers[-1] - BUDGET_W) ** 2, BUDGET_W**2) / 2
        slack = BUDGET_W - powers[problem.n_sensed - 1]
        rows.append({"best": best.mean(), "r_max": best.max(), "drift": drift, "slack": slack})
    return pd.DataFrame(rows).rename_axis("seed")


def ceiling(lab: Lab) -> Exhibit:
    """What sensing every precoder in every slot would earn."""
    runs, best = sweep(lab, ["pbr,v=60", "oracle"]), _scenario_facts(lab.n_seeds)["best"]
    rates = {
        "PBR": runs.where(agent="pbr,v=60")["reward"],
        "oracle": runs.where(agent="oracle")["reward"],
        "best of all": best,
    }
    lines = {name: line({name: samples}) for name, samples in rates.items()}
    claims = [at_least("The best precoder of every slot reaches the paper's sum-rate", PAPERS_RATE, best, RATE_UNIT)]
    note = (
        f"Sensing all 1,000 precoders in each slot and sending with the best, at any power, averages {best.mean():.2f} "
        "bit/s/Hz. No policy can do better under the stated model, so a higher figure must come from another model. "
        "Nothing here is scaled toward the paper."
    )
    return Exhibit("The ceiling on the sum-rate", "", RATE, lines, claims, note, {"the paper's PBR": PAPERS_RATE})


def theorem_1(lab: Lab) -> Exhibit:
    """The mean queue is at most (D + V·r_max)/ε."""
    facts = _scenario_facts(lab.n_seeds)
    queues = {v: runs.early("queue", N_SLOTS) for v, runs in by_v(lab).items()}
    bounds = {v: (facts["drift"] + v * facts["r_max"]) / facts["slack"] for v in queues}
    room = {v: (bounds[v] / queues[v]).min() for v in queues}
    tightest = min(room, key=room.__getitem__)
    statement = f"The bound (D + V·r_max)/ε is above the mean queue, at V = {tightest:g} where they are closest"
    claims = [exceeds(statement, bounds[tightest], queues[tightest], "W")]
    note = (
        f"Rayleigh rates have no maximum, so r_max is the largest rate in {_N_DRAWS} draws of the whole codebook, and "
        f"ε is the slack of the N cheapest precoders. The bound is {room[tightest]:.0f} or more times the queue."
    )
    lines = {"bound": line(bounds), "measured": line(queues)}
    return Exhibit("Theorem 1: the queue", "V", "mean queue (W)", lines, claims, note, log_y=True)


def theorem_2(lab: Lab) -> Exhibit:
    """The regret per slot is at most D/V + (r_max + (r_max + 1)·N·ζ(2))/T + 4·√(N·ln T / T)."""
    runs, facts = sweep(lab, ["pbr,exploration=1", "oracle"], regret=True), _scenario_facts(lab.n_seeds)
    pbr, reward = runs.where(agent="pbr,exploration=1"), runs.where(agent="oracle")["reward"].mean()
    measured = pbr.over_time("regret", first=20)
    slots, spread, v, n_sensed = measured.index.to_numpy(), facts["r_max"].mean(), 20, 3
    bound = facts["drift"].mean() / v + (spread + (spread + 1) * n_sensed * zeta(2)) / slots
    bound += 4 * np.sqrt(n_sensed * np.log(slots) / slots)
    lines = {"bound": pd.DataFrame({"mean": bound, "ci95": 0.0}, slots), "measured": measured}
    claims = [at_most(f"The regret at T = {N_SLOTS} is under the bound", bound[-1], pbr["regret"], RATE_UNIT)]
    note = (
        f"At T = {N_SLOTS} the bound is {bound[-1]:.1f} and the oracle's whole reward {reward:.1f}, so the bound is "
        f"{'vacuous: a silent transmitter meets it' if bound[-1] > reward else 'informative'}. This uses V = 20 and "
        "λ = 1; for λ ≤ 1/√2, which includes the default 0.3, the bound is infinite."
    )
    levels = {"the oracle's reward": reward}
    return Exhibit("Theorem 2: the regret", "slots T", REGRET, lines, claims, note, levels, log_y=True)
