"""`rsma-gym train`."""

from pathlib import Path
from typing import Annotated

import typer

from rsma_agents.cli.options import EnvId, EnvSettings, Overwrite
from rsma_agents.core.parsing import parse_agent, parse_settings

_KILLED_BY_SIGNAL = 128  # shells report this plus the signal's number


def train(
    env_id: EnvId,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to save the model; its curve goes beside it.")],
    algo: Annotated[
        str | None, typer.Option(help="A learner with any arguments, as NAME[,key=value...]; ppo by default.")
    ] = None,
    steps: Annotated[
        int | None, typer.Option(min=1, help="Training steps, over all lanes. The family's own number by default.")
    ] = None,
    env: EnvSettings = None,
    seed: Annotated[int | None, typer.Option(min=0, max=2**31, help="The training's seed; 0 by default.")] = None,
    vary_scenario: Annotated[
        bool,
        typer.Option("--vary-scenario", help="Train on a new scenario in every episode, so that the model fits any."),
    ] = False,
    tensorboard: Annotated[Path | None, typer.Option(metavar="DIR", help="Write logs for TensorBoard.")] = None,
    resume: Annotated[bool, typer.Option("--resume", help="Go on with the training at --out, as it was.")] = False,
    overwrite: Overwrite = False,
) -> None:
    """Train a learner, and keep its best model so far at --out. Ctrl-C stops it, and --resume goes on."""
    from rsma_agents.experiments.commands.train import train_into
    from rsma_agents.experiments.saved.states import Request

    name, typed = parse_agent(algo or "")
    options = {key: value for key, value in {"steps": steps, "seed": seed}.items() if value is not None}
    asked = Request(
        env_id=env_id,
        env_kwargs=parse_settings(env or []),
        algo=name if ":" in name else name.lower(),
        arguments=options | typed,
        vary_scenario=vary_scenario,
    )
    if stopped_by := train_into(out, asked, tensorboard=tensorboard, resume=resume, overwrite=overwrite):
        raise typer.Exit(_KILLED_BY_SIGNAL + stopped_by)
