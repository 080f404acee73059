"""Measures the manual's results, and rewrites them in place.

    RSMA_GYM_DATA=FOLDER python benchmarks/results.py [SECTION...]

Each result stands between the lines `<!-- results: NAME -->` and `<!-- end -->` of a page. `RSMA_GYM_DATA` names a
folder of the published data, which most sections need. `leaderboard.py` writes the benchmark's tables, and trains the
models that `--models` names.
"""

import argparse
import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import rsma_agents
from rsma_agents.core.claims import VERDICTS
from rsma_agents.core.intervals import estimate
from rsma_agents.core.measures import with_interval
from rsma_agents.experiments.commands.evaluate import run_plan
from rsma_agents.experiments.commands.reproduce.command import reproduce
from rsma_agents.experiments.output.figures import save_figures
from rsma_agents.experiments.output.tables.formats import tabulate
from rsma_agents.experiments.output.tables.model import Table, words
from rsma_agents.experiments.output.tables.text import as_markdown
from rsma_agents.experiments.planning.grid import plan_sweep

SEEDS, MANY_SEEDS, QUICK_SEEDS = 30, 300, 2
OPEN_RADIO_IDS = {"RSMA-Aging-v0": "direct", "RSMA-XR-v0": "triage", "RSMA-Goodput-v0": "direct"}

# Paths are relative to the data folder, since the tables print them.
SALIENT = {"head_traces": "head/salient360", "head_format": "salient360"}
RAY_TRACED = {"channel": "channels/Channels_B_16_U_16_Ch_100.mat", "channel_axes": "antenna,user,slot"}
URBAN = {"channel": "channels/umi_3p5GHz_ula64.npz", "channel_key": "H", "channel_axes": "user,slot,antenna"}
RECORDED = {
    "ray-traced": ("RSMA-PBR-v0", RAY_TRACED | {"normalize": "user"}),
    "urban-micro": ("RSMA-PBR-v0", URBAN | {"normalize": "user"}),
    "salient360": ("VR-Tiles-v0", SALIENT),
    "lumos5g": ("VR-Tiles-v0", SALIENT | {"link_traces": "link/lumos5g", "link_format": "pensieve"}),
}
HEADLINE_FIGURES = ["4", "budget-loss", "6", "9", "12", "ceiling", "vr-viewer", "vr-theorem"]
HEADLINE_FIGURES += ["ris-exact", "ris-pilots", "ris-guo"]
PICTURED_AGENTS = ["pbr", "covariance", "fast-ucb", "mexp3", "random", "oracle"]
PRINTED = {
    "stock": ["learning.py"],
    "covariance": ["covariance.py", "--brief"],
    "forecast": ["beamforming_forecast.py"],
    "splitting": ["beamforming_splitting.py"],
    "surface-splitting": ["surface_results.py", "splitting"],
    "surface-estimators": ["surface_results.py", "estimators"],
    "surface-variations": ["surface_results.py", "variations"],
    "scheduling-rules": ["scheduling_results.py", "rules"],
    "scheduling-cancellation": ["scheduling_results.py", "cancellation"],
    "scheduling-transfer": ["scheduling_results.py", "transfer", "{models}", "{data}/traffic/lecci"],
    "scheduling-goodput": ["scheduling_results.py", "goodput"],
    "ladder-blend": ["ladder.py", "{data}", "blend"],
    "ladder-penalties": ["ladder.py", "{data}", "penalties"],
}
"""The sections whose table another script prints, each with that script and its arguments."""
WITHOUT_DATA = {
    "gaps",
    "picture",
    "stock",
    "splitting",
    "scheduling-rules",
    "scheduling-cancellation",
    "scheduling-goodput",
}
WITHOUT_DATA |= {name for name in PRINTED if name.startswith("surface")}


def markdown(rows):
    """A table of text, from a DataFrame."""
    return as_markdown(Table("", [words(name, rows[name]) for name in rows], []))


def printed(name, options, scratch):
    """The table that a script prints."""
    script, *arguments = PRINTED[name]
    arguments = [each.format(data=os.environ.get("RSMA_GYM_DATA"), models=options.models) for each in arguments]
    command = [sys.executable, Path(__file__).with_name(script), *arguments]
    return {name: subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=True).stdout.lstrip()}


def gaps(options, scratch):
    """What the best agent earns on the open radio ids if every estimate is exact, though as old as before."""
    seeds, rows = QUICK_SEEDS if options.quick else SEEDS, []
    for env_id, agent in OPEN_RADIO_IDS.items():
        row = {"Id": env_id, "Agent": agent}
        for heading, arguments in (("Reward", {}), ("With exact estimates", {"csi_error": 0})):
            sweep = {"env": env_id, "agents": [agent], "seeds": seeds, "fixed": arguments, "regret": False}
            results, _ = run_plan(plan_sweep(sweep), options.jobs)
            row[heading] = with_interval(*estimate(results["reward"])[:2], ".3f")
        rows.append(row)
    return {"gaps": markdown(pd.DataFrame(rows))}


def recorded(options, scratch):
    """Every agent on published channels, viewers and links."""
    seeds = QUICK_SEEDS if options.quick else SEEDS
    with contextlib.chdir(os.environ["RSMA_GYM_DATA"]):
        results = {
            name: rsma_agents.evaluate(env_id, None, seeds, arguments, vary_scenario=True, n_jobs=options.jobs)
            for name, (env_id, arguments) in RECORDED.items()
        }
    return {name: tabulate(rows, "markdown") for name, rows in results.items()}


def calibrated(options, scratch):
    """The lead of `calibrated` over `predicted`, which takes many seeds to resolve."""
    cases = {
        f"VR-Delayed-v0, {predictor}, {viewers}": ("VR-Delayed-v0", arguments | {"predictor": predictor})
        for viewers, arguments in (("synthetic", {}), ("Salient360", SALIENT))
        for predictor in ("linear", "hold")
    }
    cases |= {env_id: (env_id, {}) for env_id in ("VR-Tiles-v0", "VR-Blockage-v0")}
    agents, seeds, rows = ["cmab", "predicted", "calibrated"], QUICK_SEEDS if options.quick else MANY_SEEDS, []
    for name, (env_id, arguments) in cases.items():
        with contextlib.chdir(os.environ["RSMA_GYM_DATA"]):
            results = rsma_agents.evaluate(env_id, agents, seeds, arguments, n_jobs=options.jobs)
        summary = rsma_agents.summarize(results, baseline="predicted")
        regrets = {f"Regret of {agent}": f"{regret:.4f}" for agent, regret in summary["regret", "mean"].items()}
        gain = with_interval(*summary["difference"].loc["calibrated"], ".4f", signed=True)
        rows.append({"Scenario": name, **regrets, "QoE of calibrated over predicted": gain})
    return {"calibrated": markdown(pd.DataFrame(rows))}


def claims(options, scratch):
    """The tally of the papers' claims, and the main ones."""
    data = {"guo2020": Path(os.environ["RSMA_GYM_DATA"], "surface/guo2020.npz")}
    reproduce(scratch, HEADLINE_FIGURES if options.quick else (), options.quick, data, n_jobs=options.jobs)
    judged = pd.read_csv(scratch / "claims.csv", dtype=str)
    tally = pd.crosstab(judged["source"], judged["verdict"]).reindex(judged["source"].unique())
    tally = tally.reindex(columns=VERDICTS, fill_value=0).rename_axis("paper").reset_index()
    main = judged[judged["figure"].isin(HEADLINE_FIGURES)].drop(columns="source")
    return {"claims-tally": markdown(tally), "claims": markdown(main.rename(columns={"statement": "claim"}))}


def picture(options, scratch):
    """The figure of the sensing agents."""
    seeds = QUICK_SEEDS if options.quick else SEEDS
    results, curves = rsma_agents.evaluate(
        "RSMA-PBR-v0", PICTURED_AGENTS, seeds, vary_scenario=True, curves=True, n_jobs=options.jobs
    )
    save_figures(results, curves, scratch)
    shutil.copy(scratch / "reward.png", options.root / "docs/images/sum-rate.png")
    return {}


def rewrite(root, name, text):
    """Put `text` in each block of that name."""
    block = re.compile(rf"(<!-- results: {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
    pages = {page: page.read_text(encoding="utf-8") for page in (root / "README.md", *root.glob("docs/*.md"))}
    holders = [page for page, content in pages.items() if block.search(content)]
    for page in holders:
        page.write_text(block.sub(lambda at: f"{at[1]}\n{text}\n{at[2]}", pages[page]), encoding="utf-8")
    print(f"{name}: in {', '.join(page.name for page in holders)}" if holders else f"{name}: in no page\n{text}")


def main():
    sections = {section.__name__: section for section in (gaps, recorded, calibrated, claims, picture)}
    sections |= {name: partial(printed, name) for name in PRINTED}
    project = Path(__file__).parents[1]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("sections", nargs="*", help=f"some of {', '.join(sections)}; all by default")
    parser.add_argument("--root", type=Path, default=project, help="the folder that holds README.md and docs/")
    parser.add_argument("--quick", action="store_true", help="a trial on a few seeds, for a copy given as --root")
    parser.add_argument("--jobs", type=int, help="worker processes; all cores by default")
    parser.add_argument("--keep", type=Path, help="a folder that keeps the runs, so that `claims` can be resumed")
    parser.add_argument(
        "--models", type=Path, help="the folder of `ppo`'s models of RSMA-XR-v0, for scheduling-transfer"
    )
    options = parser.parse_args()
    names = options.sections or list(sections)
    if unknown := set(names) - set(sections):
        parser.error(f"{min(unknown)} is no section; choose among {', '.join(sections)}")
    if "scheduling-transfer" in names and options.models is None:
        parser.error("scheduling-transfer needs --models; give it, or name the other sections")
    if set(names) - WITHOUT_DATA and "RSMA_GYM_DATA" not in os.environ:
        parser.error("set RSMA_GYM_DATA to the folder of published data, or name only sections that need none")
    if options.quick and options.root.resolve() == project.resolve():
        parser.error("--quick would put a trial's figures in the manual; give a copy as --root")
    for name in names:
        with tempfile.TemporaryDirectory() as scratch:
            for block, text in sections[name](options, options.keep / name if options.keep else Path(scratch)).items():
                rewrite(options.root, block, text)


if __name__ == "__main__":
    main()
