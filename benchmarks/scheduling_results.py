"""The tables of docs/results.md, on seeds 0–29.

    python benchmarks/scheduling_results.py rules | cancellation | goodput
    python benchmarks/scheduling_results.py transfer MODELS TRACES

MODELS is the folder of PPO's runs that `rsma-gym compare RSMA-XR-v0 --agent ppo --out DIR` writes, DIR/models/ppo, and
TRACES holds the four traces of Lecci et al. at 30 Mbit/s and 60 frames a second.
"""

import sys

import rsma_agents
from rsma_agents.core.intervals import estimate
from timing import row, table

SEEDS = 30
RULES = ("triage", "index", "edf", "srpt", "m-lwdf", "pf", "max-rate", "max-weight", "genie")
TWIN = ",rate_splitting=False"
SIC_ERRORS = (0, 0.001, 0.01, 0.1)


def summary(env_id, agents, arguments=None):
    return rsma_agents.summarize(rsma_agents.evaluate(env_id, agents, SEEDS, arguments, n_jobs=1))


def cell(found, agent, metric, scale=100, digits=1):
    return text(*(scale * found.loc[agent, (metric, part)] for part in ("mean", "ci95")), digits)


def text(mean, interval, digits=1):
    return f"{mean:.{digits}f} ± {interval:.{digits}f}".replace("-", "−")


def rules():
    found = summary("RSMA-XR-v0", [*RULES, *(name + TWIN for name in RULES)])
    table("Agent", "Frames lost (%)", "Without rate splitting", "Satisfied users (%)", "Failed transmissions (%)")
    for name in RULES:
        losses = (cell(found, each, "frame_loss") for each in (name, name + TWIN))
        row(f"`{name}`", *losses, cell(found, name, "satisfied", digits=0), cell(found, name, "failures"))


def by_seed(env_id, agent, metric, **arguments):
    return rsma_agents.evaluate(env_id, [agent], SEEDS, arguments, n_jobs=1).set_index("seed")[metric]


def cancellation():
    """The points of lost frames that rate splitting saves. Without it, `sic_error` changes nothing."""
    table("Agent", *(f"`sic_error={error}`" for error in SIC_ERRORS))
    for name in RULES:
        plain = by_seed("RSMA-XR-v0", name + TWIN, "frame_loss")
        splits = (by_seed("RSMA-XR-v0", name, "frame_loss", sic_error=error) for error in SIC_ERRORS)
        saved = (estimate(100 * (plain - split)) for split in splits)
        row(f"`{name}`", *(text(each.mean, each.ci95) for each in saved))


def goodput():
    names = ("direct", "max-rate", "pf", "genie")
    found = summary("RSMA-Goodput-v0", [*names, *(name + TWIN for name in names)])
    with_residual = summary("RSMA-Goodput-v0", names, {"sic_error": 0.01})
    table("Agent", "Goodput (bit/s/Hz)", "Without rate splitting", "With `sic_error=0.01`", "Failed transmissions (%)")
    for name in names:
        rewards = (cell(found, each, "reward", 1, 2) for each in (name, name + TWIN))
        row(f"`{name}`", *rewards, cell(with_residual, name, "reward", 1, 2), cell(found, name, "failures"))


def transfer(models, traces):
    agents = {"triage": "triage", "index": "index", "edf": "edf", "ppo": f"sb3:{models}/run-*.zip"}
    scenarios = {
        "8 users, as trained": {},
        "6 users": {"n_users": 6},
        "10 users": {"n_users": 10},
        "8 users, real traces": {"traffic": traces, "traffic_columns": {"bytes": 0, "gap_s": 1}},
    }
    table("Scenario", *(f"`{name}`" for name in agents), "`ppo`'s gain over `triage` (points)")
    for title, arguments in scenarios.items():
        found = summary("RSMA-XR-v0", agents, arguments)
        row(
            title,
            *(cell(found, name, "frame_loss", digits=2) for name in agents),
            cell(found, "ppo", "difference", digits=2),
        )


if __name__ == "__main__":
    {"rules": rules, "cancellation": cancellation, "goodput": goodput, "transfer": transfer}[sys.argv[1]](*sys.argv[2:])
