"""`rsma-gym benchmark`: from the protocol to the leaderboard's files."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd

from rsma_agents.experiments.commands.benchmark import pictures, protocol
from rsma_agents.experiments.commands.benchmark.leaderboard import Leaderboard
from rsma_agents.experiments.commands.benchmark.scores import Standings
from rsma_agents.experiments.output.pages import write_page
from rsma_agents.experiments.output.plots import figure_files
from rsma_agents.experiments.planning.grid import plan_sweep
from rsma_agents.experiments.planning.plan import Plan
from rsma_agents.experiments.provenance.arguments import header
from rsma_agents.experiments.results.learning import model_files
from rsma_agents.experiments.saved import files
from rsma_agents.experiments.saved.loading import HYPERPARAMETERS
from rsma_agents.experiments.saved.runner import Runner
from rsma_gym.core import InputError

PAGE = "leaderboard.html"
_FILES = (PAGE, "leaderboard.md", "scores.csv", "results.csv", HYPERPARAMETERS)
_QUICK_SEEDS = 3


def run_benchmark(
    out: str | Path,
    env_ids: Sequence[str] = (),
    agents: Sequence[str] = (),
    *,
    quick: bool = False,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    overwrite: bool = False,
) -> Leaderboard:
    """Run what `out` lacks of the benchmark, and write the leaderboard there. By default, all ids and agents."""
    out, n_seeds = Path(out), _QUICK_SEEDS if quick else protocol.N_SEEDS
    plans = {env_id: _plan(each) for env_id, each in protocol.descriptions(env_ids, agents, n_seeds).items()}
    settings = {"benchmark": protocol.VERSION, "sweeps": [plan.settings() for plan in plans.values()]}
    models = {env_id: model_files(plan, env_id) for env_id, plan in plans.items()}
    names = [*_FILES, *(name for each in models.values() for name in each.values())]
    for env_id, plan in plans.items():
        names += figure_files(pictures.stems(env_id, bool(plan.trainings)))
    with files.result_folder(out, header() | settings, names, overwrite, resume=True) as stage:
        with Runner(out, scheduler, n_jobs) as runner:
            runner.run(*plans.values(), title="benchmark runs").check()
            results = {env_id: runner.results(plan) for env_id, plan in plans.items()}
            for each in models.values():
                files.write_files(stage, runner.models(each))
        all_played = not agents or protocol.ALL in agents
        standings = {key: Standings.of(rows, protocol.REFERENCES[key], all_played) for key, rows in results.items()}
        board = Leaderboard(standings, n_seeds)
        files.write_csv(stage / "results.csv", pd.concat(results.values()))
        files.write_csv(stage / "scores.csv", board.scores())
        if len(hyperparameters := board.hyperparameters()):
            files.write_csv(stage / HYPERPARAMETERS, hyperparameters)
        (stage / "leaderboard.md").write_text(board.written("markdown"), encoding="utf-8")
        drawn = {env_id: pictures.save_pictures(env_id, each, stage) for env_id, each in standings.items()}
        write_page(stage / PAGE, "leaderboard.html", board=board, pictures=drawn)
    return board


def _plan(description: Mapping[str, object]) -> Plan:
    """A model of one scenario asks to be scored without `vary_scenario`, which is no choice here."""
    try:
        return plan_sweep(description)
    except ValueError as error:
        if "vary_scenario" not in str(error):
            raise
        raise InputError(
            f"a model was trained on one scenario, or on another id than {description['env']}. The benchmark gives "
            "each seed its own scenario; train the model with --vary-scenario, or score it with rsma-gym compare"
        ) from error
