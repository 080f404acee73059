"""`rsma-gym train`."""

from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import EnvId, EnvSettings, Overwrite, Seed
from rsma_agents.core.parsing import parse_settings

_KILLED_BY_SIGNAL = 128  # shells report this plus the signal's number


def train(
    env_id: EnvId,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the model; its curve goes beside it.")],
    algo: Annotated[
        str, typer.Option(help="A learner, such as ppo or sac, with any arguments: NAME[,key=value...].")
    ] = "ppo",
    steps: Annotated[
        int | None, typer.Option(min=1, help="Training steps, over all lanes. The family's own number by default.")
    ] = None,
    env: EnvSettings = None,
    seed: Seed = 0,
    vary_scenario: Annotated[
        bool,
        typer.Option("--vary-scenario", help="Train on a new scenario in every episode, so that the model fits any."),
    ] = False,
    tensorboard: Annotated[Path | None, typer.Option(metavar="DIR", help="Write logs for TensorBoard.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the training at --out.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a learner, and save its best model. Ctrl-C or SIGTERM keeps the training so far."""
    from rsma_agents.experiments.commands.train import Options, train_into

    settings = parse_settings(env or [])
    options = Options(steps, seed, vary_scenario, tensorboard, resume, overwrite)
    if stopped_by := train_into(out, env_id, settings, algo, options):
        raise typer.Exit(_KILLED_BY_SIGNAL + stopped_by)
