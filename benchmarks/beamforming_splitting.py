"""What rate splitting gains over SDMA with everything else equal, on seeds 0–29: the table of docs/beamforming.md."""

import rsma_agents
from rsma_agents.core.intervals import estimate, ratio_samples
from timing import row, table

AGENTS = {"with": "direct", "without": "direct,rate_splitting=False"}
CASES = [
    ("RSMA-Beamforming-v0", {}),
    ("RSMA-Beamforming-v0", {"snr_db": 10}),
    ("RSMA-Beamforming-v0", {"csi_error": 0}),
    ("RSMA-Overloaded-v0", {}),
    ("RSMA-Aging-v0", {}),
]

if __name__ == "__main__":
    table("Scenario", "Reward without a common stream", "Gain from rate splitting", "Common stream's share")
    for env_id, arguments in CASES:
        results = rsma_agents.evaluate(env_id, AGENTS, 30, arguments, n_jobs=1).set_index(["agent", "seed"])
        split, plain = results.loc["with"], results.loc["without"]
        gain = estimate(ratio_samples(split["reward"], plain["reward"]))
        name = ", ".join([f"`{env_id}`", *(f"`{key}={value}`" for key, value in arguments.items())])
        cells = f"{plain['reward'].mean():.2f}", f"{gain.mean - 1:.1%} ± {gain.ci95:.1%}"
        row(name, *cells, f"{split['common_share'].mean():.0%}")
