"""Figs. 2–13 of the PBR paper, its absolute sum-rates and its two theorems. Each seed has its own codebook."""

from collections.abc import Callable
from functools import cache
from typing import Any

import gymnasium as gym
import numpy as np
import pandas as pd
from scipy.special import zeta

import rsma_gym
from rsma_agents.experiments.plots import AXIS_LABELS
from rsma_agents.experiments.report.claims import equals, percent_change, positive
from rsma_agents.experiments.report.lab import Exhibit, Lab, Runs
from rsma_agents.experiments.summary import OVERSPEND_TOLERANCE, mean_and_ci95
from rsma_gym.precoding import PrecodingProblem, codebook_rates

ENV = "RSMA-PBR-v0"
RATE, POWER, REGRET = AXIS_LABELS["precoding"].values()
BUDGET = 20.0
_V = [5, 20, 60, 100]
_BUDGETS = [18, 20, 22]
_SCHEMES: dict[str, dict[str, Any]] = {
    "with RSMA": {},
    "without, as in the paper": {"rate_splitting": False},
    "without, all power private": {"codebook": "private"},
}
_FAIR_NOTE = (
    "The paper's baseline drops the common rate but still burns the common stream's power. The fair one gives the "
    "same precoders' whole power to the private streams."
)
_BASELINES = {"PBR": "pbr,v=60", "Fast-UCB": "fast-ucb", "MEXP3": "mexp3"}


def _sweep(lab: Lab, agents: list[Any], fixed: dict[str, Any] | None = None, regret: bool = False, **grid: Any) -> Runs:
    return lab.sweep(ENV, agents, vary_scenario=True, regret=regret, fixed=fixed or {}, grid=grid)


def _by(runs: Runs, column: str, values: list[Any]) -> dict[Any, Runs]:
    return {value: runs.where(**{column: value}) for value in values}


def _by_v(lab: Lab) -> dict[Any, Runs]:
    return _by(_sweep(lab, [{"name": "pbr", "v": _V}]), "agent_v", _V)


def _by_budget(lab: Lab) -> dict[Any, Runs]:
    return _by(_sweep(lab, ["pbr,v=60"], power_budget=[float(each) for each in _BUDGETS]), "power_budget", _BUDGETS)


def _by_scheme(lab: Lab, agent: str, **grid: Any) -> dict[str, Runs]:
    return {name: _sweep(lab, [agent], fixed, **grid) for name, fixed in _SCHEMES.items()}


def _baselines(lab: Lab) -> dict[str, Runs]:
    runs = _sweep(lab, list(_BASELINES.values()), regret=True)
    return {name: runs.where(agent=agent) for name, agent in _BASELINES.items()}


def _within(statement: str, runs: Runs, budget: float) -> Any:
    allowed = budget * (1 + OVERSPEND_TOLERANCE)
    return positive(statement, allowed - runs["power"], f"W under {allowed:g} after 500 slots")


def _beats_both(schemes: dict[str, Runs], where: str) -> list[Any]:
    with_rsma, *others = (runs["reward"] for runs in schemes.values())
    return [
        positive(f"RSMA has the higher sum-rate{where}, against {baseline}", with_rsma - other, "difference")
        for baseline, other in zip(("the paper's baseline", "the fair baseline"), others, strict=True)
    ]


def power_by_v(lab: Lab) -> Exhibit:
    runs = _by_v(lab)
    rise = runs[100].early("power", 100) - runs[5].early("power", 100)
    claims = [
        positive("A larger V uses more power", rise, "W, V = 100 minus V = 5, over 100 slots"),
        _within("The average power settles within the budget, at V = 100 too", runs[100], BUDGET),
    ]
    lines = {f"V = {v}": each.over_time("power", last=100) for v, each in runs.items()}
    return Exhibit(
        "Power over time, by V", "slot", f"time-averaged {POWER}", lines, claims, references={"budget": BUDGET}
    )


def power_by_budget(lab: Lab) -> Exhibit:
    runs = _by_budget(lab)
    claims = [_within(f"PBR keeps a budget of {budget} W", each, budget) for budget, each in runs.items()]
    lines = {f"p = {budget} W": each.over_time("power", last=100) for budget, each in runs.items()}
    return Exhibit("Power over time, by budget (V = 60)", "slot", f"time-averaged {POWER}", lines, claims)


def rate_by_budget(lab: Lab) -> Exhibit:
    runs = _by_budget(lab)
    rate = {budget: each["reward"] for budget, each in runs.items()}
    claims = [
        positive("A higher budget gives a higher sum-rate", rate[22] - rate[18], "22 W minus 18 W"),
        equals("Going from 20 W to 18 W costs this much sum-rate", 4.13, -percent_change(rate[18], rate[20]), "%"),
        equals("The sum-rate at 20 W, in bit/s/Hz", 7.8017, rate[20]),
        equals("The sum-rate at 18 W, in bit/s/Hz", 7.4796, rate[18]),
    ]
    lines = {f"p = {budget} W": each.over_time("reward") for budget, each in runs.items()}
    return Exhibit("Sum-rate over time, by budget (V = 60)", "slot", f"time-averaged {RATE}", lines, claims)


def tradeoff(lab: Lab) -> Exhibit:
    runs = _sweep(lab, [{"name": "pbr", "v": [1, 5, 20, 60, 100, 300, 1000]}], regret=True)
    low, high = runs.where(agent_v=1), runs.where(agent_v=1000)
    claims = [
        positive("A larger V gives less regret", low["regret"] - high["regret"], "V = 1 minus V = 1000"),
        positive("A larger V uses more power", high["power"] - low["power"], "W, V = 1000 minus V = 1"),
    ]
    regret, power = (runs.against("agent_v", metric) for metric in ("regret", "power"))
    lines = {f"V = {v:g}": regret.loc[[v]].set_axis([power["mean"][v]]) for v in regret.index}
    return Exhibit("Regret against power, by V", POWER, REGRET, lines, claims)


def with_and_without(lab: Lab) -> Exhibit:
    schemes = _by_scheme(lab, "pbr")
    lines = {name: runs.over_time("reward") for name, runs in schemes.items()}
    title = "With and without rate splitting"
    return Exhibit(title, "slot", f"time-averaged {RATE}", lines, _beats_both(schemes, ""), _FAIR_NOTE)


def schemes_by_users(lab: Lab) -> Exhibit:
    schemes = _by_scheme(lab, "pbr,v=40", n_users=[2, 4, 6, 8])
    claims = [
        positive(
            f"More users give a higher sum-rate, {name}",
            runs.where(n_users=8)["reward"] - runs.where(n_users=2)["reward"],
            "K = 8 minus K = 2",
        )
        for name, runs in list(schemes.items())[:2]
    ]
    lines = {name: runs.against("n_users", "reward") for name, runs in schemes.items()}
    claims += _beats_both(schemes, " on average over K")
    return Exhibit("Rate splitting, by number of users (V = 40)", "users K", RATE, lines, claims, _FAIR_NOTE)


def schemes_by_budget(lab: Lab) -> Exhibit:
    schemes = _by_scheme(lab, "pbr,v=40", power_budget=[18.0, 20.0, 22.0, 24.0])
    gains = [runs.where(power_budget=24)["reward"] - runs.where(power_budget=18)["reward"] for runs in schemes.values()]
    claims = [
        positive("With RSMA a higher budget gives a higher sum-rate", gains[0], "24 W minus 18 W"),
        positive("Without RSMA, as in the paper, it helps less", gains[0] - gains[1], "difference of those gains"),
    ]
    lines = {name: runs.against("power_budget", "reward") for name, runs in schemes.items()}
    return Exhibit("Rate splitting, by budget (V = 40)", "budget p (W)", RATE, lines, claims, _FAIR_NOTE)


def rate_by_users(lab: Lab) -> Exhibit:
    runs = _by(_sweep(lab, ["pbr,v=40"], n_users=[4, 6, 8]), "n_users", [4, 6, 8])
    claims = [
        equals(
            f"K = {k} raises the sum-rate over K = 4 by",
            rise,
            percent_change(runs[k]["reward"], runs[4]["reward"]),
            "%",
        )
        for k, rise in ((6, 13.79), (8, 20.31))
    ]
    paper = {4: 7.7359, 6: 8.8029, 8: 9.3075}
    claims += [equals(f"The sum-rate at K = {k}, in bit/s/Hz", rate, runs[k]["reward"]) for k, rate in paper.items()]
    lines = {f"K = {k}": each.over_time("reward") for k, each in runs.items()}
    note = (
        "A random precoder does not steer, so each further stream interferes with every user as much as it serves one."
    )
    return Exhibit("Sum-rate over time, by users (V = 40)", "slot", f"time-averaged {RATE}", lines, claims, note)


def rate_by_sensed(lab: Lab) -> Exhibit:
    runs = _by(_sweep(lab, ["pbr"], n_sensed=[1, 3, 5]), "n_sensed", [1, 3, 5])
    claims = [
        positive(
            f"N = {more} gives a higher sum-rate than N = {fewer}",
            runs[more]["reward"] - runs[fewer]["reward"],
            "difference",
        )
        for fewer, more in ((1, 3), (3, 5))
    ]
    lines = {f"N = {n}": each.over_time("reward") for n, each in runs.items()}
    return Exhibit("Sum-rate over time, by precoders sensed", "slot", f"time-averaged {RATE}", lines, claims)


def variants(lab: Lab) -> Exhibit:
    names = {"PBR": "pbr", "PBR-UCBT": "pbr-ucbt"} | {
        f"PBR-greedy, ε = {e}": f"pbr-greedy,epsilon={e}" for e in (0.1, 0.2)
    }
    runs = {label: _sweep(lab, [{"name": name, "v": list(range(20, 71, 10))}]) for label, name in names.items()}
    pbr, tuned, *greedy = (each["reward"] for each in runs.values())
    claims = [
        positive(f"{label} beats the ε-greedy variants", rate - sum(greedy) / 2, "difference, averaged over V and ε")
        for label, rate in (("PBR", pbr), ("PBR-UCBT", tuned))
    ]
    claims.append(positive("PBR-UCBT beats PBR", tuned - pbr, "difference, averaged over V"))
    lines = {label: each.against("agent_v", "reward") for label, each in runs.items()}
    note = "The paper gives no λ. At 0.3, PBR spends much of 500 slots revisiting a codebook of 1,000."
    return Exhibit("PBR and its variants", "V", RATE, lines, claims, note)


def baseline_regret(lab: Lab) -> Exhibit:
    runs = _baselines(lab)
    claims = [
        positive(f"{worse} has more regret than {better}", runs[worse]["regret"] - runs[better]["regret"], "difference")
        for worse, better in (("MEXP3", "PBR"), ("MEXP3", "Fast-UCB"), ("Fast-UCB", "PBR"))
    ]
    lines = {name: each.over_time("regret") for name, each in runs.items()}
    note = "Fast-UCB and MEXP3 ignore the budget, so read their regret beside their power in Fig. 13."
    return Exhibit("Regret against the baselines (V = 60)", "slot", f"time-averaged {REGRET}", lines, claims, note)


def baseline_power(lab: Lab) -> Exhibit:
    runs = _baselines(lab)
    claims = [
        positive(f"{more} uses more power than {less}", runs[more]["power"] - runs[less]["power"], "W")
        for more, less in (("Fast-UCB", "MEXP3"), ("MEXP3", "PBR"))
    ]
    claims.append(_within("PBR keeps the budget", runs["PBR"], BUDGET))
    lines = {name: each.over_time("power", last=100) for name, each in runs.items()}
    title = "Power against the baselines (V = 60)"
    return Exhibit(title, "slot", f"time-averaged {POWER}", lines, claims, references={"budget": BUDGET})


@cache
def _scenario_facts(n_seeds: int) -> pd.DataFrame:
    """By seed, from 200 channel draws: the mean and the largest best-of-all rate, and the codebook's powers."""
    rows = []
    for seed in range(n_seeds):
        env = gym.make(ENV, scenario_seed=seed)
        problem = rsma_gym.problem(env, expect=PrecodingProblem)
        best = codebook_rates(rsma_gym.privileged(env).sample_channels(200, seed), problem.codebook).max(axis=1)
        powers = np.sort(problem.powers)
        drift = max((powers[-1] - BUDGET) ** 2, BUDGET**2) / 2
        rows.append(
            {"best": best.mean(), "r_max": best.max(), "d": drift, "slack": BUDGET - powers[problem.n_sensed - 1]}
        )
    return pd.DataFrame(rows).rename_axis("seed")


def ceiling(lab: Lab) -> Exhibit:
    runs, best = _sweep(lab, ["pbr,v=60", "oracle"]), _scenario_facts(lab.n_seeds)["best"]
    rates = {
        "PBR": runs.where(agent="pbr,v=60")["reward"],
        "oracle": runs.where(agent="oracle")["reward"],
        "best of all": best,
    }
    lines = {name: mean_and_ci95(values.groupby(lambda _, name=name: name)) for name, values in rates.items()}
    claims = [positive("Some policy can reach the paper's 7.80 bit/s/Hz", best - 7.8017, "the ceiling minus 7.80")]
    note = (
        f"Sensing all 1,000 precoders in each slot and sending with the best, at any power, averages {best.mean():.2f} "
        "bit/s/Hz. No policy can do better under the stated model, so a higher figure must come from another model. "
        "Nothing here is scaled toward the paper."
    )
    return Exhibit("The ceiling on the sum-rate", "", RATE, lines, claims, note, {"the paper's PBR": 7.8017})


def theorem_1(lab: Lab) -> Exhibit:
    facts = _scenario_facts(lab.n_seeds)
    queues = pd.concat({v: runs.early("queue", 500) for v, runs in _by_v(lab).items()})
    bounds = pd.concat({v: (facts["d"] + v * facts["r_max"]) / facts["slack"] for v in _V})
    lines = {name: mean_and_ci95(values.groupby(level=0)) for name, values in (("bound", bounds), ("measured", queues))}
    claims = [
        positive("The mean queue is under (D + V·r_max)/ε", (bounds - queues).groupby(level=1).min(), "least margin, W")
    ]
    note = (
        "Rayleigh rates have no maximum, so r_max is the largest rate in 200 draws of the whole codebook, and ε is "
        f"the slack of the N cheapest precoders. The bound is {(bounds / queues).min():.0f} or more times the queue."
    )
    return Exhibit("Theorem 1: the queue", "V", "mean queue (W)", lines, claims, note, log_y=True)


def theorem_2(lab: Lab) -> Exhibit:
    runs, facts = _sweep(lab, ["pbr,exploration=1", "oracle"], regret=True), _scenario_facts(lab.n_seeds)
    pbr, reward = runs.where(agent="pbr,exploration=1"), runs.where(agent="oracle")["reward"].mean()
    measured = pbr.over_time("regret", first=20)
    slots, spread, v, n_sensed = measured.index.to_numpy(), facts["r_max"].mean(), 20, 3
    bound = facts["d"].mean() / v + (spread + (spread + 1) * n_sensed * zeta(2)) / slots
    bound += 4 * np.sqrt(n_sensed * np.log(slots) / slots)
    lines = {"bound": pd.DataFrame({"mean": bound, "ci95": 0.0}, slots), "measured": measured}
    claims = [positive("The regret is under the bound", bound[-1] - pbr["regret"], "margin at T = 500")]
    note = (
        f"At T = 500 the bound is {bound[-1]:.1f} and the oracle's whole reward {reward:.1f}, so the bound is "
        f"{'vacuous: a silent transmitter meets it' if bound[-1] > reward else 'informative'}. This uses V = 20 and "
        "λ = 1; for λ ≤ 1/√2, which includes the default 0.3, the bound is infinite."
    )
    references = {"the oracle's reward": reward}
    return Exhibit("Theorem 2: the regret", "slots T", REGRET, lines, claims, note, references, log_y=True)


_NUMBERED = (
    power_by_v, power_by_budget, rate_by_budget, tradeoff, with_and_without, schemes_by_users, schemes_by_budget,
    rate_by_users, rate_by_sensed, variants, baseline_regret, baseline_power,
)  # fmt: skip
FIGURES: dict[str, Callable[[Lab], Exhibit]] = {str(number): each for number, each in enumerate(_NUMBERED, 2)}
FIGURES |= {"ceiling": ceiling, "theorem-1": theorem_1, "theorem-2": theorem_2}
