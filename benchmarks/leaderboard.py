"""The benchmark's standings as the manual shows them: a table for each family, and the README's picture."""

import pandas as pd
from matplotlib.ticker import EngFormatter

import rsma_agents
import rsma_gym
from rsma_agents.core.intervals import estimate
from rsma_agents.experiments.commands.benchmark.leaderboard import score_text
from rsma_agents.experiments.commands.benchmark.protocol import FLOOR
from rsma_agents.experiments.output.plots import Labels, mean_figure

TITLES = {
    "precoding": "Precoder sensing",
    "beamforming": "Beamforming",
    "scheduling": "Scheduling",
    "streaming": "Tile allocation",
    "ladder": "The quality ladder",
}
PICTURED_ID = "RSMA-XR-v0"
PICTURED_RULES = {
    "edf": "edf, the best classic rule",
    "index": "index, our simpler rule",
    "triage": "triage, our best rule",
}


def by_family(standings):
    """Each family's title and table, with a column for each id. The agents stand in the first id's order."""
    for family, title in TITLES.items():
        ids = [env_id for env_id in standings if env_id in rsma_gym.FAMILIES[family].ids]
        if ids:
            table = pd.concat({env_id: _column(standings[env_id]) for env_id in ids}, axis=1)
            yield title, table.fillna("").rename_axis("agent").reset_index()


def _column(standings):
    """The two rewards that set an id's scale, and then each agent's score."""
    rows = standings.rows.set_index("agent")
    floor, top = rows.loc[[FLOOR, standings.reference], "reward_mean"]
    cells = {"reward at 0": f"{floor:.4g}", "reward at 1": f"{top:.4g} ({standings.reference})"}
    for agent, row in rows.drop([FLOOR, standings.reference]).iterrows():
        cells[agent] = "overspends" if row["overspends"] else score_text(row)
        if pd.notna(row.get("untrained_mean")):
            cells[f"{agent}, untrained"] = f"{(row['untrained_mean'] - floor) / (top - floor):.3f}"
    return pd.Series(cells)


def picture(standings):
    """The frames that `ppo` loses as it trains, beside those of the best rules."""
    checks = pd.DataFrame(rsma_agents.Context.of(standings.results).learning)
    checks["lost"] = 100 * checks["frame_loss"]
    by_step = checks[checks["agent"] == "ppo"].groupby("step")["lost"]
    line = pd.DataFrame({step: estimate(lost)[:2] for step, lost in by_step}, ["mean", "ci95"]).T
    levels = {label: checks.loc[checks["agent"] == name, "lost"].mean() for name, label in PICTURED_RULES.items()}
    caption = "On validation episodes, which no training plays. The band is the 95% interval over three trainings."
    figure = mean_figure({"ppo": line}, Labels("training step", "frames lost (%)", PICTURED_ID, caption), levels)
    (axes,) = figure.axes
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(yscale="linear", ylim=(0, 1.1 * line["mean"].max()))
    return figure
