"""Figs. 2–5: how PBR keeps its budget, and what that costs."""

from rsma_agents.core.claims import equals, exceeds, percent_change
from rsma_agents.core.paper import Exhibit, Lab, Runs, line
from rsma_agents.precoding.paper.scenario import (
    BUDGET_W,
    ENV,
    PAPERS_RATE,
    POWER,
    RATE,
    RATE_UNIT,
    REGRET,
    by_v,
    keeps_budget,
    legend_label,
    split,
    sweep,
)

_EARLY_SLOTS = 100
_PAPERS_LOSS_PERCENT = 4.13
_LOSS_SEED_FACTOR = 10  # 30 seeds know the loss only to ±1.5 points, which is half of it


def _by_budget(lab: Lab) -> dict[float, Runs]:
    return split(sweep(lab, ["pbr,v=60"], power_budget=[18.0, 20.0, 22.0]), "power_budget")


def power_by_v(lab: Lab) -> Exhibit:
    """Fig. 2."""
    runs = by_v(lab)
    high, low = (runs[v].early("power", _EARLY_SLOTS) for v in (100, 5))
    claims = [
        exceeds(f"V = 100 uses more power than V = 5 in the first {_EARLY_SLOTS} slots", high, low, "W"),
        keeps_budget("The average power settles within the budget, at V = 100 too", runs[100]),
    ]
    lines = {f"V = {v:g}": each.over_time("power") for v, each in runs.items()}
    title = "Power over time, by V"
    return Exhibit(title, "slot", f"time-averaged {POWER}", lines, claims, levels={"budget": BUDGET_W})


def power_by_budget(lab: Lab) -> Exhibit:
    """Fig. 3."""
    runs = _by_budget(lab)
    claims = [keeps_budget(f"PBR keeps a budget of {budget:g} W", each, budget) for budget, each in runs.items()]
    lines = {f"p = {budget:g} W": each.over_time("power") for budget, each in runs.items()}
    return Exhibit("Power over time, by budget (V = 60)", "slot", f"time-averaged {POWER}", lines, claims)


def rate_by_budget(lab: Lab) -> Exhibit:
    """Fig. 4."""
    runs = _by_budget(lab)
    rate = {budget: each["reward"] for budget, each in runs.items()}
    claims = [
        exceeds("A budget of 22 W gives a higher sum-rate than one of 18 W", rate[22], rate[18], RATE_UNIT),
        equals("The sum-rate at 20 W", PAPERS_RATE, rate[20], RATE_UNIT),
        equals("The sum-rate at 18 W", 7.4796, rate[18], RATE_UNIT),
    ]
    lines = {f"p = {budget:g} W": each.over_time("reward") for budget, each in runs.items()}
    return Exhibit("Sum-rate over time, by budget (V = 60)", "slot", f"time-averaged {RATE}", lines, claims)


def loss_by_exploration(lab: Lab) -> Exhibit:
    """The loss that the paper reads from Fig. 4, against the weight of exploration that it does not give."""
    agent = {"name": "pbr", "v": 60, "exploration": [0.0, 0.1, 0.2, 0.3, 0.5]}
    grid, n_seeds = {"power_budget": [18.0, 20.0]}, _LOSS_SEED_FACTOR * lab.n_seeds
    swept = lab.sweep(ENV, [agent], vary_scenario=True, grid=grid, seeds=n_seeds, curves=False)
    runs = split(swept, "agent_exploration")
    losses = {
        weight: -percent_change(each.where(power_budget=18)["reward"], each.where(power_budget=20)["reward"])
        for weight, each in runs.items()
    }
    claims = [
        equals(
            f"Going from 20 W to 18 W costs this much sum-rate, at λ = {at:g}", _PAPERS_LOSS_PERCENT, losses[at], "%"
        )
        for at in (0.3, 0.0)
    ]
    note = "The paper does not give λ, the weight of PBR's bonus for exploring. Our default is 0.3."
    return Exhibit(
        "The loss from 20 W to 18 W, by λ (V = 60)",
        "weight of exploration λ",
        "loss of sum-rate (%)",
        {"PBR": line(losses)},
        claims,
        note,
        {f"the paper's {_PAPERS_LOSS_PERCENT}%": _PAPERS_LOSS_PERCENT},
    )


def tradeoff(lab: Lab) -> Exhibit:
    """Fig. 5."""
    runs = split(sweep(lab, [{"name": "pbr", "v": [1, 5, 20, 60, 100, 300, 1000]}], regret=True), "agent_v")
    claims = [
        exceeds("V = 1 has more regret than V = 1000", runs[1]["regret"], runs[1000]["regret"], RATE_UNIT),
        exceeds("V = 1000 uses more power than V = 1", runs[1000]["power"], runs[1]["power"], "W"),
    ]
    lines = {legend_label(f"V = {v:g}", each): line({each["power"].mean(): each["regret"]}) for v, each in runs.items()}
    return Exhibit("Regret against power, by V", POWER, REGRET, lines, claims)
