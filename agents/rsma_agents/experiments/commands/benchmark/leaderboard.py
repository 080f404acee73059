"""The benchmark's tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

import rsma_gym
from rsma_agents.core.measures import with_interval
from rsma_agents.experiments.commands.benchmark.learning import OVERALL, learning_scores
from rsma_agents.experiments.commands.benchmark.protocol import (
    CONSTANT,
    FLOOR,
    LEARNING_IDS,
    MOST_STEPS,
    N_RUNS,
    N_SEEDS,
    SOLVED,
    VERSION,
)
from rsma_agents.experiments.commands.benchmark.scores import Standings
from rsma_agents.experiments.output.tables import layout
from rsma_agents.experiments.output.tables.formats import described, written
from rsma_agents.experiments.output.tables.model import OVER_BUDGET, Cell, Column, Table, words
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.results.hyperparameters import hyperparameter_table
from rsma_agents.experiments.results.summary import summarized_keys
from rsma_agents.experiments.running.work import UNTRAINED
from rsma_agents.experiments.saved import files

_TRAINING_RULE = f"The protocol has {N_RUNS} training runs of at most {MOST_STEPS:,} steps"
_STATUS_NOTES = (
    f"An id is solved when some agent's whole 95% interval is at {SOLVED} or above.",
    "Otherwise it is open if its reference sees the truth or the future, so that nobody knows how much can be won.",
    "Against a reference whose knowledge can be learned, it has headroom when every interval is wholly below, and is "
    "otherwise undecided.",
)


@dataclass(frozen=True)
class Leaderboard:
    """The standings of each id that was played."""

    standings: Mapping[str, Standings]
    n_seeds: int

    @property
    def protocol(self) -> str:
        """What a paper cites."""
        name = f"benchmark v{VERSION}"
        return name if self.n_seeds == N_SEEDS else f"a trial on {self.n_seeds} seeds, which is not {name}"

    @property
    def has_scores(self) -> bool:
        """Whether the agents have scores, and not only learning scores."""
        return all(each.has_scores for each in self.standings.values())

    def learning(self) -> Table | None:
        """A column for each agent that has a learning score. Its one figure, if it has that, is in the first row."""
        found = learning_scores(self.standings)
        if found.empty:
            return None
        names = found["over"].unique().tolist()
        highest = found["mean"].where(found["competes"]).groupby(found["over"]).transform("max")
        is_best = (found["mean"] == highest) & found["over"].duplicated(keep=False)
        columns = []
        for agent, own in found.assign(best=is_best).groupby("agent", sort=False):
            cells = {row["over"]: Cell(_text(row["mean"], row["ci95"]), row["best"]) for _, row in own.iterrows()}
            columns.append(Column(str(agent), [cells.get(name, Cell("")) for name in names]))
        notes = [
            f"The learning score is 0 for {CONSTANT}, the best fixed action of the id's twin, and 1 for the built-in "
            f"agent that is named. The row “{OVERALL}” is the mean over the {len(LEARNING_IDS)} ids on which that "
            "agent is clearly ahead. A mean needs a score on each of its ids, and an agent that overspends has none.",
            "± is a 95% interval, which covers a learner's runs as well as the episodes.",
        ]
        if outside := ", ".join(found.loc[~found["competes"], "agent"].unique()):
            notes.append(f"{_TRAINING_RULE} and no agent is told more, so these do not compete: {outside}.")
        labels = [words("over", names), words("best built-in agent", [LEARNING_IDS.get(name, "") for name in names])]
        return Table(f"Learning scores of {self._title}", labels, columns, notes, "the best learner")

    def overview(self) -> Table:
        """A row for each id: its best agents, and whether there is anything left to win. No column is empty."""
        standings = self.standings.values()
        cells = {
            "status": [each.status for each in standings],
            "best classic baseline": [_name_and_score(each.best(each.classic)) for each in standings],
            CONSTANT: [_constants_score(each) for each in standings],
            "best agent": [_name_and_score(each.best()) for each in standings],
            "best learner": [_name_and_score(each.best(each.trained)) for each in standings],
        }
        columns = [words(heading, texts) for heading, texts in cells.items() if any(texts)]
        notes = [f"{FLOOR} scores 0 and the id's reference 1. A learner has learned only what it gains on {CONSTANT}."]
        notes += _STATUS_NOTES if any(cells["status"]) else ["Ids get a status only when all built-in agents play."]
        return Table(f"Scores of {self._title}", [words("id", self.standings), *columns], [], notes)

    def table(self, env_id: str) -> Table:
        """One id's agents, best first. A learner's untrained reward is left out, since `constant` is its floor."""
        standings = self.standings[env_id]
        rows, results, best = standings.rows, standings.results, standings.best()
        context = Context.of(results)
        scores = [
            Cell(score_text(row), best is not None and row["agent"] == best["agent"]) for _, row in rows.iterrows()
        ]
        keys = [key for key in layout.shown_keys(context.family, summarized_keys(rows), ()) if key != UNTRAINED]
        metrics = layout.metric_columns(context, rows, keys, competing=pd.Series(False, rows.index))
        columns, notes = [], [f"This is {self.protocol}."]
        if standings.has_scores:
            columns.append(Column("score", scores))
            notes.append(
                f"{FLOOR} scores 0, and {standings.reference}, which is told {standings.reference_knows}, scores 1."
            )
        if standings.learning_samples:
            columns.append(words("learning score", [_learning_text(row, standings) for _, row in rows.iterrows()]))
        if outside := ", ".join(rows.loc[standings.off_protocol, "agent"]):
            notes.append(f"{_TRAINING_RULE}, so these do not compete: {outside}.")
        if rows["overspends"].any():
            notes.append(
                f"{OVER_BUDGET} overspends: {captions.overspending_note(results)}. Such an agent has no score, "
                "unless it sets the scale."
            )
        return Table(
            captions.setting(results),
            [words("agent", captions.agent_labels(results, rows))],
            [*columns, *metrics],
            [*notes, *captions.agent_notes(results), *captions.left_out_notes(context)],
            "the best score, references aside",
        )

    def scores(self) -> pd.DataFrame:
        """A row for each id and agent, with both scores and the reward. Each family's other metrics are left out."""
        parts = [
            described(each.results, each.rows, None).assign(status=each.status, reference=each.reference)
            for each in self.standings.values()
        ]
        columns = [
            "env",
            "agent",
            "score_mean",
            "score_ci95",
            "learning_mean",
            "learning_ci95",
            "reward_mean",
            "reward_ci95",
            "overspends",
            "is_reference",
        ]
        return pd.concat(parts)[[*columns, "seeds", "reference", "status", "setting"]].assign(protocol=self.protocol)

    def learning_scores(self) -> pd.DataFrame:
        """A row for each agent and each id or mean of ids over which it has a learning score."""
        return learning_scores(self.standings).assign(protocol=self.protocol)

    def hyperparameters(self) -> pd.DataFrame:
        """A row for each setting of each learner on each id."""
        contexts = {env_id: Context.of(each.results) for env_id, each in self.standings.items()}
        return hyperparameter_table(
            {"env": env_id} | row for env_id, each in contexts.items() for row in each.hyperparameters
        )

    def written(self, format: str) -> str:
        """Every table, in one of `tabulate`'s formats."""
        if format == "csv":
            return files.csv_text(self.scores())
        opening = [self.learning(), self.overview() if self.has_scores else None]
        return written([*filter(None, opening), *map(self.table, self.standings)], format)

    def learning_written(self, format: str) -> str:
        """The learning scores alone, or if every agent overspent, the tables that show that."""
        if (table := self.learning()) is None:
            return self.written(format)
        return files.csv_text(self.learning_scores()) if format == "csv" else written([table], format)

    @property
    def _title(self) -> str:
        return f"rsma-gym {rsma_gym.__version__}, {self.protocol}."


def _name_and_score(row: pd.Series | None) -> str:
    return "" if row is None else f"{row['agent']} {score_text(row)}"


def _constants_score(standings: Standings) -> str:
    rows = standings.rows[standings.rows["agent"] == CONSTANT]
    return score_text(rows.iloc[0]) if len(rows) else ""


def _learning_text(row: pd.Series, standings: Standings) -> str:
    """A row's learning score, which for the two ends of that scale is exact."""
    if pd.notna(row["learning_mean"]):
        return _text(row["learning_mean"], row["learning_ci95"])
    return {CONSTANT: "0", standings.rival: "1"}.get(row["agent"], "")


def _text(mean: float, ci95: float) -> str:
    return with_interval(mean, ci95 or float("nan"), ".3f")


def score_text(row: pd.Series) -> str:
    """The score of a row of the standings, with its interval."""
    if pd.isna(row["score_mean"]):
        return "no score"
    return _text(row["score_mean"], row["score_ci95"])
