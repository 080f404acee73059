"""What rate splitting gains over SDMA, all else equal, on seeds 0–29: the table of docs/results.md."""

import rsma_agents
from rsma_agents.core.intervals import estimate, ratio_samples
from timing import row, table

# The id, its arguments, and the fairness that both agents pursue. With that, the measure is `worst_rate`.
CASES = [
    ("RSMA-Beamforming-v0", {}, None),
    ("RSMA-Beamforming-v0", {"snr_db": 10}, None),
    ("RSMA-Beamforming-v0", {"csi_error": 0}, None),
    ("RSMA-Aging-v0", {}, None),
    ("RSMA-Overloaded-v0", {}, None),
    ("RSMA-Overloaded-v0", {}, "max-min"),
]
RESIDUAL = {"sic_error": 0.01}


def play(env_id, agent, arguments):
    return rsma_agents.evaluate(env_id, [agent], 30, arguments, n_jobs=1).set_index("seed")


def gain(split, plain):
    ratio = estimate(ratio_samples(split, plain))
    return f"{ratio.mean - 1:.1%} ± {ratio.ci95:.1%}"


if __name__ == "__main__":
    titles = "Without a common stream", "Gain from rate splitting", "Common stream's share"
    table("Scenario", *titles, "Gain with `sic_error=0.01`")
    for env_id, arguments, fairness in CASES:
        agent, measure = (f"direct,fairness={fairness}", "worst_rate") if fairness else ("direct", "reward")
        plain = play(env_id, f"{agent},rate_splitting=False", arguments)[measure]
        split, with_residual = play(env_id, agent, arguments), play(env_id, agent, arguments | RESIDUAL)
        name = ", ".join([f"`{env_id}`", *(f"`{key}={value}`" for key, value in arguments.items())])
        cells = f"{plain.mean():.2f}", gain(split[measure], plain), f"{split['common_share'].mean():.0%}"
        row(name + ", taking turns" * bool(fairness), *cells, gain(with_residual[measure], plain))
