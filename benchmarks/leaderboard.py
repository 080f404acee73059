"""Plays the whole benchmark id by id, and writes the manual's leaderboard and the README's picture.

    python benchmarks/leaderboard.py play FOLDER [ENV_ID...] [--without LEARNER] [--jobs N]
    python benchmarks/leaderboard.py write FOLDER

`play` gives each id a folder of its own within FOLDER, so that several commands can share the ids out. It resumes, and
passes over an id that already has all its agents, even if the code has changed since. Remove that id's folder to play
it again. `write` plays nothing. It rewrites the manual's tables and the README's picture from what is stored, and puts
the whole leaderboard's files in FOLDER/leaderboard.
"""

import argparse
import shutil
import time
from dataclasses import replace
from pathlib import Path

import pandas as pd
from matplotlib.ticker import EngFormatter

import rsma_agents
import rsma_gym
from results import markdown, rewrite
from rsma_agents.core.catalogue import learner_names
from rsma_agents.core.intervals import estimate
from rsma_agents.experiments.commands.benchmark.command import run_benchmark, standings_on, write_leaderboard
from rsma_agents.experiments.commands.benchmark.leaderboard import Leaderboard, score_text
from rsma_agents.experiments.commands.benchmark.lineup import ALL, family_of
from rsma_agents.experiments.commands.benchmark.protocol import FLOOR, N_SEEDS, REFERENCES
from rsma_agents.experiments.output.plots import Labels, mean_figure, save_plot
from rsma_agents.experiments.output.tables.text import as_markdown
from rsma_agents.experiments.provenance.arguments import header
from rsma_agents.experiments.saved import files, loading

PROJECT = Path(__file__).parents[1]
LEARNERS = ("ppo", "gradient", "sac")
SAC_FAMILIES = ("precoding", "streaming")  # where its shipped settings have short runs
TABLE = "table"
"""Within an id's folder, the one that holds its results as `load_results` opens them."""
PICTURED_ID = "RSMA-XR-v0"


def learners_of(env_id, without):
    """The learners that the manual shows on an id."""
    family = family_of(env_id)
    known = [name for name in LEARNERS if name in learner_names(family) and name not in without]
    return [name for name in known if name != "sac" or family in SAC_FAMILIES]


def stored(folder, env_id):
    """An id's results, or None if it has not been played to its end."""
    table = folder / env_id / TABLE
    return rsma_agents.load_results(table) if (table / files.RESULTS).is_file() else None


def play(options):
    """Play each id that lacks an agent, and store its results. The learners that it had stay."""
    for env_id in options.env_ids or REFERENCES:
        earlier, wanted = stored(options.folder, env_id), learners_of(env_id, options.without)
        had = [] if earlier is None else list(rsma_agents.Context.of(earlier).training_steps)
        if earlier is not None and set(wanted) <= set(had):
            print(f"{env_id}: stored already", flush=True)
            continue
        began, out, agents = time.perf_counter(), options.folder / env_id, [ALL, *dict.fromkeys([*had, *wanted])]
        board = run_benchmark(out, [env_id], agents, quick=options.quick, n_jobs=options.jobs, overwrite=True)
        with files.result_folder(out / TABLE, header(), loading.RESULT_FILES, overwrite=True) as stage:
            loading.save_results(board.standings[env_id].results, stage)
        print(f"{env_id}: {', '.join(agents)} in {time.perf_counter() - began:.0f} s", flush=True)


def write(options):
    """Rewrite the pages from the stored ids."""
    found = {env_id: results for env_id in REFERENCES if (results := stored(options.folder, env_id)) is not None}
    counts = {results["seed"].nunique() for results in found.values()}
    if len(counts) != 1:
        raise SystemExit(f"{options.folder} holds no id, or mixes trials with the protocol; play into a new folder")
    if counts != {N_SEEDS} and options.root.resolve() == PROJECT.resolve():
        raise SystemExit("this would put a trial's figures in the manual; give a copy as --root")
    if missing := [env_id for env_id in REFERENCES if env_id not in found]:
        print(f"Not played yet, and so left out: {', '.join(missing)}")
    standings = {env_id: standings_on(env_id, results, all_played=True) for env_id, results in found.items()}
    board, out = Leaderboard(standings, counts.pop()), options.folder / "leaderboard"
    out.mkdir(exist_ok=True)
    write_leaderboard(board, out)

    if learning := board.learning():
        rewrite(options.root, "benchmark-learning", as_markdown(replace(learning, notes=[])))
    rewrite(options.root, "benchmark-overview", as_markdown(replace(board.overview(), notes=[])))
    for family, table in by_family(standings):
        rewrite(options.root, f"benchmark-{family}", markdown(table))
    if PICTURED_ID in standings and standings[PICTURED_ID].trained.any():
        save_plot(picture(standings[PICTURED_ID]), out, "learner")
        shutil.copy(out / "learner.png", options.root / "docs/images")


def by_family(standings):
    """Each family's name and table, with a column for each id. The agents stand in the first id's order."""
    for family in rsma_gym.FAMILIES:
        if ids := [env_id for env_id in standings if family_of(env_id) == family]:
            table = pd.concat({env_id: _column(standings[env_id]) for env_id in ids}, axis=1)
            yield family, table.fillna("").rename_axis("agent").reset_index()


def _column(standings):
    """The two rewards that set an id's scale, and then each agent's score. A learner's name has its action."""
    rows, actions = standings.rows.set_index("agent"), rsma_agents.Context.of(standings.results).actions
    floor, top = rows.loc[[FLOOR, standings.reference], "reward_mean"]
    cells = {"reward at 0": f"{floor:.4g}", "reward at 1": f"{top:.4g} ({standings.reference})"}
    for agent, row in rows.drop([FLOOR, standings.reference]).iterrows():
        name = f"{agent} ({actions[agent]})" if agent in actions else agent
        cells[name] = "overspends" if row["overspends"] else score_text(row)
    return pd.Series(cells)


def picture(standings):
    """The frames that `ppo` loses as it trains, beside the constant and the best rules."""
    checks = pd.DataFrame(rsma_agents.Context.of(standings.results).learning)
    checks["lost"] = 100 * checks["frame_loss"]
    by_step = checks[checks["agent"] == "ppo"].groupby("step")["lost"]
    line = pd.DataFrame({step: estimate(lost)[:2] for step, lost in by_step}, ["mean", "ci95"]).T
    roles = zip(standings.landmarks, ("the best fixed action", "the best classic rule", "our best rule"), strict=False)
    levels = {f"{name}, {role}": checks.loc[checks["agent"] == name, "lost"].mean() for name, role in roles}
    caption = "On validation episodes, which no training plays. The band is the 95% interval over three trainings."
    figure = mean_figure({"ppo": line}, Labels("training step", "frames lost (%)", PICTURED_ID, caption), levels)
    (axes,) = figure.axes
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set(yscale="linear", ylim=(0, 1.1 * max(line["mean"].max(), *levels.values())))
    return figure


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    playing, writing = commands.add_parser("play", help=play.__doc__), commands.add_parser("write", help=write.__doc__)
    for command, run in ((playing, play), (writing, write)):
        command.add_argument("folder", type=Path)
        command.set_defaults(run=run)
    playing.add_argument("env_ids", nargs="*", help="all by default")
    playing.add_argument("--without", action="append", default=[], choices=LEARNERS, help="repeatable")
    playing.add_argument("--quick", action="store_true", help="a trial on a few seeds")
    playing.add_argument("--jobs", type=int, help="worker processes; all cores by default")
    writing.add_argument("--root", type=Path, default=PROJECT, help="the folder that holds README.md and docs/")
    options = parser.parse_args()
    if unknown := set(getattr(options, "env_ids", ())) - set(REFERENCES):
        parser.error(f"{min(unknown)} is no id of the benchmark; choose among {', '.join(REFERENCES)}")
    options.run(options)


if __name__ == "__main__":
    main()
