"""Prints the tables of docs/results.md and docs/calibrated.md, on seeds 0–29. Real data needs RSMA_GYM_DATA."""

import os
import sys
from pathlib import Path

import gymnasium as gym

import rsma_agents
import rsma_gym
from rsma_agents.experiments.summary import overspends

DATA = Path(os.environ["RSMA_GYM_DATA"]) if "RSMA_GYM_DATA" in os.environ else None


def published(**kwargs):
    """Env arguments in which each path lies under the data folder."""
    return {name: DATA / value if isinstance(value, Path) and DATA else value for name, value in kwargs.items()}


SALIENT = published(head_traces=Path("head/salient360"), head_format="salient360")
LUMOS = published(link_traces=Path("link/lumos5g"), link_format="pensieve")
RAY_TRACED = published(channel=Path("channels/Channels_B_16_U_16_Ch_100.mat"), channel_axes="antenna,user,slot")
URBAN = published(channel=Path("channels/umi_3p5GHz_ula64.npz"), channel_key="H", channel_axes="user,slot,antenna")


def available(cases):
    return {
        name: case for name, case in cases.items() if DATA or not any(isinstance(v, Path) for v in case[1].values())
    }


def interval(pair, digits, sign=""):
    return f"{pair['mean']:{sign}.{digits}f} ± {pair['ci95']:.{digits}f}".replace("-", "−")


def print_table(headings, rows):
    print(
        "", *("| " + " | ".join(row) + " |" for row in (headings, ["---"] * len(headings), *rows)), sep="\n", flush=True
    )


def agent_cell(row, budget):
    if budget is None:
        return f"{interval(row['reward'], 3)} ({row['waste', 'mean']:.1%})"
    power = row["power", "mean"]
    return f"{interval(row['reward'], 2)} ({power:.1f}{' !' * overspends(power, budget)})"


def by_agent(cases):
    """A column per case: the reward, with the power or the waste in brackets."""
    columns = {}
    for name, (env_id, kwargs, vary_scenario) in available(cases).items():
        table = rsma_agents.summarize(rsma_agents.evaluate(env_id, None, 30, kwargs, vary_scenario=vary_scenario))
        budget = getattr(rsma_gym.problem(gym.make(env_id, **kwargs)), "power_budget", None)
        columns[name] = [agent_cell(row, budget) for _, row in table.iterrows()]
    print_table(["Agent", *columns], zip((f"`{label}`" for label in table.index), *columns.values(), strict=True))


def precoding():
    cases = {f"`{env_id}`": (env_id, {}, True) for env_id in ("RSMA-PBR-v0", "RSMA-Clustered-v0")}
    files = {"ray-traced": RAY_TRACED, "urban micro": URBAN}
    by_agent(cases | {name: ("RSMA-PBR-v0", kwargs | {"normalize": "user"}, False) for name, kwargs in files.items()})


def streaming():
    cases = {f"`{env_id}`": (env_id, {}, False) for env_id in ("VR-Tiles-v0", "VR-Blockage-v0", "VR-Delayed-v0")}
    by_agent(
        cases | {"Salient360": ("VR-Tiles-v0", SALIENT, False), "with Lumos5G": ("VR-Tiles-v0", SALIENT | LUMOS, False)}
    )


def calibrated():
    cases = {
        f"`VR-Delayed-v0`, {predictor}, {viewers}": ("VR-Delayed-v0", kwargs | {"predictor": predictor})
        for viewers, kwargs in (("synthetic", {}), ("Salient360", SALIENT))
        for predictor in ("linear", "hold")
    }
    cases |= {f"`{env_id}`": (env_id, {}) for env_id in ("VR-Tiles-v0", "VR-Blockage-v0")}
    rows = []
    for name, (env_id, kwargs) in available(cases).items():
        table, more = (
            rsma_agents.summarize(rsma_agents.evaluate(env_id, ["predicted", "cmab", "calibrated"], seeds, kwargs))
            for seeds in (30, range(30, 330))
        )
        regrets = [f"{table['regret', 'mean'][agent]:.4f}" for agent in ("cmab", "predicted", "calibrated")]
        rows.append(
            [name, *regrets, *(interval(each.loc["calibrated", "difference"], 4, "+") for each in (table, more))]
        )
    headings = ["Regret of `cmab`", "of `predicted`", "of `calibrated`", "QoE over `predicted`", "on seeds 30–329"]
    print_table(["Scenario", *headings], rows)


if __name__ == "__main__":
    sections = {section.__name__: section for section in (precoding, streaming, calibrated)}
    for section in sys.argv[1:] or sections:
        sections[section]()
