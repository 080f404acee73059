"""What rate splitting gains over SDMA, all else equal, on seeds 0–29: the table of docs/beamforming-agents.md."""

import rsma_agents
from rsma_agents.core.intervals import estimate, ratio_samples
from timing import row, table

# The id, its arguments, and the fairness that both agents pursue. With that, the measure is `worst_rate`.
CASES = [
    ("RSMA-Beamforming-v0", {}, None),
    ("RSMA-Beamforming-v0", {"snr_db": 10}, None),
    ("RSMA-Beamforming-v0", {"csi_error": 0}, None),
    ("RSMA-Beamforming-v0", {"sic_error": 0.01}, None),
    ("RSMA-Aging-v0", {}, None),
    ("RSMA-Overloaded-v0", {}, None),
    ("RSMA-Overloaded-v0", {}, "max-min"),
]

if __name__ == "__main__":
    table("Scenario", "Without a common stream", "Gain from rate splitting", "Common stream's share")
    for env_id, arguments, fairness in CASES:
        agent, measure = (f"direct,fairness={fairness}", "worst_rate") if fairness else ("direct", "reward")
        agents = {"with": agent, "without": f"{agent},rate_splitting=False"}
        results = rsma_agents.evaluate(env_id, agents, 30, arguments, n_jobs=1).set_index(["agent", "seed"])
        split, plain = results.loc["with"], results.loc["without"]
        gain = estimate(ratio_samples(split[measure], plain[measure]))
        name = ", ".join([f"`{env_id}`", *(f"`{key}={value}`" for key, value in arguments.items())])
        cells = f"{plain[measure].mean():.2f}", f"{gain.mean - 1:.1%} ± {gain.ci95:.1%}"
        row(name + ", taking turns" * bool(fairness), *cells, f"{split['common_share'].mean():.0%}")
