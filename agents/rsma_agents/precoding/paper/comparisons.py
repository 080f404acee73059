"""Figs. 6–13: rate splitting against its absence, the size of the problem, and PBR against other agents."""

from collections.abc import Sequence

from rsma_agents.core.claims import Claim, equals, exceeds, percent_change
from rsma_agents.core.paper import Exhibit, Lab, Runs
from rsma_agents.precoding.paper.scenario import (
    BUDGET_W,
    POWER,
    RATE,
    RATE_UNIT,
    REGRET,
    keeps_budget,
    legend_label,
    split,
    sweep,
)

_SCHEMES: dict[str, dict[str, object]] = {
    "with RSMA": {},
    "without, as in the paper": {"rate_splitting": False},
    "without, all power private": {"codebook": "private"},
}
_FAIR_NOTE = (
    "The paper's baseline drops the common rate but still burns the common stream's power. The fair one gives the "
    "same precoders' whole power to the private streams."
)
_BASELINES = {"PBR": "pbr,v=60", "Fast-UCB": "fast-ucb", "MEXP3": "mexp3"}


def _by_scheme(lab: Lab, agent: str, **grid: Sequence[float]) -> dict[str, Runs]:
    return {name: sweep(lab, [agent], fixed, False, **grid) for name, fixed in _SCHEMES.items()}


def _baselines(lab: Lab) -> dict[str, Runs]:
    runs = sweep(lab, list(_BASELINES.values()), regret=True)
    return {name: runs.where(agent=agent) for name, agent in _BASELINES.items()}


def _beats_both(schemes: dict[str, Runs], where: str) -> list[Claim]:
    with_rsma, *others = (runs["reward"] for runs in schemes.values())
    return [
        exceeds(f"RSMA has a higher sum-rate than {baseline}{where}", with_rsma, other, RATE_UNIT)
        for baseline, other in zip(("the paper's baseline", "the fair baseline"), others, strict=True)
    ]


def with_and_without(lab: Lab) -> Exhibit:
    """Fig. 6."""
    schemes = _by_scheme(lab, "pbr")
    lines = {name: runs.over_time("reward") for name, runs in schemes.items()}
    title = "With and without rate splitting"
    return Exhibit(title, "slot", f"time-averaged {RATE}", lines, _beats_both(schemes, ""), _FAIR_NOTE)


def schemes_by_users(lab: Lab) -> Exhibit:
    """Fig. 7."""
    schemes = _by_scheme(lab, "pbr,v=40", n_users=[2, 4, 6, 8])
    claims = [
        exceeds(
            f"Eight users give a higher sum-rate than two, {name}",
            runs.where(n_users=8)["reward"],
            runs.where(n_users=2)["reward"],
            RATE_UNIT,
        )
        for name, runs in list(schemes.items())[:2]
    ]
    lines = {name: runs.against("n_users", "reward") for name, runs in schemes.items()}
    claims += _beats_both(schemes, ", on average over K")
    return Exhibit("Rate splitting, by number of users (V = 40)", "users K", RATE, lines, claims, _FAIR_NOTE)


def schemes_by_budget(lab: Lab) -> Exhibit:
    """Fig. 8."""
    schemes = _by_scheme(lab, "pbr,v=40", power_budget=[18.0, 20.0, 22.0, 24.0])
    high, low = ([runs.where(power_budget=budget)["reward"] for runs in schemes.values()] for budget in (24, 18))
    claims = [
        exceeds("With RSMA, 24 W gives a higher sum-rate than 18 W", high[0], low[0], RATE_UNIT),
        exceeds("That gain is larger than the paper's baseline's", high[0] - low[0], high[1] - low[1], RATE_UNIT),
    ]
    lines = {name: runs.against("power_budget", "reward") for name, runs in schemes.items()}
    return Exhibit("Rate splitting, by budget (V = 40)", "budget p (W)", RATE, lines, claims, _FAIR_NOTE)


def rate_by_users(lab: Lab) -> Exhibit:
    """Fig. 9."""
    runs = split(sweep(lab, ["pbr,v=40"], n_users=[4, 6, 8]), "n_users")
    rate = {k: each["reward"] for k, each in runs.items()}
    claims = [
        equals(f"K = {k} raises the sum-rate over K = 4 by", rise, percent_change(rate[k], rate[4]), "%")
        for k, rise in ((6, 13.79), (8, 20.31))
    ]
    quoted = {4: 7.7359, 6: 8.8029, 8: 9.3075}
    claims += [equals(f"The sum-rate at K = {k}", figure, rate[k], RATE_UNIT) for k, figure in quoted.items()]
    lines = {f"K = {k}": each.over_time("reward") for k, each in runs.items()}
    note = (
        "A random precoder does not steer, so each further stream interferes with every user as much as it serves one."
    )
    return Exhibit("Sum-rate over time, by users (V = 40)", "slot", f"time-averaged {RATE}", lines, claims, note)


def rate_by_sensed(lab: Lab) -> Exhibit:
    """Fig. 10."""
    runs = split(sweep(lab, ["pbr"], n_sensed=[1, 3, 5]), "n_sensed")
    rate = {n: each["reward"] for n, each in runs.items()}
    claims = [
        exceeds(f"N = {more} gives a higher sum-rate than N = {fewer}", rate[more], rate[fewer], RATE_UNIT)
        for fewer, more in ((1, 3), (3, 5))
    ]
    lines = {f"N = {n}": each.over_time("reward") for n, each in runs.items()}
    return Exhibit("Sum-rate over time, by precoders sensed", "slot", f"time-averaged {RATE}", lines, claims)


def variants(lab: Lab) -> Exhibit:
    """Fig. 11."""
    names = {"PBR": "pbr", "PBR-UCBT": "pbr-ucbt"}
    names |= {f"PBR-greedy, ε = {epsilon}": f"pbr-greedy,epsilon={epsilon}" for epsilon in (0.1, 0.2)}
    runs = {label: sweep(lab, [{"name": name, "v": list(range(20, 71, 10))}]) for label, name in names.items()}
    pbr, tuned, *greedy = (each["reward"] for each in runs.values())
    claims = [
        exceeds(f"{label} beats the ε-greedy variants, on average over V and ε", rate, sum(greedy) / 2, RATE_UNIT)
        for label, rate in (("PBR", pbr), ("PBR-UCBT", tuned))
    ]
    claims.append(exceeds("PBR-UCBT beats PBR, on average over V", tuned, pbr, RATE_UNIT))
    lines = {label: each.against("agent_v", "reward") for label, each in runs.items()}
    note = "The paper gives no λ. At 0.3, PBR spends much of 500 slots revisiting a codebook of 1,000."
    return Exhibit("PBR and its variants", "V", RATE, lines, claims, note)


def baseline_regret(lab: Lab) -> Exhibit:
    """Fig. 12."""
    runs = _baselines(lab)
    claims = [
        exceeds(f"{worse} has more regret than {better}", runs[worse]["regret"], runs[better]["regret"], RATE_UNIT)
        for worse, better in (("MEXP3", "PBR"), ("MEXP3", "Fast-UCB"), ("Fast-UCB", "PBR"))
    ]
    lines = {legend_label(name, each): each.over_time("regret") for name, each in runs.items()}
    note = "Fast-UCB and MEXP3 ignore the budget, so read their regret beside their power in Fig. 13."
    return Exhibit("Regret against the baselines (V = 60)", "slot", f"time-averaged {REGRET}", lines, claims, note)


def baseline_power(lab: Lab) -> Exhibit:
    """Fig. 13."""
    runs = _baselines(lab)
    claims = [
        exceeds(f"{more} uses more power than {less}", runs[more]["power"], runs[less]["power"], "W")
        for more, less in (("Fast-UCB", "MEXP3"), ("MEXP3", "PBR"))
    ]
    claims.append(keeps_budget("PBR keeps the budget", runs["PBR"]))
    lines = {name: each.over_time("power") for name, each in runs.items()}
    title = "Power against the baselines (V = 60)"
    return Exhibit(title, "slot", f"time-averaged {POWER}", lines, claims, levels={"budget": BUDGET_W})
