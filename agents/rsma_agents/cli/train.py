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
    algo: Annotated[str, typer.Option(help="ppo, sac or dqn.")] = "ppo",
    steps: Annotated[
        int | None, typer.Option(min=1, help="Training steps, over all lanes. The family's own number by default.")
    ] = None,
    env: EnvSettings = None,
    seed: Seed = 0,
    vary_scenario: Annotated[
        bool,
        typer.Option("--vary-scenario", help="Train on a new scenario in every episode, so that the model fits any."),
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a Stable-Baselines3 model. Ctrl-C or SIGTERM keeps the model so far."""
    from rsma_agents.experiments.commands.train import train_into

    settings = parse_settings(env or [])
    if stopped_by := train_into(env_id, algo, steps, out, settings, seed, overwrite, vary_scenario):
        raise typer.Exit(_KILLED_BY_SIGNAL + stopped_by)
