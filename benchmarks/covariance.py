"""The regret of `covariance` beside a tuned PBR. RSMA_GYM_DATA names the folder that holds `channels/`.

python benchmarks/covariance.py [--seeds N] [--only TEXT] [--brief]
"""

import argparse
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import rsma_agents
import rsma_gym
from rsma_agents.core.intervals import estimate
from timing import row, table

TUNING_SEEDS = range(1000, 1016)
SLACK = 1.005  # a variant that spends more than this share of the budget is not picked
STILL_RIVALS = [f"pbr,exploration={value}" for value in (0, 0.1, 0.3, 0.5, 0.8, 1.2, 2, 3)]
# A discount widens the bounds of the many precoders that are not sensed, so more of it wants less exploration.
FORGETTING = [(1, 0.8), (1, 1.2), (1, 2), (0.999, 1.2), (0.998, 0.8), (0.99, 0.1), (0.98, 0.01), (0.95, 0), (0.9, 0)]
RIVALS = [
    *(f"pbr,v={v},discount={discount},exploration={value}" for v in (100, 300) for discount, value in FORGETTING),
    *(f"{name},v=100,exploration={value}" for name in ("pbr-ucbt", "thompson") for value in (0.6, 1.2)),
    "pbr-greedy,v=100",
]
BASES: dict[str, tuple[str, dict[str, Any]]] = {
    "Rayleigh": ("RSMA-PBR-v0", {}),
    "clustered": ("RSMA-PBR-v0", {"channel": "clustered"}),
    "beams": ("RSMA-Clustered-v0", {}),
}
STRAINS = (("rician_k", 3), ("slot_correlation", 0.7), ("n_users", 8), ("slot_correlation", 0.99))
FILES = {
    "ray-traced": ("Channels_B_16_U_16_Ch_100.mat", {"channel_axes": "antenna,user,slot"}),
    "urban micro": ("umi_3p5GHz_ula64.npz", {"channel_key": "H", "channel_axes": "user,slot,antenna"}),
}
LEFT_OUT_OF_MANUAL = ("clustered", "vary_scenario", "slot_correlation=0.7", 'normalize="all"')
HEADINGS = "Scenario", "`covariance`", "Best PBR", "Its arguments", "Power in W, `covariance` / PBR"
PLANAR = {"array_shape": (8, 8), "codebook": "dft"}


class Case(NamedTuple):
    name: str
    env_id: str
    kwargs: dict[str, Any]
    vary_scenario: bool = False
    rivals: list[str] = STILL_RIVALS


def cases() -> Iterator[Case]:
    for speed in (5, 15, 25):
        yield Case(f"moving at {speed} m/s", "RSMA-Mobile-v0", {"speed_mps": speed}, rivals=RIVALS)
    yield Case("beams, blockage", "RSMA-Clustered-v0", {"blockage": (0.01, 30, 20)}, rivals=RIVALS)
    yield Case("planar", "RSMA-Clustered-v0", PLANAR, rivals=STILL_RIVALS + RIVALS)
    yield Case("planar, shape not told", "RSMA-PBR-v0", as_arrays("RSMA-Clustered-v0", PLANAR), rivals=STILL_RIVALS)
    for name, base in BASES.items():
        yield Case(name, *base)
        yield Case(f"{name}, `vary_scenario`", *base, vary_scenario=True)
    for key, value in STRAINS:
        for name, (env_id, kwargs) in BASES.items():
            yield Case(f"{name}, `{key}={value}`", env_id, kwargs | {key: value})
    if folder := os.environ.get("RSMA_GYM_DATA"):
        for name, (file, layout) in FILES.items():
            for normalize in ("user", "all"):
                kwargs = {"channel": str(Path(folder, "channels", file)), "normalize": normalize, **layout}
                yield Case(f'{name}, `normalize="{normalize}"`', "RSMA-PBR-v0", kwargs)
    else:
        print("RSMA_GYM_DATA is not set, so the channel files are left out", file=sys.stderr)
    for name in ("clustered", "beams"):
        yield Case(f"{name}, antennas shuffled", "RSMA-PBR-v0", as_arrays(*BASES[name], shuffle=True))


def as_arrays(env_id: str, kwargs: dict[str, Any], shuffle: bool = False) -> dict[str, Any]:
    """The same problem as a user's own channels and codebook, which say nothing of the array's geometry."""
    env = gym.make(env_id, **kwargs)
    problem = rsma_gym.problem(env)
    order = np.random.default_rng(0).permutation(problem.n_antennas) if shuffle else slice(None)
    channels = rsma_gym.privileged(env).sample_channels(15_000)
    return {"channel": channels[..., order], "codebook": problem.codebook[:, order]}


def is_brief(case: Case) -> bool:
    """Whether the manual shows this case."""
    return not any(part in case.name for part in LEFT_OUT_OF_MANUAL)


def cells_of(case: Case, n_seeds: int) -> list[str]:
    def evaluate(agents: dict[str, str], seeds: int | range) -> Any:
        return rsma_agents.evaluate(case.env_id, agents, seeds, case.kwargs, vary_scenario=case.vary_scenario, n_jobs=1)

    tuning = evaluate({rival: rival for rival in case.rivals}, TUNING_SEEDS).groupby("agent").mean(numeric_only=True)
    best = tuning[tuning.power <= SLACK * tuning.budget].reindex(case.rivals).reward.idxmax()
    runs = evaluate({"covariance": "covariance", "rival": best}, n_seeds).set_index(["agent", "seed"])
    regrets = [estimate(runs.regret[name]) for name in ("covariance", "rival")]
    powers = " / ".join(f"{runs.power[name].mean():.2f}" for name in ("covariance", "rival"))
    return [
        case.name,
        *(f"{each.mean:.3f} ± {each.ci95:.3f}".replace("-", "−") for each in regrets),
        f"`{best}`",
        powers,
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description="Regret of the covariance agent beside the best-tuned PBR.")
    parser.add_argument("--seeds", type=int, default=30, help="report on seeds 0 to this, exclusive")
    parser.add_argument("--only", default="", help="only the scenarios whose name holds this text")
    parser.add_argument("--brief", action="store_true", help="only the rows and columns of docs/results.md")
    arguments = parser.parse_args()
    if not 2 <= arguments.seeds <= TUNING_SEEDS.start:
        parser.error(f"--seeds must be from 2 to {TUNING_SEEDS.start}, where the tuning seeds start")
    columns = slice(3 if arguments.brief else None)
    table(*HEADINGS[columns])
    for case in cases():
        if arguments.only in case.name and (is_brief(case) or not arguments.brief):
            row(*cells_of(case, arguments.seeds)[columns])


if __name__ == "__main__":
    main()
