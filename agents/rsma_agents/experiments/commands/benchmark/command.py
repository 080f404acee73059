"""`rsma-gym benchmark`: from the protocol to the leaderboard's files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from rsma_agents.experiments.commands.benchmark import pictures, protocol
from rsma_agents.experiments.commands.benchmark.leaderboard import Leaderboard
from rsma_agents.experiments.commands.benchmark.lineup import ALL, lineups, plan_of
from rsma_agents.experiments.commands.benchmark.scores import Standings
from rsma_agents.experiments.output.pages import write_page
from rsma_agents.experiments.output.plots import figure_files
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.provenance.arguments import header
from rsma_agents.experiments.results.learning import model_files
from rsma_agents.experiments.saved import files
from rsma_agents.experiments.saved.loading import HYPERPARAMETERS
from rsma_agents.experiments.saved.runner import Runner

PAGE = "leaderboard.html"
_MARKDOWN, _SCORES, _LEARNING_SCORES = "leaderboard.md", "scores.csv", "learning-scores.csv"
_FILES = (PAGE, _MARKDOWN, _SCORES, _LEARNING_SCORES, files.RESULTS, HYPERPARAMETERS)
_QUICK_SEEDS = 3


def run_benchmark(
    out: str | Path,
    env_ids: Sequence[str] = (),
    agents: Sequence[str] = (),
    *,
    learning: bool = False,
    quick: bool = False,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    overwrite: bool = False,
) -> Leaderboard:
    """Run what `out` lacks of the benchmark, and write the leaderboard there. By default, all ids and agents.

    With `learning`, only what the learning score needs is played.
    """
    out, n_seeds = Path(out), _QUICK_SEEDS if quick else protocol.N_SEEDS
    agents = agents or [ALL]
    plans = {env_id: plan_of(env_id, each, n_seeds) for env_id, each in lineups(env_ids, agents, learning).items()}
    settings = {"benchmark": protocol.VERSION, "sweeps": [plan.with_levels(()).settings() for plan in plans.values()]}
    models = {env_id: model_files(plan, env_id) for env_id, plan in plans.items()}
    names = [*_FILES, *(name for each in models.values() for name in each.values())]
    for env_id, plan in plans.items():
        names += figure_files(pictures.stems(env_id, bool(plan.trainings)))
    with files.result_folder(out, header() | settings, names, overwrite, resume=True) as stage:
        with Runner(out, scheduler, n_jobs) as runner:
            board = Leaderboard(_play(runner, plans, ALL in agents), n_seeds)
            for each in models.values():
                files.write_files(stage, runner.models(each))
        write_leaderboard(board, stage)
    return board


def standings_on(env_id: str, results: pd.DataFrame, all_played: bool) -> Standings:
    """An id's results, scored against the agents that the protocol names for it."""
    return Standings.of(results, protocol.REFERENCES[env_id], all_played, protocol.LEARNING_IDS.get(env_id))


def write_leaderboard(board: Leaderboard, folder: Path) -> None:
    """Write the tables, the pictures and the page."""
    tables = {
        files.RESULTS: pd.concat(each.results for each in board.standings.values()),
        _SCORES: board.scores(),
        _LEARNING_SCORES: board.learning_scores(),
        HYPERPARAMETERS: board.hyperparameters(),
    }
    for name, table in tables.items():
        if len(table):
            files.write_csv(folder / name, table)
    (folder / _MARKDOWN).write_text(board.written("markdown"), encoding="utf-8")
    drawn = {env_id: pictures.save_pictures(env_id, each, folder) for env_id, each in board.standings.items()}
    write_page(folder / PAGE, "leaderboard.html", board=board, pictures=drawn)


def _play(runner: Runner, plans: Mapping[str, Plan], all_played: bool) -> dict[str, Standings]:
    """Train and play all agents, and then validate the few that the learning curves are drawn against."""
    runner.run(*(plan.with_levels(()) for plan in plans.values()), title="benchmark runs").check()
    standings = {env_id: standings_on(env_id, runner.results(plan), all_played) for env_id, plan in plans.items()}
    levelled = {
        env_id: plan.with_levels(standings[env_id].landmarks) for env_id, plan in plans.items() if plan.trainings
    }
    runner.validate(*levelled.values())
    return standings | {key: standings_on(key, runner.results(plan), all_played) for key, plan in levelled.items()}
