"""`rsma-gym train`."""

from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import EnvId, EnvSettings, Overwrite, Seed
from rsma_agents.core.parsing import parse_settings


def train(
    env_id: EnvId,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the model; its curve goes beside it.")],
    algo: Annotated[str, typer.Option(help="ppo, sac or dqn.")] = "ppo",
    steps: Annotated[int, typer.Option(min=1, help="Training steps, over all lanes.")] = 200_000,
    env: EnvSettings = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a Stable-Baselines3 model. Ctrl-C keeps the model so far."""
    from rsma_agents.experiments import training

    if not training.train(env_id, algo, steps, out, parse_settings(env or []), seed, overwrite):
        raise typer.Exit(130)
