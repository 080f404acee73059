"""The leaderboard's pictures of one id: what a score costs in time, and how the learners got theirs."""

from pathlib import Path

from rsma_agents.experiments.commands.benchmark.protocol import FLOOR
from rsma_agents.experiments.commands.benchmark.scores import Standings
from rsma_agents.experiments.output.learning import save_learning
from rsma_agents.experiments.output.plots import MAX_LINES, Labels, mean_figure, save_plot
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.results.summary import as_line

_MICROSECONDS = 1e6
_CAPTION = (
    "Up and to the left is better. Times depend on the machine and its load. A network decides for one seed at a time, "
    f"while the other agents may share their time among several. {FLOOR}, which scores 0, is left out."
)


def stems(env_id: str, has_learners: bool) -> list[str]:
    """The names of an id's pictures, without a suffix."""
    return [f"{env_id}-time", *[f"{env_id}-learning"] * has_learners]


def save_pictures(env_id: str, standings: Standings, folder: Path) -> dict[str, Path]:
    """Write them, and return each PNG file under a description of it."""
    context = Context.of(standings.results)
    time_stem, learning_stem = stems(env_id, has_learners=True)
    pictures = {}
    if standings.has_scores:
        rows = standings.rows.assign(time=standings.rows["agent"].map(context.decision_seconds) * _MICROSECONDS)
        rows = rows[rows["agent"] != FLOOR].dropna(subset=["score_mean", "time"])[:MAX_LINES]
        points = {str(agent): as_line(own, "time", "score") for agent, own in rows.groupby("agent", sort=False)}
        figure = mean_figure(points, Labels("decision time for one step (µs)", "score", env_id, _CAPTION), log_x=True)
        save_plot(figure, folder, time_stem)
        pictures["Each agent's score against its decision time"] = folder / f"{time_stem}.png"
    if context.learning:
        save_learning(context, folder, learning_stem)
        pictures["The learning curves"] = folder / f"{learning_stem}.png"
    return pictures
