"""The benchmark's tables."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

import rsma_gym
from rsma_agents.core.measures import with_interval
from rsma_agents.experiments.commands.benchmark.protocol import FLOOR, MOST_STEPS, N_RUNS, N_SEEDS, SOLVED, VERSION
from rsma_agents.experiments.commands.benchmark.scores import Standings
from rsma_agents.experiments.output.tables import layout
from rsma_agents.experiments.output.tables.formats import described, written
from rsma_agents.experiments.output.tables.model import OVER_BUDGET, Cell, Column, Table, words
from rsma_agents.experiments.results import captions
from rsma_agents.experiments.results.context import Context
from rsma_agents.experiments.results.summary import summarized_keys
from rsma_agents.experiments.saved import files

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

    def overview(self) -> Table:
        """A row for each id: its best agents, and whether there is anything left to win. No column is empty."""
        standings = self.standings.values()
        cells = {
            "status": [each.status for each in standings],
            "best classic baseline": [_name_and_score(each.best(each.classic)) for each in standings],
            "best agent": [_name_and_score(each.best()) for each in standings],
            "best learner": [_name_and_score(each.best(each.trained)) for each in standings],
        }
        columns = [words(heading, texts) for heading, texts in cells.items() if any(texts)]
        notes = [f"{FLOOR} scores 0 and the id's reference 1."]
        notes += _STATUS_NOTES if any(cells["status"]) else ["Ids get a status only when all built-in agents play."]
        title = f"rsma-gym {rsma_gym.__version__}, {self.protocol}."
        return Table(title, [words("id", self.standings), *columns], [], notes)

    def table(self, env_id: str) -> Table:
        """One id's agents, best first."""
        standings = self.standings[env_id]
        rows, results, best = standings.rows, standings.results, standings.best()
        context = Context.of(results)
        scores = [
            Cell(score_text(row), best is not None and row["agent"] == best["agent"]) for _, row in rows.iterrows()
        ]
        keys = layout.shown_keys(context.family, summarized_keys(rows), ())
        metrics = layout.metric_columns(context, rows, keys, competing=pd.Series(False, rows.index))
        notes = [
            f"This is {self.protocol}: {FLOOR} scores 0, and {standings.reference}, which is told "
            f"{standings.reference_knows}, scores 1."
        ]
        if outside := ", ".join(rows.loc[standings.off_protocol, "agent"]):
            notes.append(
                f"The protocol has {N_RUNS} training runs of at most {MOST_STEPS:,} steps, so these do not compete: "
                f"{outside}."
            )
        if rows["overspends"].any():
            notes.append(
                f"{OVER_BUDGET} overspends: {captions.overspending_note(results)}. Such an agent has no score, "
                "unless it sets the scale."
            )
        return Table(
            captions.setting(results),
            [words("agent", captions.agent_labels(results, rows))],
            [Column("score", scores), *metrics],
            [*notes, *captions.agent_notes(results), *captions.left_out_notes(context)],
            "the best score, references aside",
        )

    def scores(self) -> pd.DataFrame:
        """A row for each id and agent, with the score and the reward. Each family's other metrics are left out."""
        parts = [
            described(each.results, each.rows, each.reference).assign(status=each.status, reference=each.reference)
            for each in self.standings.values()
        ]
        columns = [
            "env",
            "agent",
            "score_mean",
            "score_ci95",
            "reward_mean",
            "reward_ci95",
            "overspends",
            "is_reference",
        ]
        return pd.concat(parts)[[*columns, "seeds", "reference", "status", "setting"]].assign(protocol=self.protocol)

    def hyperparameters(self) -> pd.DataFrame:
        """A row for each setting of each learner on each id."""
        contexts = {env_id: Context.of(each.results) for env_id, each in self.standings.items()}
        return pd.DataFrame({"env": env_id} | row for env_id, each in contexts.items() for row in each.hyperparameters)

    def written(self, format: str) -> str:
        """Every table, in one of `tabulate`'s formats."""
        if format == "csv":
            return files.csv_text(self.scores())
        return written([self.overview(), *map(self.table, self.standings)], format)


def _name_and_score(row: pd.Series | None) -> str:
    return "" if row is None else f"{row['agent']} {score_text(row)}"


def score_text(row: pd.Series) -> str:
    """The score of a row of the standings, with its interval."""
    if pd.isna(row["score_mean"]):
        return "no score"
    return with_interval(row["score_mean"], row["score_ci95"] or float("nan"), ".3f")
