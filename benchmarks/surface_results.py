"""The tables of the surface in docs/results.md, on seeds 0–29.

python benchmarks/surface_results.py [estimators] [splitting] [variations]
"""

import argparse

import gymnasium as gym
import pandas as pd

import rsma_agents
from rsma_agents.core.intervals import estimate, ratio_samples
from timing import row, table

RIS, PILOTS, SEEDS = "RSMA-RIS-v0", "RSMA-RIS-Pilots-v0", 30
SDMA, QUICK = "direct,rate_splitting=False", "aligned,precoder=rs-rzf"
VARIATIONS = [
    *({"power_dbm": power} for power in range(0, 51, 10)),
    {"phase_bits": 1},
    {"phase_bits": 2},
    {"min_amplitude": 0.2},
    *({"objective": name} for name in ("max-min", "proportional", "energy-efficiency")),
    {"surface": "star", "users_behind": 2},
]
VARIED_SLOTS = 5  # `ao` takes up to a tenth of a second for each


def rewards(env_id, agent, **arguments):
    """Each seed's mean reward."""
    envs = gym.make_vec(env_id, SEEDS, **arguments)
    return pd.Series(rsma_agents.run(envs, rsma_agents.make(agent, envs, 0), 0)["reward"].mean(axis=0))


def percent(new, old):
    ratio = estimate(ratio_samples(new, old))
    return f"{ratio.mean - 1:+.1%} ± {ratio.ci95:.1%}".replace("-", "−")


def estimators():
    """Each estimator, with and without the episode's earlier slots."""
    table("`estimator`", "`direct`", "with `memory=False`", "`aligned`", "`best-sounding`")
    for name in ("located", "nearest", "lmmse"):
        agents = "direct", "direct,memory=False", "aligned", "best-sounding"
        row(f"`{name}`", *(f"{rewards(PILOTS, f'{agent},estimator={name}').mean():.2f}" for agent in agents))


def splitting():
    """What each part of `direct` gains."""
    table("`direct` against", *(f"`{env_id}`" for env_id in (RIS, PILOTS)))
    whole = {env_id: rewards(env_id, "direct") for env_id in (RIS, PILOTS)}
    for agent in ("aligned", QUICK, "direct,memory=False"):
        row(f"`{agent}`", *(percent(ours, rewards(env_id, agent)) for env_id, ours in whole.items()))
    plain = {env_id: rewards(env_id, SDMA) for env_id in whole}
    row(f"`{SDMA}`", *(percent(ours, plain[env_id]) for env_id, ours in whole.items()))
    with_residual = (percent(rewards(env_id, "direct", sic_error=0.01), plain[env_id]) for env_id in whole)
    row("the same, with `sic_error=0.01`", *with_residual)
    bare = (percent(ours, rewards(env_id, "direct", n_elements=0)) for env_id, ours in whole.items())
    row("itself with no surface", *bare)


def variations():
    """`direct` against whichever other agent is best, in scenarios that it was not tuned on."""
    table("Scenario", *(heading for env_id in (RIS, PILOTS) for heading in (f"`{env_id}`", "against the best other")))
    for arguments in VARIATIONS:
        cells = []
        for env_id in (RIS, PILOTS):
            others = [SDMA, "ao", "aligned", QUICK, "random-phases", *["best-sounding"] * (env_id == PILOTS)]
            scenario = arguments | {"max_episode_steps": VARIED_SLOTS}
            earned = {agent: rewards(env_id, agent, **scenario) for agent in ("direct", *others)}
            best = max(others, key=lambda agent: earned[agent].mean())
            name = "SDMA" if best == SDMA else f"`{best}`"
            cells += [f"{earned['direct'].mean():.2f}", f"{percent(earned['direct'], earned[best])} ({name})"]
        row(", ".join(f"`{key}={value}`" for key, value in arguments.items()), *cells)


if __name__ == "__main__":
    sections = {each.__name__: each for each in (estimators, splitting, variations)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"some of {', '.join(sections)}")
    options = parser.parse_args()
    for section in options.sections or sections:
        sections[section]()
