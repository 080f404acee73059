"""Print the results table of docs/covariance.md. RSMA_GYM_DATA names the folder that holds `channels/`.

python benchmarks/covariance.py [--seeds N] [--only TEXT]
"""

import argparse
import os
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

import rsma_agents
import rsma_gym
from rsma_agents.experiments.summary import ci95
from rsma_agents.precoding.covariance import Covariance

TUNING_SEEDS = range(1000, 1030)
EXPLORATIONS = (0, 0.1, 0.2, 0.3, 0.5, 0.8, 1.2, 2, 3, 5)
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


class Case(NamedTuple):
    name: str
    env_id: str
    kwargs: dict[str, Any]
    vary_scenario: bool = False


def cases() -> Iterator[Case]:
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
        yield Case(f"{name}, antennas shuffled", "RSMA-PBR-v0", shuffled(*BASES[name]))


def shuffled(env_id: str, kwargs: dict[str, Any]) -> dict[str, Any]:
    """The same problem with the antennas in random order, which hides the array's geometry."""
    env = gym.make(env_id, **kwargs)
    problem = rsma_gym.problem(env)
    order = np.random.default_rng(0).permutation(problem.n_antennas)
    channels = rsma_gym.privileged(env).sample_channels(15_000)
    return {"channel": channels[..., order], "codebook": problem.codebook[:, order]}


def episode_seconds(case: Case) -> float:
    env = gym.make(case.env_id, **case.kwargs)
    started = time.process_time()
    for seed in range(2):
        rsma_agents.run(env, Covariance(env, seed), seed)
    return (time.process_time() - started) / 2


def row(case: Case, n_seeds: int) -> str:
    def evaluate(agents: Any, seeds: Any) -> Any:
        table = rsma_agents.evaluate(
            case.env_id, agents, seeds, case.kwargs, vary_scenario=case.vary_scenario, n_jobs=1
        )
        return table.groupby("agent")

    best = evaluate({value: f"pbr,exploration={value}" for value in EXPLORATIONS}, TUNING_SEEDS).regret.mean().idxmin()
    runs = evaluate({"covariance": Covariance, "pbr": f"pbr,exploration={best}", "prior": "prior"}, n_seeds)
    margin = ci95(runs.regret.std(), n_seeds)
    regrets = [f"{runs.regret.mean()[name]:.3f} ± {margin[name]:.3f}" for name in ("covariance", "pbr", "prior")]
    power = runs.power.mean()
    powers = f"{power['covariance']:.2f} / {power['pbr']:.2f}"
    cells = [case.name, *regrets[:2], best, regrets[2], powers, f"{episode_seconds(case):.2f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description="Regret of the covariance agent beside PBR at its best λ.")
    parser.add_argument("--seeds", type=int, default=30, help="report on seeds 0 to this, exclusive")
    parser.add_argument("--only", default="", help="only the scenarios whose name holds this text")
    arguments = parser.parse_args()
    if not 2 <= arguments.seeds <= TUNING_SEEDS.start:
        parser.error(f"--seeds must be from 2 to {TUNING_SEEDS.start}, where the tuning seeds start")
    print("| Scenario | `covariance` | `pbr` | λ | `prior` | W, `covariance` / `pbr` | CPU s |")
    print("|---|---|---|---|---|---|---|")
    for case in cases():
        if arguments.only in case.name:
            print(row(case, arguments.seeds), flush=True)


if __name__ == "__main__":
    main()
